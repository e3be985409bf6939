#include "models/weights/prepare.hpp"

#include <algorithm>
#include <cmath>

namespace dnamamba::models {
namespace {

using Kind = Derivation::Kind;

// Calls value(row, column) for each value of the step's result.
template <class Value>
Array tabulate(const Derivation::Step& step, const Value& value) {
  Array result = host_array(Type::fp32, step.rows, step.columns);
  auto* to = result.as<float>();
  for (int64_t row = 0; row < step.rows; ++row) {
    for (int64_t column = 0; column < step.columns; ++column) *to++ = value(row, column);
  }
  return result;
}

Array join(const Derivation::Step& step, const Arrays& parts) {
  Array result = host_array(Type::fp32, step.rows, step.columns);
  auto* corner = result.as<float>();
  for (const Array& part : parts) {
    for (int64_t row = 0; row < part.rows; ++row)
      std::copy_n(part.as<float>() + row * part.columns, part.columns, corner + row * step.columns);
    corner += step.axis == 0 ? part.size() : part.columns;
  }
  return result;
}

Array evaluate(const Derivation& derivation, const Parameters& parameters) {
  const Derivation::Step& step = derivation.step();
  Arrays inputs;
  for (const Derivation& input : step.inputs) inputs.push_back(evaluate(input, parameters));
  const auto first = [&](int64_t row, int64_t column) {
    return inputs[0].as<float>()[row * inputs[0].columns + column];
  };

  switch (step.kind) {
    case Kind::parameter:
      return on_host(std::ranges::find(parameters, step.name, &Parameter::name)->values);
    case Kind::constant:
      return tabulate(step, [&](int64_t row, int64_t column) { return step.values[row * step.columns + column]; });
    case Kind::reshape:
      return inputs[0].reshaped(step.rows, step.columns);
    case Kind::transpose:
      return tabulate(step, [&](int64_t i, int64_t j) { return first(j, i); });
    case Kind::join:
      return join(step, inputs);
    case Kind::gather:
      return tabulate(step, [&](int64_t row, int64_t column) {
        int64_t& index = step.axis == 0 ? row : column;
        index = step.indices[index];
        return index == IndexMap::kZero ? 0 : first(row, column);
      });
    case Kind::scale_columns:
      return tabulate(step,
                      [&](int64_t row, int64_t column) { return first(row, column) * inputs[1].as<float>()[column]; });
    case Kind::scale:
      return tabulate(step, [&](int64_t row, int64_t column) { return first(row, column) * step.values[0]; });
    case Kind::negative_exp:
      break;
  }
  return tabulate(step, [&](int64_t row, int64_t column) { return -std::exp(first(row, column)); });
}

int64_t packed_bytes(const kernels::GemmShape& shape, [[maybe_unused]] Device device) {
  if constexpr (DNAMAMBA_WITH_CUDA != 0) {
    if (device.is_cuda()) return kernels::cuda::packed_bytes(shape);
  }
  return kernels::cpu::packed_bytes(shape);
}

Weight gemm_weight(const Array& on_host, Precision precision, Arena& arena) {
  const kernels::GemmShape shape{precision, static_cast<int>(on_host.columns), static_cast<int>(on_host.rows)};
  Weight weight{arena.upload(on_host), arena.device().is_cuda() && precision == Precision::bf16};
  const Array packed = arena.array(Type::uint8, 1, packed_bytes(shape, arena.device()));
  arena.launch(kernels::PackWeight{shape, weight.values.as<float>(), packed.data});
  weight.packed = {shape, packed.data};
  weight.multiply = [shape, packed, &arena](const Array& x, const Array& out, bool adds) {
    check(x.type == type_of(inference_storage(shape.precision, arena.device())) && x.columns == shape.size_k &&
              out.columns == shape.columns && out.rows == x.rows &&
              (out.type == Type::fp32 || (out.type == x.type && !adds)),
          "a GEMM's arrays do not match");
    arena.launch(kernels::Gemm{shape, x.rows, x.as_rows(), packed.data, out.precision(), out.as_rows(), adds});
  };
  return weight;
}

}  // namespace

Weights prepare(const DerivedWeights& derived, const Parameters& parameters, Precision precision, Arena& arena) {
  Weights weights;
  for (const auto& [derivation, use] : derived) {
    const Array values = evaluate(derivation, parameters);
    weights.push_back(use == Use::values ? Weight{arena.upload(values)}
                                         : gemm_weight(values, precision_for(use, precision), arena));
  }
  return weights;
}

}  // namespace dnamamba::models
