#include "pipelines/training/adamw.hpp"

#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

namespace dnamamba::pipelines {

AdamW::AdamW(models::TrainedParameters parameters, const Recipe& recipe)
    : weight_decay_(recipe.weight_decay), epsilon_(recipe.epsilon), parameters_(std::move(parameters)) {
  std::erase_if(parameters_,
                [](const models::TrainedParameter& parameter) { return !parameter.value.requires_grad(); });
  for (const models::TrainedParameter& parameter : parameters_) {
    means_.push_back(parameter.value.new_zeros(parameter.value.sizes()));
    squares_.push_back(parameter.value.new_zeros(parameter.value.sizes()));
  }
}

template <class Rate>
at::Tensor AdamW::apply(const at::Tensor& step, const Rate& learning_rate) {
  const c10::NoGradGuard outside_autograd;
  const std::vector<at::Tensor> all_gradients = gradients();
  at::Tensor norm = at::stack(at::_foreach_norm(all_gradients)).norm();
  const at::Tensor clip_divisor = norm.clamp_min(1);

  for (const models::Role role : {models::Role::matrix, models::Role::exact}) {
    std::vector<at::Tensor> values, own_gradients, means, squares;
    for (size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].role != role) continue;
      values.push_back(parameters_[i].value);
      own_gradients.push_back(all_gradients[i]);
      means.push_back(means_[i]);
      squares.push_back(squares_[i]);
    }
    at::_fused_adamw_(values, own_gradients, means, squares, {}, std::vector(values.size(), step), learning_rate,
                      /*beta1=*/0.9, /*beta2=*/0.95, /*weight_decay=*/role == models::Role::matrix ? weight_decay_ : 0,
                      epsilon_, /*amsgrad=*/false, /*maximize=*/false, clip_divisor);
  }
  clear_gradients();
  return norm;
}

at::Tensor AdamW::update(int64_t step, double learning_rate) {
  return apply(means_[0].new_full({}, step), learning_rate);
}

at::Tensor AdamW::update(const at::Tensor& step, const at::Tensor& learning_rate) { return apply(step, learning_rate); }

void AdamW::clear_gradients() {
  for (const models::TrainedParameter& parameter : parameters_) parameter.value.mutable_grad().reset();
}

std::vector<at::Tensor> AdamW::gradients() {
  std::vector<at::Tensor> all;
  all.reserve(parameters_.size());
  for (const models::TrainedParameter& parameter : parameters_) {
    at::Tensor& gradient = parameter.value.mutable_grad();
    if (!gradient.defined()) gradient = parameter.value.new_zeros(parameter.value.sizes());
    all.push_back(gradient);
  }
  return all;
}

std::vector<at::Tensor> AdamW::weights_and_moments() const {
  std::vector<at::Tensor> all = means_;
  all.insert(all.end(), squares_.begin(), squares_.end());
  for (const models::TrainedParameter& parameter : parameters_) all.push_back(parameter.value);
  return all;
}

std::string AdamW::save(const std::filesystem::path& path) const {
  models::NamedTensors tensors;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    tensors["mean." + parameters_[i].name] = means_[i];
    tensors["square." + parameters_[i].name] = squares_[i];
  }
  return models::save_tensors(path, tensors);
}

void AdamW::load(const io::SafetensorsFile& file) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    means_[i].copy_(models::load_tensor(file, "mean." + parameters_[i].name, means_[i].sizes()));
    squares_[i].copy_(models::load_tensor(file, "square." + parameters_[i].name, squares_[i].sizes()));
  }
}

}  // namespace dnamamba::pipelines
