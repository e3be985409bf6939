#include "models/backbone.hpp"

#include <algorithm>

#include "models/blocks/bidirectional.hpp"
#include "models/inputs/copy_tables.hpp"
#include "models/inputs/kmer_tables.hpp"
#include "models/inputs/token_table.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {

Backbone::Backbone(const Config& config, const Declare& declare)
    : config_(config), scan_load_{2 * config.width, mixer_of(config).gpu_segments} {
  const ParameterScope scope{declare, derived_, "backbone."};
  embeddings_ = {scope.add("embedding.weight", {config.vocabulary_rows, config.width}, Role::matrix, normal(0.02))};
  final_norm_ = add_norm(scope, "norm_f", config.width);
  embedding_ = scope.derive(embeddings_[0]);
  inputs_.push_back(std::make_unique<TokenTable>(embedding_));
  if (config.equivariant)
    inputs_.push_back(
        std::make_unique<TokenTable>(scope.derive(embeddings_.emplace_back(complemented(embeddings_[0])))));

  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const ParameterScope inside = scope.inside("layers." + std::to_string(layer));
    const BlockMaker make_mixer =
        config.attention_layers.contains(layer) ? attention_maker(config) : mixer_of(config).make_block;
    blocks_.push_back(config.bidirectional && !config.alternating ? make_bidirectional_block(make_mixer, config, inside)
                                                                  : make_mixer(config, inside));
    if (config.mlp_width > 0) blocks_.push_back(make_mlp_block(config, inside));
  }
}

void Backbone::add_kmer_tables(const KmerShape& shape, const Declare& declare) {
  if (shape.frames && streams()) throw Error(config_.source + ": frames are for a model that reads both ways");
  check(!takes_copy_hints_, "a model has k-mer tables or copy hints");
  inputs_[0] = make_kmer_tables(shape, embedding_, config_.width, {declare, derived_, "kmers."});
  kmer_shape_ = shape;
}

void Backbone::add_copy_tables(const Declare& declare) {
  if (config_.bidirectional || kmer_shape_)
    throw Error(config_.source + ": copy hints are for a causal model without k-mer tables");
  inputs_[0] = make_copy_tables(embedding_, config_.width, {declare, derived_, "copies."});
  takes_copy_hints_ = true;
}

Array Backbone::forward(const Context& context, const Array& ids, State& state, std::optional<int64_t> layers,
                        std::vector<Kept>* kept) const {
  const Layout& layout = context.layout;
  if (layout.slots_in() == 0) state.clear();
  state.resize(blocks_.size());
  const int64_t blocks = layers.value_or(config_.layers) * blocks_per_layer();

  Arrays strands;
  for (const auto& input : inputs_) {
    Kept* own = kept != nullptr ? &kept->emplace_back(Kept{.blocks = std::vector<Saved>(blocks)}) : nullptr;
    Array residual = input->forward(context, ids, own != nullptr ? &own->input : nullptr);
    if (!strands.empty()) residual = mirrored(layout, residual);
    // Reversing the rows is put off for as long as the blocks are fused, as those can read backwards instead.
    Context own_context = context;
    bool& owes_turn = own_context.reads_backwards;
    for (int64_t i = 0; i < blocks; ++i) {
      if (flips_before(i)) residual = mirrored(layout, residual, /*reverses_columns=*/true);
      owes_turn = owes_turn != turns_before(i, blocks);
      if (owes_turn && (own != nullptr || !blocks_[i]->fusion(context.arena(), context.precision))) {
        residual = mirrored(layout, residual);
        owes_turn = false;
      }
      blocks_[i]->forward(own_context, residual, state[i], own != nullptr ? &own->blocks[i] : nullptr);
    }
    if (owes_turn != turns_before(blocks, blocks)) residual = mirrored(layout, residual);
    const Normed normed = layers ? Normed() : normalise_in_place(context.arena(), residual);
    if (own != nullptr) own->normed = normed;
    strands.push_back(residual);
  }
  if (strands.size() == 1) return strands[0];

  if (swaps_strands(blocks)) std::swap(strands[0], strands[1]);
  Array both = context.arena().floats(ids.size(), 2 * config_.width);
  copy_rows(context.arena(), strands[0], both.column_range(0, config_.width));
  mirror_rows(layout, strands[1], both.from_column(config_.width));
  return both;
}

std::vector<Stepper> Backbone::steppers(const StepContext& context) const {
  std::vector<Stepper> all;
  all.reserve(blocks_.size());
  for (const auto& block : blocks_) all.push_back(block->stepper(context));
  return all;
}

// The residual, the features, and the logits with what is made of them.
int64_t Backbone::bytes_outside_blocks() const {
  return ((config_.equivariant ? 6 : 2 + int64_t{config_.alternating}) * config_.width + 4 * config_.vocabulary_rows) *
         int64_t{sizeof(float)};
}

int64_t Backbone::inference_bytes_per_row(Arena& arena, Precision precision) const {
  int64_t working = inputs_[0]->bytes_per_row();
  for (const auto& block : blocks_) working = std::max(working, block->memory(arena, precision).working);
  // Here the features replace the residual.
  return bytes_outside_blocks() - config_.width * int64_t{sizeof(float)} + working;
}

int64_t Backbone::training_bytes_per_row(Arena& arena, Precision precision) const {
  int64_t kept = inputs_[0]->bytes_per_row(), backward = 0;
  for (const auto& block : blocks_) {
    const BlockMemory memory = block->memory(arena, precision);
    kept += std::ssize(inputs_) * memory.kept;
    backward = std::max(backward, memory.backward);
  }
  return loss_bytes_per_row() + kept + backward;
}

}  // namespace dnamamba::models
