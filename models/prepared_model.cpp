#include "models/prepared_model.hpp"

#include "models/wavefront.hpp"

namespace dnamamba::models {

PreparedModel::PreparedModel(const Model& source, Arena& its_arena, Precision its_precision)
    : model(source), arena(its_arena), precision(inference_storage(its_precision, its_arena.device())) {
  const Parameters parameters = model.parameters();
  backbone_weights_ = prepare(model.backbone().derived(), parameters, its_precision, arena);
  for (size_t kind = 0; kind < kHeadKinds; ++kind) {
    if (const Head* head = model.head(static_cast<HeadKind>(kind)))
      head_weights_[kind] = prepare(head->derived(), parameters, Precision::fp32, arena);
  }
  if (const TaxonHead* head = model.taxon_head()) {
    const Array values = on_host(head_weights(HeadKind::classes)[head->scorer_weights].values);
    scorer_weights_.assign(values.as<float>(), values.as<float>() + values.size());
  }
}

Array PreparedModel::features(const Array& ids, const Layout& layout, State& state,
                              std::optional<int64_t> layers) const {
  const Backbone& backbone = model.backbone();
  const Context context{backbone_weights_, layout, precision};
  return !layers && suits_wavefront(backbone, layout) ? forward_as_wavefront(backbone, context, ids, state)
                                                      : backbone.forward(context, ids, state, layers);
}

Array PreparedModel::apply(HeadKind kind, const Array& features, const Layout& layout, const Marks& marks) const {
  check(model.head(kind) != nullptr, "the model has no such head");
  return model.head(kind)->forward({head_weights(kind), layout, Precision::fp32}, features, marks, nullptr);
}

int64_t PreparedModel::bytes_per_row() const {
  const Head* head = model.head(HeadKind::classes);
  return model.backbone().inference_bytes_per_row(arena, precision) + (head != nullptr ? head->bytes_per_row() : 0);
}

}  // namespace dnamamba::models
