#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "io/sequence/sampled_kmers.hpp"
#include "pipelines/core/sequence_view.hpp"

namespace dnamamba::pipelines {

// What the model is shown and asked at each position, where its task is not to read the bases as they are.
class Supervision {
 public:
  virtual ~Supervision() = default;

  // These two are for Readout::supervised. `tokens` come in as the view's bases. `mask` is set where there is a target.
  virtual void write(const SequenceView& /*view*/, io::Token* /*tokens*/, io::Token* /*targets*/,
                     uint8_t* /*mask*/) const {}
  [[nodiscard]] virtual int64_t target_count(const SequenceView& /*view*/) const { return 0; }

  // Targets that are numbers, under any readout: so many for each base of the view.
  [[nodiscard]] virtual int64_t value_columns() const { return 0; }
  virtual void write_values(float* /*rows*/) const {}

  // What the model is told of the view's k-mers, in place of what its index says. Empty to leave that to the index.
  [[nodiscard]] virtual std::optional<std::span<const io::Kmer>> kmers() const { return std::nullopt; }
};

// Bases that are hidden from the model, which must name them. It serves one whole view, and none of its parts.
struct MaskedBases final : Supervision {
  // A position in reading direction, and the token that the model is shown there.
  struct Site {
    int64_t position = 0;
    io::Token shown = io::kTokenMask;
  };
  std::vector<Site> sites;

  void write(const SequenceView& view, io::Token* tokens, io::Token* targets, uint8_t* mask) const override {
    std::copy_n(tokens, view.length(), targets);
    std::fill_n(mask, view.length(), 0);
    for (const auto [position, shown] : sites) {
      tokens[position] = shown;
      mask[position] = 1;
    }
  }

  [[nodiscard]] int64_t target_count(const SequenceView& /*view*/) const override { return std::ssize(sites); }
};

}  // namespace dnamamba::pipelines
