#pragma once

#include <string>
#include <vector>

#include "io/formats/output_guard.hpp"
#include "io/formats/reads_writer.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/classify/options.hpp"

namespace dnamamba::pipelines {

// What one set of outputs is made from. An empty path is an output that nobody asked for.
struct ReadSample {
  std::string name;
  std::vector<io::ReadFiles> files;
  std::string calls, report, html, abundance, foreign;
  io::ReadsPaths reads;

  [[nodiscard]] std::vector<std::string> inputs() const;
  [[nodiscard]] io::Outputs outputs() const;
  [[nodiscard]] bool has_two_mate_files() const;
};

// The files on the command line, or the samples of the sheet. Refuses options that do not go together.
std::vector<ReadSample> list_samples(const ClassifyOptions& options);

// The same, with every output in `folder` and named after its sample, even without a sheet.
std::vector<ReadSample> list_samples_for_folder(ClassifyOptions options, const std::string& folder);

}  // namespace dnamamba::pipelines
