// Joins what the shards of one run wrote.
#pragma once

#include <string>
#include <vector>

namespace dnamamba::pipelines {

struct MergeOptions {
  std::vector<std::string> inputs;
  std::string output = "-";
  bool force = false;
};

void merge(const MergeOptions& options);

}  // namespace dnamamba::pipelines
