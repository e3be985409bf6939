// The batches that every kernel is tested on, on every back end.
#pragma once

#include <string>
#include <vector>

#include "io/base/random.hpp"
#include "kernels/device/shared_memory_limit.hpp"
#include "models/ops/layout.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {

// While it lives, a thread block may take only the shared memory of compute capability 8.6.
struct SmallCard {
  int64_t before = kernels::shared_memory_limit.exchange(int64_t{99} * 1024);

  SmallCard() = default;
  SmallCard(const SmallCard&) = delete;
  SmallCard& operator=(const SmallCard&) = delete;
  ~SmallCard() { kernels::shared_memory_limit = before; }
};

struct Case {
  std::string name;
  std::vector<int64_t> lengths;
  int64_t channels = 32, states = 16, rank = 8;
  bool carries_state = false;      // then three of every four sequences take or leave a state
  int64_t segment_sub_chunks = 0;  // 0 for no split
  int64_t margin = 8;              // around each array; an odd one leaves it unaligned

  [[nodiscard]] std::vector<kernels::Sequence> sequences() const {
    std::vector<kernels::Sequence> result;
    int64_t in = 0, out = 0;
    for (size_t i = 0; i < lengths.size(); ++i) {
      const bool resumes = carries_state && i % 4 < 2, goes_on = carries_state && i % 2 == 0;
      result.push_back({lengths[i], resumes ? in++ : kernels::kNoState, goes_on ? out++ : kernels::kNoState});
    }
    return result;
  }

  [[nodiscard]] models::Layout layout(const Backend& backend) const {
    return {sequences(), backend.arena(),
            segment_sub_chunks == 0 ? kernels::SplitRule() : kernels::SplitRule{40, segment_sub_chunks}};
  }
};

inline std::vector<Case> cases() {
  std::vector<Case> all{
      {.name = "one position", .lengths = {1}, .carries_state = true},
      {.name = "around sub-chunk edges",
       .lengths = {15, 16, 17, 1, 2, 3, 18, 19, 20, 31, 32, 33},
       .carries_state = true},
      {.name = "shifted around sub-chunk edges",
       .lengths = {2, 3, 16, 5, 17, 1, 19, 4, 32, 18, 3},
       .carries_state = true},
      {.name = "the default preset", .lengths = {152, 70}, .channels = 256},
      {.name = "ragged and unaligned", .lengths = {37, 5}, .channels = 131, .states = 5, .rank = 3, .margin = 1},
      {.name = "one channel", .lengths = {21}, .channels = 1, .states = 1, .rank = 1, .margin = 3},
      {.name = "the most states and rank", .lengths = {20}, .channels = 40, .states = 32, .rank = 256},
      {.name = "split",
       .lengths = {300, 97, 64, 41, 7},
       .channels = 136,
       .carries_state = true,
       .segment_sub_chunks = 2},
      {.name = "split finely", .lengths = {9, 700}, .segment_sub_chunks = 1},
  };
  for (int64_t seed = 0; seed < 8; ++seed) {
    io::Random random{seed};
    Case drawn{"seed " + std::to_string(seed),
               {},
               1 + random.below(150),
               1 + random.below(20),
               1 + random.below(20),
               random.coin(),
               random.below(3),
               1 + random.below(4)};
    for (int64_t i = random.below(5); i >= 0; --i) drawn.lengths.push_back(1 + random.below(90));
    all.push_back(drawn);
  }
  return all;
}

// A state as the reference takes it: zeros for none.
inline reference::Matrix slot(const at::Tensor& states, int64_t index, int64_t rows, int64_t channels) {
  return index == kernels::kNoState ? reference::Matrix(rows, channels)
                                    : to_matrix(states[index].view({rows, channels}));
}

// In bf16 the inputs are exact, so what remains is a few roundings of 2^-9 each.
inline double tolerance(const Backend& backend) { return backend.is_bf16() ? 1e-2 : 2e-5; }

}  // namespace dnamamba::test
