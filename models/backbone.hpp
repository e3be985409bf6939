#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/blocks/mixers.hpp"
#include "models/inputs/kmer_tables.hpp"

namespace dnamamba::models {

// What the sequences that go on carry from one batch to the next. Copies share their tensors, which no
// block changes, so a copy is a fork.
using State = std::vector<BlockState>;

// The embedding, the blocks and the final norm.
class Backbone {
 public:
  Backbone(const Config& config, const ParameterScope& scope);

  void add_kmer_tables(const KmerShape& shape, const ParameterScope& scope) {
    kmers_.emplace(shape, embedding_.size(1), scope);
  }
  [[nodiscard]] const std::optional<KmerTables>& kmer_tables() const { return kmers_; }

  // Split as this model needs on its device.
  [[nodiscard]] Layout layout(std::span<const kernels::Sequence> sequences) const {
    return {sequences, embedding_.device(), scan_load_};
  }

  // Whether a sequence can be taken in parts, with its state carried from each to the next.
  [[nodiscard]] bool streams() const { return !config_.bidirectional && mixer_of(config_).streams; }

  // fp32 [rows, width] from tokens [rows]: the final norm's output before its weight, which `hidden` and
  // `logits` apply where it costs least. With k-mer tables, the tokens must be a KmerCoder's codes.
  // An equivariant model puts the other strand's features for each position beside them.
  // `layers` stops after so many, and gives the residual as it then is.
  [[nodiscard]] at::Tensor features(const at::Tensor& tokens, const Layout& layout, at::ScalarType precision,
                                    State& state, std::optional<int64_t> layers = {}) const;

  // These two are linear, so they also take sums of features.
  [[nodiscard]] at::Tensor mean_of_strands(const at::Tensor& features) const;
  [[nodiscard]] at::Tensor hidden(const at::Tensor& features) const { return mean_of_strands(features) * final_norm_; }
  [[nodiscard]] at::Tensor logits(const at::Tensor& features) const;

  [[nodiscard]] const at::Tensor& embedding() const { return embedding_; }
  // One for each block, in the order of a State.
  [[nodiscard]] std::vector<Stepper> steppers(const at::Tensor& residual, int64_t context) const;

  // Estimates that err high.
  [[nodiscard]] int64_t inference_bytes_per_row(at::ScalarType precision) const;
  [[nodiscard]] int64_t training_bytes_per_row(at::ScalarType precision) const;
  // The part of that which recomputation cannot save.
  [[nodiscard]] int64_t loss_bytes_per_row() const { return 2 * bytes_outside_blocks(); }

 private:
  [[nodiscard]] at::Tensor one_strand(const at::Tensor& tokens, const Layout& layout, at::ScalarType precision,
                                      State& state, std::optional<int64_t> layers) const;
  [[nodiscard]] int64_t bytes_outside_blocks() const;

  Config config_;
  at::Tensor embedding_, final_norm_;
  std::optional<KmerTables> kmers_;
  kernels::ScanLoad scan_load_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

// For each sequence, the sum of its rows of x whose mask is set.
at::Tensor pool(const at::Tensor& x, const at::Tensor& mask, const Layout& layout);

}  // namespace dnamamba::models
