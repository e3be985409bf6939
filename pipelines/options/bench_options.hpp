#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct BenchShape {
  int64_t batch = 0, length = 0;
};

enum class BenchMode : uint8_t { inference, training, both, generation };

struct BenchOptions {
  CommonOptions common;
  ShapeOptions model;
  std::vector<BenchShape> shapes;  // by default, those of docs/benchmarks/speed.md
  BenchMode mode = BenchMode::both;
  int64_t repeats = 5;
  bool json = false;
  std::string output = "-";
};

}  // namespace dnamamba::pipelines
