#include "models/inputs/kmer_tables.hpp"

#include <algorithm>

#include "models/inputs/projected_tables.hpp"

namespace dnamamba::models {
namespace {

constexpr int kHitRows = 4;

bool are_all_bases(std::span<const io::Token> tokens) {
  uint8_t highest = 0;
  for (const io::Token token : tokens) highest = std::max<uint8_t>(highest, token - io::kTokenA);
  return highest < io::kBaseCount;
}

// What a KmerCoder gives for a token that ends ten known bases. Without the coder's state, a loop of these is
// vectorised, mostly on bytes.
int32_t code_after_bases(const io::Token* last) {
  static_assert(kLongestKmer == 10);
  const auto two = [&](int back) -> uint8_t { return 4 * last[-back - 1] + last[-back] - 5 * io::kTokenA; };
  const auto four = [&](int back) -> uint8_t { return 16 * two(back + 2) + two(back); };
  const int32_t bases = two(8) << 16 | four(4) << 8 | four(0);
  return *last | int32_t{kLongestKmer} << KmerCoder::kKnownShift | bases << KmerCoder::kBasesShift;
}

class KmerTokeniser : public Tokeniser {
 public:
  explicit KmerTokeniser(const KmerShape& shape) : patch_(shape.patch), frames_(shape.frames) {}

  [[nodiscard]] Type id_type() const override { return Type::int32; }
  [[nodiscard]] int64_t patch() const override { return patch_; }
  [[nodiscard]] int64_t halo() const override { return kLongestKmer; }

  void write_ids(std::span<const io::Token> before, std::span<const io::Token> tokens,
                 const Array& ids) const override {
    KmerCoder coder;
    for (const io::Token earlier : before) coder(earlier);
    auto* codes = ids.as<int32_t>();
    const size_t count = tokens.size();
    const size_t in_turn = count >= kLongestKmer && are_all_bases(tokens) ? kLongestKmer - 1 : count;
    for (size_t i = 0; i < in_turn; ++i) codes[i] = coder(tokens[i]);
    for (size_t i = in_turn; i < count; ++i) codes[i] = code_after_bases(&tokens[i]);
    // The padding's code holds the last bases too.
    for (const io::Token token : tokens.last(in_turn < count ? kLongestKmer : 0)) coder(token);
    std::fill(codes + count, codes + ids.size(), coder(io::kTokenN));
    for (int64_t i = 0; frames_ && i < ids.size(); ++i)
      ids.as<int32_t>()[i] |= static_cast<int32_t>(i % 3) << KmerCoder::kHitShift;
  }

  void add_hits(std::span<const io::Kmer> kmers, const Array& ids) const override {
    for (const io::Kmer& kmer : kmers) {
      const int32_t row = 1 + (kmer.is_hit() ? 1 : 0) + (kmer.repeats ? 1 : 0);
      ids.as<int32_t>()[kmer.position] |= row << KmerCoder::kHitShift;
    }
  }

 private:
  int64_t patch_;
  bool frames_;
};

}  // namespace

std::unique_ptr<InputLayer> make_kmer_tables(const KmerShape& shape, WeightId embedding, int64_t residual_width,
                                             const ParameterScope& scope) {
  std::vector<ProjectedTables::Table> tables;
  for (const int64_t k : shape.lengths) {
    const int kmers = 1 << 2 * k;
    const Derivation table = scope.add("table_" + std::to_string(k), {kmers, shape.width}, Role::matrix, constant(0));
    tables.push_back({scope.derive(table), static_cast<int>(k), {KmerCoder::kBasesShift, kmers - 1}});
  }
  if (shape.patch > 1) {
    const Derivation table = scope.add("hits", {kHitRows, shape.width}, Role::matrix, normal(0.1));
    tables.push_back({scope.derive(table), 1, {KmerCoder::kHitShift, kHitRows - 1}});
  }
  if (shape.frames) {
    const Derivation table = scope.add("frames", {kHitRows, shape.width}, Role::matrix, normal(0.02));
    tables.push_back({scope.derive(table), 0, {KmerCoder::kHitShift, kHitRows - 1}});
  }
  return std::make_unique<ProjectedTables>(std::make_unique<KmerTokeniser>(shape),
                                           shape.patch == 1 ? std::optional(embedding) : std::nullopt, tables,
                                           shape.width, residual_width, scope);
}

}  // namespace dnamamba::models
