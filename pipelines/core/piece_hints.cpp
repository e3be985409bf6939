#include "pipelines/core/piece_hints.hpp"

namespace dnamamba::pipelines {

std::vector<io::CopyHints> PieceHints::of(io::Range range) {
  std::vector<io::CopyHints> hints;
  for (int64_t start = range.start - range.start % io::kCopyHintBlock; start < range.end; start += io::kCopyHintBlock) {
    const Block block = block_from(start);
    const io::Range own = io::overlap(range, {start, start + io::kCopyHintBlock});
    hints.insert(hints.end(), block->begin() + (own.start - start), block->begin() + (own.end - start));
  }
  return hints;
}

PieceHints::Block PieceHints::block_from(int64_t start) {
  if (const std::scoped_lock lock(mutex_); start == kept_start_) return kept_;
  // Outside the lock, because a GPU needs several blocks at a time.
  std::vector<io::Token> tokens(std::min(io::kCopyHintBlock, piece_.length() - start));
  piece_.part(start, std::ssize(tokens)).write_tokens(tokens.data());
  Block block = std::make_shared<const std::vector<io::CopyHints>>(io::find_copy_hints(tokens));
  if (const std::scoped_lock lock(mutex_); start > kept_start_) {
    kept_start_ = start;
    kept_ = block;
  }
  return block;
}

}  // namespace dnamamba::pipelines
