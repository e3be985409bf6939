#pragma once

#include <memory>
#include <mutex>

#include "io/sequence/copy_hints.hpp"
#include "pipelines/core/sequence_view.hpp"

namespace dnamamba::pipelines {

// The copy hints of a piece that is read in slices. A hint depends on all of its block before it, so the latest block
// is kept for the slices to come. Several threads may ask at once.
class PieceHints {
 public:
  explicit PieceHints(const SequenceView& piece) : piece_(piece) {}

  // The range is counted in reading direction.
  [[nodiscard]] std::vector<io::CopyHints> of(io::Range range);

 private:
  using Block = std::shared_ptr<const std::vector<io::CopyHints>>;

  Block block_from(int64_t start);

  SequenceView piece_;
  std::mutex mutex_;
  int64_t kept_start_ = -1;
  Block kept_;
};

}  // namespace dnamamba::pipelines
