// What every job is given: its sequences, and how to read them.
#pragma once

#include <string>
#include <vector>

#include "io/sequence/genome.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::python {

// It has either files or sequences in memory.
struct Request {
  pipelines::InferenceOptions options;  // `inputs` are the files
  std::vector<std::string> sequences;
  std::vector<std::string> ids;  // without any, the sequences' places from 0

  // Calls `use` with all of them, and then logs what was odd about the files.
  void read(const std::function<void(const io::FragmentSource&)>& use) const;
  // The same, for files that may hold mates.
  void read(std::vector<io::ReadFiles> files, int64_t threads,
            const std::function<void(const io::FragmentSource&)>& use) const;
  [[nodiscard]] io::Genome genome() const;

 private:
  [[nodiscard]] io::Record record(size_t index) const;
};

}  // namespace dnamamba::python
