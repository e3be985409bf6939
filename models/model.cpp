#include "models/model.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "io/base/units.hpp"

namespace dnamamba::models {

Model::Model(Config model_config, const WeightSource& weights, at::Device device)
    : config(std::move(model_config)),
      device_(device),
      backbone_(config, {weights, device, backbone_parameters_, "backbone."}) {}

void Model::set_head(std::vector<std::string> classes, const WeightSource& weights, bool decoy) {
  card.classes = std::move(classes);
  card.decoy = decoy;
  head_parameters_.clear();
  card.aligned_length.reset();
  head_weight_ = head_bias_ = head_positions_ = at::Tensor();
  const int64_t count = std::ssize(card.classes) + (decoy ? 1 : 0);
  if (count == 0) return;
  const ParameterScope scope{weights, device_, head_parameters_, "head."};
  head_weight_ = scope.add("weight", {count, config.width}, Role::matrix, normal(0.02));
  head_bias_ = scope.add("bias", {count}, Role::exact, constant(0));
}

void Model::align_head(int64_t length, const WeightSource& weights) {
  card.aligned_length = length;
  const ParameterScope scope{weights, device_, head_parameters_, "head."};
  head_positions_ = scope.add("positions", {head_weight_.size(0), length, config.width}, Role::matrix, constant(0));
}

void Model::add_kmer_tables(const KmerShape& shape, const WeightSource& weights) {
  backbone_.add_kmer_tables(shape, {weights, device_, kmer_parameters_, "kmers."});
}

at::Tensor Model::class_logit_sums(const at::Tensor& feature_sums, const at::Tensor& counts) const {
  return backbone_.hidden(feature_sums).mm(head_weight_.t()) + counts.unsqueeze(1) * head_bias_;
}

at::Tensor Model::position_logits(const at::Tensor& features, const at::Tensor& mask) const {
  const at::Tensor weights = head_positions_.flatten(1);
  const at::Tensor hidden = backbone_.hidden(features) * mask.unsqueeze(1);
  // By the root, because a mean would leave one position too little say for a short run to learn it.
  return hidden.view({-1, weights.size(1)}).mm(weights.t()) / std::sqrt(head_positions_.size(1));
}

void Model::freeze_all_but_head() {
  for (const auto* list : {&backbone_parameters_, &kmer_parameters_}) {
    for (const Parameter& parameter : *list) parameter.value.requires_grad_(false);
  }
}

std::vector<Parameter> Model::parameters() const {
  std::vector<Parameter> all = backbone_parameters_;
  all.insert(all.end(), head_parameters_.begin(), head_parameters_.end());
  all.insert(all.end(), kmer_parameters_.begin(), kmer_parameters_.end());
  return all;
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const Parameter& parameter : parameters()) count += parameter.value.numel();
  return count;
}

std::string Model::describe() const {
  std::string extras = config.mlp_width > 0 ? " with MLPs" : "";
  if (!config.attention_layers.empty())
    extras += fmt::format(" ({} of attention)", io::count_of(std::ssize(config.attention_layers), "layer"));
  if (backbone_.kmer_tables()) extras += " and k-mer tables";
  if (config.bidirectional) extras += config.equivariant ? ", bidirectional and equivariant" : ", bidirectional";
  return fmt::format("{} {} x {}{}, {:.2f}M parameters", mixer_of(config).option_name, config.layers, config.width,
                     extras, static_cast<double>(parameter_count()) / 1e6);
}

}  // namespace dnamamba::models
