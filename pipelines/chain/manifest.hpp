// pipeline.json: what each piece of a pipeline's work was made from.
#pragma once

#include <filesystem>

#include "io/base/json.hpp"
#include "pipelines/chain/pipeline.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kReportFile = "report.html";

// A stage, or one sample's classification.
struct Work {
  std::string name;
  TypedOptions typed;
  std::vector<std::string> inputs;
  std::string model;  // empty for fresh weights
};

class Manifest {
 public:
  enum class Status : uint8_t { fresh, changed, started, done };

  // The folder need not exist.
  explicit Manifest(std::filesystem::path folder);

  [[nodiscard]] Status status(const Work& work);
  // Removes the report, and the work's earlier outputs unless they are a model.
  void start(const Work& work);
  // It stays done while those of the outputs that it wrote are there, and of that size.
  void finish(const Work& work, const std::vector<std::string>& outputs);
  void save() const;

  [[nodiscard]] std::vector<std::string> work_names() const;

 private:
  void remove_outputs(const Work& work);
  std::string file_checksum(const std::string& path);
  std::string key_of(const Work& work);

  std::filesystem::path folder_;
  io::Json json_;
};

}  // namespace dnamamba::pipelines
