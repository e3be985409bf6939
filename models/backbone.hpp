#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/blocks/mixers.hpp"
#include "models/format/kmer_codes.hpp"
#include "models/heads/head.hpp"
#include "models/inputs/input_layer.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models {

// What the sequences that go on carry from one batch to the next. Copies share their arrays, which no block changes,
// so a copy is a fork.
using State = std::vector<BlockState>;

// The input layer, the blocks and the final norm.
class Backbone {
 public:
  // What one strand's forward pass keeps for the backward pass.
  struct Kept {
    Saved input;
    std::vector<Saved> blocks;
    Normed normed;  // undefined where it stopped before the final norm
  };

  Backbone(const Config& config, const Declare& declare);

  void add_kmer_tables(const KmerShape& shape, const Declare& declare);
  [[nodiscard]] const std::optional<KmerShape>& kmer_shape() const { return kmer_shape_; }
  // For a causal model without k-mer tables.
  void add_copy_tables(const Declare& declare);
  [[nodiscard]] bool takes_copy_hints() const { return takes_copy_hints_; }

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const DerivedWeights& derived() const { return derived_; }
  [[nodiscard]] const Tokeniser& tokeniser() const { return inputs_[0]->tokeniser(); }
  [[nodiscard]] const std::vector<std::unique_ptr<Block>>& blocks() const { return blocks_; }
  // How many bases make one row.
  [[nodiscard]] int64_t patch() const { return tokeniser().patch(); }
  // For heads.
  [[nodiscard]] Features features() const { return {final_norm_, std::ssize(inputs_)}; }
  [[nodiscard]] const std::vector<Derivation>& embeddings() const { return embeddings_; }
  [[nodiscard]] WeightId embedding() const { return embedding_; }

  // Split as this model needs on that device.
  [[nodiscard]] Layout layout(std::span<const kernels::Sequence> sequences, Arena& arena) const {
    return {sequences, arena, scan_load_};
  }

  // For a stretch that is recomputed. It has half as many segments, as memory is short and each keeps a state.
  [[nodiscard]] Layout stretch_layout(const kernels::Sequence& stretch, Arena& arena) const {
    return {{&stretch, 1}, arena, kernels::ScanLoad{scan_load_.channels, kernels::ceil_div(scan_load_.segments, 2)}};
  }

  // Whether a sequence can be taken in parts, with its state carried from each to the next.
  [[nodiscard]] bool streams() const { return !config_.bidirectional && mixer_of(config_).streams && patch() == 1; }

  // fp32 [rows, width] from its tokeniser's ids: the final norm's output before its weight, which heads apply where it
  // costs least. An equivariant model puts the other strand's features for each position beside them.
  // `layers` stops after so many, and gives the residual as it then is. `kept` gets an entry for each strand.
  [[nodiscard]] Array forward(const Context& context, const Array& ids, State& state,
                              std::optional<int64_t> layers = {}, std::vector<Kept>* kept = nullptr) const;

  // Whether it reverses the residual's positions and channels before that block.
  [[nodiscard]] bool flips_before(int64_t block) const {
    return config_.flips_residual && block % blocks_per_layer() == 0;
  }
  // After an odd number of flips, it is the other strand's rows that lie in the order given.
  [[nodiscard]] bool swaps_strands(int64_t blocks) const {
    return config_.flips_residual && blocks / blocks_per_layer() % 2 == 1;
  }

  // Whether an alternating model reverses the residual's positions before that block, of the `blocks` that are run.
  // After the last it puts them back in order.
  [[nodiscard]] bool turns_before(int64_t block, int64_t blocks) const {
    if (!config_.alternating || block == 0 || block % blocks_per_layer() != 0) return false;
    return block < blocks || blocks / blocks_per_layer() % 2 == 0;
  }

  // One for each block, in the order of a State.
  [[nodiscard]] std::vector<Stepper> steppers(const StepContext& context) const;

  // Estimates that err high.
  [[nodiscard]] int64_t inference_bytes_per_row(Arena& arena, Precision precision) const;
  [[nodiscard]] int64_t training_bytes_per_row(Arena& arena, Precision precision) const;
  // The part of that which recomputation cannot save.
  [[nodiscard]] int64_t loss_bytes_per_row() const { return 2 * bytes_outside_blocks(); }

 private:
  [[nodiscard]] int64_t blocks_per_layer() const { return config_.mlp_width > 0 ? 2 : 1; }
  [[nodiscard]] int64_t bytes_outside_blocks() const;

  Config config_;
  DerivedWeights derived_;
  Derivation final_norm_;
  WeightId embedding_ = 0;
  std::vector<Derivation> embeddings_;  // these two have an entry for each strand
  std::vector<std::unique_ptr<InputLayer>> inputs_;
  std::optional<KmerShape> kmer_shape_;
  bool takes_copy_hints_ = false;
  kernels::ScanLoad scan_load_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace dnamamba::models
