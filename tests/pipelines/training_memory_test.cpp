#include "pipelines/training/training_memory.hpp"

#include <gtest/gtest.h>

#include "tests/support/models.hpp"

namespace dnamamba::test {
namespace {

// Otherwise a window that could be trained on would be refused.
TEST(TrainingMemory, TheLeastIsNoMoreThanAnyCutOfTheWindowTakes) {
  const pipelines::Runtime runtime({.device = "cpu"});
  const models::Model model = small_model({.layers = 2, .width = 32});
  for (const int64_t length : {1 << 14, 1 << 17, 1 << 20}) {
    const int64_t least = pipelines::least_training_bytes(model, runtime, length);
    EXPECT_LT(least, pipelines::training_bytes(model, runtime, length, length)) << length;
    for (int64_t rows = 8192; rows < length; rows *= 2)
      EXPECT_LE(least, pipelines::training_bytes(model, runtime, length, rows)) << length << " in " << rows;
  }
}

}  // namespace
}  // namespace dnamamba::test
