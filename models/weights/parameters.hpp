// The numbers that a model stores and learns.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/arrays/array_file.hpp"
#include "models/weights/derivation.hpp"

namespace dnamamba::models {

// How a fresh parameter is filled.
struct Initialiser {
  enum class Draw : uint8_t {
    constant,  // `first`
    uniform,   // from `first` to `second`
    normal,    // with mean `first` and deviation `second`
    ramp,      // along the last axis, from `first` in steps of `second`
  } draw = Draw::constant;
  double first = 0, second = 0;
  enum class Then : uint8_t { keep, log, inverse_softplus_of_exp } then = Then::keep;
};

inline Initialiser constant(double value) { return {Initialiser::Draw::constant, value}; }
inline Initialiser uniform_within(double bound) { return {Initialiser::Draw::uniform, -bound, bound}; }
inline Initialiser normal(double deviation) { return {Initialiser::Draw::normal, 0, deviation}; }

enum class Role : uint8_t {
  matrix,  // takes weight decay, and may be stored in bf16
  exact,   // biases, norms and decay rates: neither
};

struct ParameterSpec {
  std::string name;  // as checkpoints have it
  Shape shape;
  Role role = Role::matrix;
  Initialiser start;
};

// Where values come from, as host_floats: a file, or their initialisers.
using WeightSource = std::function<Array(const ParameterSpec&)>;

struct Parameter : ParameterSpec {
  Array values;  // fp32, and on the host unless it is being trained
};

using Parameters = std::vector<Parameter>;

// Asks for a parameter. It comes as a matrix whose rows are its first axis; a vector is one row.
using Declare = std::function<Derivation(ParameterSpec)>;

// Lists parameters with their values. A name that is already listed gives that one again, which ties the two.
// Both arguments must outlive the result.
Declare listing_in(Parameters& list, const WeightSource& source);

// Lets a part of a model declare its parameters, and derive its weights from them.
struct ParameterScope {
  Declare declare;
  DerivedWeights& derived;
  std::string prefix;

  [[nodiscard]] ParameterScope inside(const std::string& name) const { return {declare, derived, prefix + name + '.'}; }

  [[nodiscard]] Derivation add(const std::string& name, Shape shape, Role role, const Initialiser& start) const {
    return declare({prefix + name, std::move(shape), role, start});
  }

  [[nodiscard]] WeightId derive(Derivation derivation, Use use = Use::values) const {
    return models::derive(derived, std::move(derivation), use);
  }
};

}  // namespace dnamamba::models
