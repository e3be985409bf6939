// Slices laid end to end as tokens: what the trainer and the engine both feed to a model.
#pragma once

#include <span>
#include <vector>

#include "models/model.hpp"
#include "pipelines/core/slice.hpp"

namespace dnamamba::pipelines {

inline Readout readout_of(models::Pool pool) { return pool == models::Pool::mean ? Readout::mean : Readout::last; }

// The model's view of a batch, on its device.
struct Activations {
  const models::Model& model;
  models::Layout layout;
  at::Tensor tokens;    // [rows], as the backbone takes them
  at::Tensor features;  // [rows, width]
  at::Tensor target;    // [rows]: the token to predict, where the mask is set
  at::Tensor mask;      // [rows]
  at::Tensor marked;    // [sequences]: how many rows the mask sets

  // These two are over each sequence's marked rows.
  [[nodiscard]] at::Tensor sums(const at::Tensor& rows) const { return models::pool(rows, mask, layout); }
  [[nodiscard]] at::Tensor class_logit_sums() const;
  // From a softmax over `token_count` tokens starting at `first_token`: [rows, token_count].
  [[nodiscard]] at::Tensor log_probabilities(int64_t first_token, int64_t token_count) const;
  // Those of the targets: [rows, 1].
  [[nodiscard]] at::Tensor log_likelihoods(int64_t first_token, int64_t token_count) const;
};

class Batch {
 public:
  // Host work only, so it can run while the device is busy.
  Batch(std::span<const Slice> slices, Readout readout, at::Device device);

  [[nodiscard]] Activations run(const models::Model& model, at::ScalarType precision, models::State& state,
                                std::optional<int64_t> layers = {}) const;
  // For training, from zero state. A slice longer than `most_rows` must be alone, and is recomputed in stretches
  // if the model streams.
  [[nodiscard]] Activations run(const models::Model& model, at::ScalarType precision, int64_t most_rows) const;

  // Without their features.
  [[nodiscard]] Activations upload(const models::Model& model) const;
  // Over those of a batch with the same lengths, for a model without k-mer tables.
  void copy_into(const Activations& activations) const;

  [[nodiscard]] std::span<const kernels::Sequence> sequences() const { return sequences_; }

 private:
  [[nodiscard]] at::Tensor kmer_codes(at::Device device) const;

  std::vector<kernels::Sequence> sequences_;
  at::Tensor rows_;  // [3, rows]: token, target, mask
  at::Tensor marked_;
  std::vector<std::vector<io::Token>> halos_;  // the last bases before each slice that resumes
};

}  // namespace dnamamba::pipelines
