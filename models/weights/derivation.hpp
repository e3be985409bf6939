// How a weight that kernels take is made from a model's parameters, as data. Inference works it out once, on the host
// (prepare.cpp). Training does so at each pass, under autograd (models/autograd/derive.cpp). Neither knows any block.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/weights/index_map.hpp"

namespace dnamamba::models {

// Every value in it is a matrix. Cheap to copy.
class Derivation {
 public:
  enum class Kind : uint8_t {
    parameter,
    constant,
    reshape,
    transpose,
    join,
    gather,
    scale_columns,
    scale,
    negative_exp
  };

  struct Step {
    Kind kind;
    int64_t rows, columns;
    std::vector<Derivation> inputs;
    int axis = 0;                  // to join or gather along
    std::string name;              // of a parameter
    std::vector<float> values;     // a constant's, or the one factor
    std::vector<int64_t> indices;  // to gather
  };

  Derivation() = default;
  static Derivation parameter(std::string name, int64_t rows, int64_t columns);
  static Derivation constant(int64_t rows, int64_t columns, std::vector<float> values);
  static Derivation zeros(int64_t rows, int64_t columns);
  static Derivation stacked(const std::vector<Derivation>& parts) { return joined(parts, 0); }
  static Derivation side_by_side(const std::vector<Derivation>& parts) { return joined(parts, 1); }

  // One of the two may be -1, for whatever fits.
  [[nodiscard]] Derivation reshaped(int64_t new_rows, int64_t new_columns) const;
  [[nodiscard]] Derivation transposed() const;
  // Gradients are bitwise reproducible as long as no index occurs more than twice.
  [[nodiscard]] Derivation with_rows(const IndexMap& map) const { return gathered(map, 0); }
  [[nodiscard]] Derivation with_columns(const IndexMap& map) const { return gathered(map, 1); }
  // Each column times its value of one row, which is how a norm's weight is folded into the GEMM after it.
  [[nodiscard]] Derivation scaled_by(const Derivation& row) const;
  [[nodiscard]] Derivation scaled_by(float factor) const;
  [[nodiscard]] Derivation negative_exp() const;

  [[nodiscard]] int64_t rows() const { return step_->rows; }
  [[nodiscard]] int64_t columns() const { return step_->columns; }
  [[nodiscard]] const Step& step() const { return *step_; }

 private:
  explicit Derivation(Step step) : step_(std::make_shared<const Step>(std::move(step))) {}
  static Derivation joined(const std::vector<Derivation>& parts, int axis);
  [[nodiscard]] Derivation gathered(const IndexMap& map, int axis) const;

  std::shared_ptr<const Step> step_;
};

enum class Use : uint8_t {
  values,     // kernels read it as it is
  gemm,       // activations are multiplied by its transpose, in their precision
  fp32_gemm,  // the same, always in fp32
};

// A weight's place among those of its backbone or head.
using WeightId = size_t;

struct DerivedWeight {
  Derivation derivation;
  Use use = Use::values;
};

using DerivedWeights = std::vector<DerivedWeight>;

inline WeightId derive(DerivedWeights& list, Derivation derivation, Use use = Use::values) {
  list.push_back({std::move(derivation), use});
  return list.size() - 1;
}

}  // namespace dnamamba::models
