#include "pipelines/core/piece_hints.hpp"

#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

TEST(PieceHints, StartAfreshWithEachBlockInWhateverOrderTheyAreAskedFor) {
  constexpr int64_t kEdge = io::kCopyHintBlock;
  const std::string unit = random_dna(100, 1);
  std::string dna;
  while (std::ssize(dna) < kEdge + 500) dna += unit;
  const io::Bases bases = bases_of(dna);
  pipelines::PieceHints piece({&bases, {0, bases.size()}, io::Strand::reverse});
  const std::string letters = reverse_complement(dna);
  for (const io::Range range : {io::Range{kEdge + 50, kEdge + 400}, {kEdge - 30, kEdge + 300}, {70, 200}}) {
    const std::vector<io::CopyHints> hints = piece.of(range);
    ASSERT_EQ(hints.size(), range.length());
    for (int64_t place = range.start; place < range.end; ++place) {
      const io::CopyHint best = hints[place - range.start][0];
      // A copy is followed once half of its last 32 bases match.
      ASSERT_EQ(best == 0 ? '.' : "ACGT"[io::base_of(best)], place % kEdge < 115 ? '.' : letters[place + 1]) << place;
    }
  }
}

}  // namespace
}  // namespace dnamamba::test
