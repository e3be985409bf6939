#include "pipelines/core/batch.hpp"

#include <algorithm>

#include "models/recomputation.hpp"

namespace dnamamba::pipelines {
namespace {

void write_slice(const Slice& slice, Readout readout, io::Token* tokens, io::Token* next, uint8_t* mask) {
  const int64_t length = slice.length();
  slice.view.write_tokens(tokens);
  if (readout == Readout::supervised) {
    slice.supervision->write(slice.view, tokens, next, mask);
    return;
  }
  std::copy_n(tokens + 1, length - 1, next);
  next[length - 1] = io::kTokenN;
  if (slice.carry.goes_on) slice.view.part(length, 1).write_tokens(next + length - 1);

  if (readout == Readout::last) {
    std::fill_n(mask, length, 0);
    mask[length - 1] = slice.carry.goes_on ? 0 : 1;
  } else {
    const io::Token* tested = readout == Readout::mean ? tokens : next;
    std::transform(tested, tested + length, mask, [](io::Token token) { return token != io::kTokenN; });
  }
}

}  // namespace

Batch::Batch(std::span<const Slice> slices, Readout readout, at::Device device)
    : marked_(models::staging_tensor({std::ssize(slices)}, at::kFloat, device)) {
  int64_t rows = 0;
  for (const Slice& slice : slices) {
    sequences_.push_back({slice.length(), slice.carry.resumes ? slice.carry.slot : kernels::kNoState,
                          slice.carry.goes_on ? slice.carry.slot : kernels::kNoState});
    rows += slice.length();
    if (!slice.carry.resumes) continue;
    const int64_t count = std::min(slice.carry.before, models::kLongestKmer);
    slice.view.part(-count, count).write_tokens(halos_.emplace_back(count).data());
  }
  rows_ = models::staging_tensor({3, rows}, at::kByte, device);
  auto* tokens = rows_.data_ptr<uint8_t>();
  auto* marked = marked_.data_ptr<float>();
  for (const Slice& slice : slices) {
    write_slice(slice, readout, tokens, tokens + rows, tokens + 2 * rows);
    tokens += slice.length();
    *marked++ = static_cast<float>(slice.marked(readout));
  }
}

at::Tensor Batch::kmer_codes(at::Device device) const {
  const at::Tensor codes = models::staging_tensor({rows_.size(1)}, at::kInt, device);
  const auto* token = rows_.const_data_ptr<uint8_t>();
  auto* code = codes.data_ptr<int32_t>();
  auto halo = halos_.begin();
  for (const kernels::Sequence& sequence : sequences_) {
    models::KmerCoder coder;
    if (sequence.state_in != kernels::kNoState) {
      for (const io::Token earlier : *halo++) coder(earlier);
    }
    for (int64_t i = 0; i < sequence.length; ++i) *code++ = coder(*token++);
  }
  return codes;
}

Activations Batch::upload(const models::Model& model) const {
  const auto on_device = [&](const at::Tensor& tensor) {
    return tensor.to(model.device(), tensor.scalar_type(), /*non_blocking=*/true);
  };
  const at::Tensor rows = on_device(rows_);
  const at::Tensor tokens = model.backbone().kmer_tables() ? on_device(kmer_codes(model.device())) : rows[0];
  return {model, model.backbone().layout(sequences_), tokens, {}, rows[1], rows[2].view(at::kBool), on_device(marked_)};
}

void Batch::copy_into(const Activations& activations) const {
  activations.tokens.copy_(rows_[0], /*non_blocking=*/true);
  activations.target.copy_(rows_[1], /*non_blocking=*/true);
  activations.mask.copy_(rows_[2].view(at::kBool), /*non_blocking=*/true);
  activations.marked.copy_(marked_, /*non_blocking=*/true);
}

Activations Batch::run(const models::Model& model, at::ScalarType precision, models::State& state,
                       std::optional<int64_t> layers) const {
  Activations activations = upload(model);
  activations.features = model.backbone().features(activations.tokens, activations.layout, precision, state, layers);
  return activations;
}

Activations Batch::run(const models::Model& model, at::ScalarType precision, int64_t most_rows) const {
  models::State no_state;
  if (rows_.size(1) <= most_rows || !model.backbone().streams()) return run(model, precision, no_state);
  TORCH_CHECK(sequences_.size() == 1, "only one sequence at a time can be recomputed");
  Activations activations = upload(model);
  activations.features = models::recomputed_features(model.backbone(), activations.tokens, most_rows, precision);
  return activations;
}

at::Tensor Activations::class_logit_sums() const {
  const at::Tensor pooled = model.class_logit_sums(sums(features), marked);
  return model.card.aligned_length ? pooled + marked.unsqueeze(1) * model.position_logits(features, mask) : pooled;
}

at::Tensor Activations::log_probabilities(int64_t first_token, int64_t token_count) const {
  return model.backbone().logits(features).narrow(1, first_token, token_count).log_softmax(1);
}

at::Tensor Activations::log_likelihoods(int64_t first_token, int64_t token_count) const {
  // An N may lie outside the softmax; the mask drops whatever is taken for it.
  const at::Tensor index = (target.to(at::kLong) - first_token).clamp_max(token_count - 1).unsqueeze(1);
  return log_probabilities(first_token, token_count).gather(1, index);
}

}  // namespace dnamamba::pipelines
