// Adapters for libtorch's settings, memory, random numbers and exceptions.
#pragma once

#include <functional>

#include "models/arrays/arena.hpp"
#include "models/weights/parameters.hpp"

namespace dnamamba::models {

// Makes libtorch leave all parallel work to TBB, as two pools of threads would spin against each other. It holds for
// the whole process, so it is for the process's owner to call.
void give_threads_to_tbb();

// It takes memory from libtorch's allocator, and queues work on libtorch's current stream.
std::unique_ptr<Arena> make_torch_arena(Device device);

// Drawn on the CPU, so that a seed gives the same weights on every device.
WeightSource fresh_weights(int64_t seed);

// Runs the work, and throws our own exceptions in place of libtorch's.
void with_our_exceptions(const std::function<void()>& work);

}  // namespace dnamamba::models
