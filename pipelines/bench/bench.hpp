#pragma once

#include "pipelines/options/bench_options.hpp"

namespace dnamamba::pipelines {

// Times the engine and the trainer that the other jobs use, on random bases and fresh weights.
void bench(const BenchOptions& options);

}  // namespace dnamamba::pipelines
