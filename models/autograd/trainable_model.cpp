#include "models/autograd/trainable_model.hpp"

#include "models/autograd/gradient.hpp"
#include "models/autograd/heads_backward.hpp"

namespace dnamamba::models {
namespace {

// An autograd node has one list of inputs, so a state's parts follow its others.
void append_parts(const TensorState& state, Tensors& all) {
  for (const Tensors& block : state) all.insert(all.end(), block.begin(), block.end());
}

std::vector<size_t> part_counts(const State& state) {
  std::vector<size_t> counts;
  for (const BlockState& block : state) counts.push_back(block.size());
  return counts;
}

// Splits the tensors after the first, which is the features, into each block's state.
TensorState take_parts(const Tensors& all, const std::vector<size_t>& counts) {
  TensorState state;
  auto next = all.begin() + 1;
  for (const size_t count : counts) {
    state.emplace_back(next, next + static_cast<int64_t>(count));
    next += static_cast<int64_t>(count);
  }
  return state;
}

}  // namespace

TrainableModel::TrainableModel(Model& source, Arena& its_arena, Precision its_precision)
    : model(source), arena(its_arena), precision(its_precision) {
  source.move_parameters_to(arena);
  parameters_ = trained(model.parameters());
  backbone_ = {model.backbone().derived(), parameters_, arena.device()};
  for (size_t kind = 0; kind < kHeadKinds; ++kind) {
    if (const Head* head = model.head(static_cast<HeadKind>(kind)))
      heads_[kind] = {head->derived(), parameters_, arena.device()};
  }
}

void TrainableModel::freeze_all_but_head() {
  const Parameters& head = model.head_parameters();
  for (const TrainedParameter& parameter : parameters_)
    parameter.value.requires_grad_(std::ranges::find(head, parameter.name, &Parameter::name) != head.end());
}

at::Tensor TrainableModel::features(const Array& ids, const Layout& layout, TensorState& state,
                                    std::optional<int64_t> layers) const {
  if (layout.slots_in() == 0) state.clear();
  const Tensors derived = backbone_.tensors();
  Tensors inputs = derived;
  append_parts(state, inputs);
  State arrays;
  for (const Tensors& block : state) arrays.push_back(as_arrays(block));
  const std::vector<size_t> counts_in = part_counts(arrays);

  const Tensors outputs = differentiate(inputs, [&](bool needs_gradient) {
    const Weights weights = backbone_.weights(derived, precision);
    std::vector<Backbone::Kept> kept;
    Pass pass{{as_tensor(model.backbone().forward({weights, layout, precision}, ids, arrays, layers,
                                                  needs_gradient ? &kept : nullptr))}};
    for (const BlockState& block : arrays) append_parts({as_tensors(block)}, pass.outputs);
    pass.backward = [&backbone = model.backbone(), weights, layout, kept = std::move(kept), counts_in,
                     counts_out = part_counts(arrays),
                     shape = pass.outputs[0].sizes().vec()](const Tensors& d_outputs) mutable {
      Tensors gradients(weights.size());
      TensorState d_state = take_parts(d_outputs, counts_out);
      const at::Tensor d_features =
          d_outputs[0].defined() ? d_outputs[0] : as_tensor(layout.arena().zeros(Type::fp32, shape[0], shape[1]));
      backbone_backward({weights, layout, gradients}, backbone, std::move(kept), d_features, d_state);
      d_state.resize(counts_in.size());
      for (size_t block = 0; block < counts_in.size(); ++block) d_state[block].resize(counts_in[block]);
      append_parts(d_state, gradients);
      return gradients;
    };
    return pass;
  });
  state = take_parts(outputs, part_counts(arrays));
  return outputs[0];
}

at::Tensor TrainableModel::recomputed_features(const Array& ids, int64_t most_rows) const {
  const int64_t stretch_rows = kernels::ceil_div(ids.rows, kernels::ceil_div(ids.rows, most_rows));
  const auto stretch_from = [&backbone = model.backbone(), &on = arena, ids, stretch_rows](int64_t first) {
    const int64_t rows = std::min(stretch_rows, ids.rows - first);
    const kernels::Sequence sequence{rows, first > 0 ? 0 : kernels::kNoState,
                                     first + rows < ids.rows ? 0 : kernels::kNoState};
    return std::pair(ids.row_range(first, rows), backbone.stretch_layout(sequence, on));
  };

  const Tensors derived = backbone_.tensors();
  return differentiate(derived, [&](bool) {
    const Weights weights = backbone_.weights(derived, precision);
    const Array all = arena.floats(ids.rows, model.config.width);
    std::vector<State> entering;
    State state;
    for (int64_t first = 0; first < ids.rows; first += stretch_rows) {
      entering.push_back(state);
      const auto [part, layout] = stretch_from(first);
      arena.copy(model.backbone().forward({weights, layout, precision}, part, state), all.row_range(first, part.rows));
    }
    return Pass{{as_tensor(all)}, [this, weights, entering, stretch_from, stretch_rows](const Tensors& d_outputs) {
                  Tensors gradients(weights.size());
                  TensorState d_state(entering.back().size());
                  for (int64_t stretch = std::ssize(entering) - 1; stretch >= 0; --stretch) {
                    const auto [part, layout] = stretch_from(stretch * stretch_rows);
                    State again = entering[stretch];
                    std::vector<Backbone::Kept> kept;
                    std::ignore = model.backbone().forward({weights, layout, precision}, part, again, {}, &kept);
                    d_state.resize(again.size());
                    backbone_backward({weights, layout, gradients}, model.backbone(), std::move(kept),
                                      d_outputs[0].narrow(0, stretch * stretch_rows, part.rows), d_state);
                  }
                  return gradients;
                }};
  })[0];
}

at::Tensor TrainableModel::apply(HeadKind kind, const at::Tensor& features, const Layout& layout,
                                 const Marks& marks) const {
  check(model.head(kind) != nullptr, "the model has no such head");
  const WeightMaker& maker = heads_[static_cast<size_t>(kind)];
  const Tensors derived = maker.tensors();
  Tensors inputs = derived;
  inputs.push_back(features);
  return differentiate(inputs, [&](bool needs_gradient) {
    const Weights weights = maker.weights(derived, Precision::fp32);
    Saved saved;
    const Array output = model.head(kind)->forward({weights, layout, Precision::fp32}, as_array(features.contiguous()),
                                                   marks, needs_gradient ? &saved : nullptr);
    return Pass{{as_tensor(output)}, [weights, layout, saved](const Tensors& d_outputs) {
                  Tensors gradients(weights.size());
                  const at::Tensor d_features = head_backward({weights, layout, gradients}, saved, d_outputs[0]);
                  gradients.push_back(d_features);
                  return gradients;
                }};
  })[0];
}

at::Tensor TrainableModel::pooled(const at::Tensor& features, const Layout& layout, const Marks& marks) {
  return differentiate({features}, [&](bool) {
    return Pass{{as_tensor(masked_sum(layout, as_array(features.contiguous()), marks.mask))},
                [layout, marks](const Tensors& d_outputs) {
                  return Tensors{masked_sum_backward(layout, marks, d_outputs[0])};
                }};
  })[0];
}

at::Tensor TrainableModel::taxon_loss(const at::Tensor& outputs, std::span<const io::HitCounts> hits,
                                      const at::Tensor& taxa) const {
  const TaxonHead& head = *model.taxon_head();
  const at::Tensor weights = heads_[static_cast<size_t>(HeadKind::classes)].tensors()[head.scorer_weights];
  return differentiate({weights, outputs}, [&](bool) {
    const auto values_of = [](const at::Tensor& dense) { return std::span(dense.data_ptr<float>(), dense.numel()); };
    const at::Tensor own = weights.cpu().contiguous(), rows = outputs.cpu().contiguous(), truths = taxa.cpu();
    const at::Tensor d_weights = own.new_zeros(own.sizes()), d_rows = rows.new_zeros(rows.sizes());
    const auto width = static_cast<size_t>(rows.size(1));
    double sum = 0;
    for (size_t i = 0; i < hits.size(); ++i) {
      sum += head.scorer.loss(values_of(own), {values_of(rows).subspan(i * width, width), hits[i]},
                              truths.data_ptr<int64_t>()[i], values_of(d_weights),
                              values_of(d_rows).subspan(i * width, width));
    }
    return Pass{{outputs.new_full({}, sum)}, [d_weights, d_rows](const Tensors& d_outputs) {
                  const at::Tensor& d_sum = d_outputs[0];
                  return Tensors{d_weights.to(d_sum.device()) * d_sum, d_rows.to(d_sum.device()) * d_sum};
                }};
  })[0];
}

}  // namespace dnamamba::models
