#pragma once

#include <optional>
#include <string>

namespace dnamamba::io {

// Rebuilds the sequences of a table that writes them as overlapping k-mers between blanks, as DNABERT's do.
class KmerWords {
 public:
  // Any other cell stays as it is. Empty if earlier cells were such k-mers, and this one's words do not fit together.
  std::optional<std::string> sequence_in(std::string cell);

 private:
  // Between the starts of neighbouring words, once a cell has shown it. 0 where they are blocks that do not overlap.
  std::optional<size_t> stride_;
};

}  // namespace dnamamba::io
