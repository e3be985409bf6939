// The one check that every command makes of its outputs before any work, so that none destroys a user's data.
#pragma once

#include <string>
#include <vector>

namespace dnamamba::io {

// Empty paths are skipped.
struct Outputs {
  std::vector<std::string> results;  // tables, reports, tracks and the like
  std::vector<std::string> data;     // sequences, alignments and variants

  [[nodiscard]] std::vector<std::string> all() const;
  void add(const Outputs& more);
};

// Refuses an output that is an input or another output, also through links and redirection. Unless `force` is set, it
// also refuses to replace sequences, alignments or variants, except that data may replace what dnamamba wrote.
void guard_outputs(const Outputs& outputs, const std::vector<std::string>& inputs, bool force);

// The first of those checks alone.
void check_output_is_no_input(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace dnamamba::io
