#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct GenerateOptions {
  CommonOptions common;
  std::vector<std::string> inputs;  // each record is a prompt
  std::string prompt;
  std::string model = kDefaultBaseModel;
  std::string output = "-";
  std::string reference;
  int64_t length = 1000, samples = 1;
  double temperature = 1;
  int64_t top_k = 4;
  std::optional<int64_t> context;  // 0 for no limit
};

// Writes FASTA: for each prompt, that many continuations.
void generate(const GenerateOptions& options);

}  // namespace dnamamba::pipelines
