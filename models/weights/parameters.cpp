#include "models/weights/parameters.hpp"

#include <algorithm>

namespace dnamamba::models {

Declare listing_in(Parameters& list, const WeightSource& source) {
  return [&list, &source](const ParameterSpec& spec) {
    auto listed = std::ranges::find(list, spec.name, &Parameter::name);
    if (listed == list.end()) listed = list.insert(list.end(), {spec, source(spec)});
    return Derivation::parameter(spec.name, listed->values.rows, listed->values.columns);
  };
}

}  // namespace dnamamba::models
