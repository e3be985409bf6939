// One block beside the reference's loop.
#pragma once

#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>

#include "models/autograd/blocks_backward.hpp"
#include "models/autograd/gradient.hpp"
#include "models/blocks/mixers.hpp"
#include "reference/baselines.hpp"
#include "tests/kernels/cases.hpp"
#include "tests/support/models.hpp"

namespace dnamamba::test {

using kernels::kNoState;
using models::Tensors;

inline io::Json mamba(const char* layer, int64_t states, int64_t head_size, const io::Json& more = io::Json::object()) {
  io::Json ssm{{"layer", layer}, {"d_state", states}, {"headdim", head_size}};
  ssm.update(more);
  return ssm;
}

// Shifts of Δ's bias and of the logarithm of the decay rate.
struct Memory {
  double step = 2, rate = -1;
};

inline reference::Mixer reference_mixer(const models::Config& config, const reference::Weights& weights) {
  const std::string layer = models::mixer_of(config).layer_name;
  const auto is_set = [&](const char* key) { return config.ssm.value(key, false); };
  if (layer == "Mamba1") return reference::mamba1(weights);
  if (layer == "Mamba2") return reference::mamba2(weights);
  if (layer == "Mamba3") return reference::mamba3(weights, !is_set("no_rotation"), !is_set("no_trapezoid"));
  if (layer == "Transformer") return reference::rotary_attention(weights, config.ssm.at("num_heads"));
  if (layer == "Hyena") return reference::hyena(weights, config.ssm.at("l_max"));
  if (layer == "H3") return reference::h3(weights);
  if (layer == "S4D") return reference::s4d(weights);
  return reference::gated_deltanet(weights, is_set("allow_neg_eigval") ? 2 : 1);
}

// One block, with every weight moved off its initial value.
struct Subject {
  models::Config config;
  Backend backend;
  models::Parameters stored;
  models::DerivedWeights derived;
  models::TrainedParameters parameters;
  std::unique_ptr<models::Block> block;

  Subject(int64_t width, const io::Json& ssm, Backend its_backend, Memory memory = {})
      : config{.layers = 1, .width = width, .ssm = ssm}, backend(std::move(its_backend)) {
    const models::WeightSource fresh = models::fresh_weights(1);
    const models::WeightSource moved = [&](const models::ParameterSpec& spec) {
      const at::Tensor weight = as_tensor(fresh(spec));
      weight.mul_(0.75 + 0.5 * at::rand(weight.sizes()));
      if (spec.name.ends_with("dt_bias") || spec.name.ends_with("dt_proj.bias")) weight.add_(memory.step);
      if (spec.name.ends_with("A_log")) weight.add_(memory.rate);
      return as_array(weight.to(backend.device));
    };
    block = models::mixer_of(config).make_block(config, {listing_in(stored, moved), derived, ""});
    parameters = trained(stored);
  }

  [[nodiscard]] bool is_fused() const {
    return block->memory(backend.arena(), backend.precision).working <= kernels::group_sums_bytes(config.width);
  }

  // While gradients are on it runs as training does, and otherwise as inference does.
  at::Tensor forward(const at::Tensor& residual, const models::Layout& layout, kernels::Precision precision,
                     Tensors& state) const {
    at::Tensor sum = residual.detach().clone();
    models::BlockState arrays = models::as_arrays(state);
    if (!c10::GradMode::is_enabled()) {
      block->forward({prepare(derived, stored, precision, layout.arena()), layout,
                      models::inference_storage(precision, layout.arena().device())},
                     as_array(sum), arrays, nullptr);
      state = models::as_tensors(arrays);
      return sum;
    }

    const models::WeightMaker maker(derived, parameters, layout.arena().device());
    Tensors inputs = maker.tensors();
    const models::Weights weights = maker.weights(inputs, precision);
    inputs.push_back(residual);
    inputs.insert(inputs.end(), state.begin(), state.end());
    state = models::differentiate(inputs, [&](bool) {
      models::Saved saved;
      block->forward({weights, layout, precision}, as_array(sum), arrays, &saved);
      models::Pass pass{models::as_tensors(arrays), [=, count = inputs.size()](Tensors d_state) {
                          Tensors gradients(weights.size());
                          const at::Tensor d_sum = d_state.back().contiguous();
                          d_state.pop_back();
                          const at::Tensor d_residual = block_backward(
                              models::BackwardContext{weights, layout, gradients}, saved, d_sum, d_state);
                          gradients.push_back(d_residual);
                          gradients.insert(gradients.end(), d_state.begin(), d_state.end());
                          gradients.resize(count);
                          return gradients;
                        }};
      pass.outputs.push_back(sum);
      return pass;
    });
    at::Tensor result = state.back();
    state.pop_back();
    return result;
  }

  // The residual, then the parameters.
  [[nodiscard]] Tensors inputs(const at::Tensor& residual) const {
    Tensors all{residual};
    for (const auto& parameter : parameters) all.push_back(parameter.value);
    return all;
  }

  // What the reference adds to the last `kept` rows of each sequence. A residual shorter than they are repeats.
  [[nodiscard]] at::Tensor oracle(const Tensors& in, const std::vector<int64_t>& lengths,
                                  int64_t kept = 1 << 30) const {
    reference::Weights weights;
    for (size_t i = 1; i < parameters.size(); ++i)
      weights[parameters[i].name.substr(std::string("mixer.").size())] =
          to_matrix(in[i + 1].reshape({-1, in[i + 1].size(-1)}));
    const reference::Matrix residual = to_matrix(in[0]), norm = to_matrix(in[1]);
    reference::Matrix added(0, config.width);
    int64_t row = 0;
    for (const int64_t length : lengths) {
      const reference::Mixer mixer = reference_mixer(config, weights);
      for (int64_t t = 0; t < length; ++t, ++row) {
        const double* x = &residual.values[row % residual.rows * config.width];
        const reference::Vector y = mixer(reference::rms({x, x + config.width}, norm));
        if (length - t > kept) continue;
        added.values.insert(added.values.end(), y.begin(), y.end());
        ++added.rows;
      }
    }
    return to_tensor(added);
  }
};

// Runs each of the case's sequences, or if it carries state, the first third in one batch and the rest in another.
inline at::Tensor run(const Subject& subject, const Case& test, const at::Tensor& residual, const Backend& backend) {
  const kernels::SplitRule rule =
      test.segment_sub_chunks == 0 ? kernels::SplitRule() : kernels::SplitRule{40, test.segment_sub_chunks};
  std::array<std::vector<kernels::Sequence>, 2> batches;
  std::array<std::vector<int64_t>, 2> rows;
  int64_t row = 0, slots = 0;
  for (const int64_t length : test.lengths) {
    const int64_t early = test.carries_state ? length / 3 : 0;
    if (early > 0) batches[0].push_back({early, kNoState, slots});
    batches[1].push_back({length - early, early > 0 ? slots++ : kNoState});
    for (int64_t t = 0; t < length; ++t) rows[t < early ? 0 : 1].push_back(row++);
  }
  Tensors state;
  at::Tensor result = residual.new_zeros(residual.sizes());
  for (size_t i = 0; i < batches.size(); ++i) {
    if (batches[i].empty()) continue;
    const at::Tensor indices = at::tensor(rows[i]).to(backend.device);
    const models::Layout layout(batches[i], backend.arena(), rule);
    result = result.index_add(0, indices,
                              subject.forward(residual.index_select(0, indices), layout, backend.precision, state));
  }
  return result - residual;
}

}  // namespace dnamamba::test
