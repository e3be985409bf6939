#include "models/inputs/token_table.hpp"

#include "models/ops/operations.hpp"

namespace dnamamba::models {
namespace {

class PlainTokeniser : public Tokeniser {
 public:
  [[nodiscard]] Type id_type() const override { return Type::uint8; }
  [[nodiscard]] int64_t halo() const override { return 0; }

  void write_ids(std::span<const io::Token> /*before*/, std::span<const io::Token> tokens,
                 const Array& ids) const override {
    std::ranges::copy(tokens, ids.as<io::Token>());
  }
};

}  // namespace

const Tokeniser& TokenTable::tokeniser() const {
  static const PlainTokeniser plain;
  return plain;
}

Array TokenTable::forward(const Context& context, const Array& ids, Saved* saved) const {
  if (saved != nullptr) *saved = Kept{table_, ids};
  return look_up(context.arena(), context.values(table_), ids);
}

Derivation complemented(const Derivation& table) {
  return table.with_rows(IndexMap()
                             .add_unpadded(0, io::kTokenA)
                             .add_unpadded(io::kTokenT, io::kBaseCount, -1)
                             .add_unpadded(io::kTokenT + 1, table.rows() - io::kTokenT - 1));
}

}  // namespace dnamamba::models
