#pragma once

#include <string>
#include <vector>

#include "models/backbone.hpp"
#include "models/format/card.hpp"

namespace dnamamba::models {

// A backbone, perhaps a class head, and their card.
class Model {
 public:
  Model(Config model_config, const WeightSource& weights, at::Device device);

  // Replaces any head that it has; no classes leave it without one. A decoy is one more output, after them.
  void set_head(std::vector<std::string> classes, const WeightSource& weights, bool decoy = false);

  // Gives the head weights of its own for each position of sequences of that length.
  void align_head(int64_t length, const WeightSource& weights);

  void add_kmer_tables(const KmerShape& shape, const WeightSource& weights);

  void freeze_all_but_head();

  [[nodiscard]] const Backbone& backbone() const { return backbone_; }
  [[nodiscard]] at::Device device() const { return device_; }

  // The sum of the class logits over `counts` [sequences] positions, from the sum of their features.
  [[nodiscard]] at::Tensor class_logit_sums(const at::Tensor& feature_sums, const at::Tensor& counts) const;
  // What an aligned head adds to the logits, from the features of whole sequences at the rows that `mask` sets.
  [[nodiscard]] at::Tensor position_logits(const at::Tensor& features, const at::Tensor& mask) const;

  [[nodiscard]] const std::vector<Parameter>& backbone_parameters() const { return backbone_parameters_; }
  [[nodiscard]] const std::vector<Parameter>& head_parameters() const { return head_parameters_; }
  [[nodiscard]] const std::vector<Parameter>& kmer_parameters() const { return kmer_parameters_; }
  [[nodiscard]] std::vector<Parameter> parameters() const;
  [[nodiscard]] int64_t parameter_count() const;

  // Such as "mamba1 12 x 128, 1.40M parameters".
  [[nodiscard]] std::string describe() const;

  Config config;
  Card card;

 private:
  at::Device device_;
  std::vector<Parameter> backbone_parameters_, head_parameters_, kmer_parameters_;
  Backbone backbone_;
  at::Tensor head_weight_, head_bias_, head_positions_;
};

}  // namespace dnamamba::models
