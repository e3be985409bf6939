#include "pipelines/engine/submit_thread.hpp"

#include <gmock/gmock.h>
#include <tbb/parallel_for.h>

#include <stdexcept>
#include <vector>

namespace dnamamba::test {
namespace {

TEST(HomeThread, TakesEveryCallOnTheThreadThatServes) {
  constexpr int kCalls = 100;
  pipelines::HomeThread home;
  std::vector<std::thread::id> threads;
  home.serve([&] {
    tbb::parallel_for(0, kCalls, [&](int) { home.call([&] { threads.push_back(std::this_thread::get_id()); }); });
  });
  EXPECT_EQ(threads, std::vector(kCalls, std::this_thread::get_id()));
}

TEST(HomeThread, PassesAFailureThroughTheJobAndBack) {
  pipelines::HomeThread home;
  bool went_on = false;
  const auto job = [&] {
    home.call([] { throw std::range_error("failed"); });
    went_on = true;
  };
  EXPECT_THAT([&] { home.serve(job); }, testing::Throws<std::range_error>());
  EXPECT_FALSE(went_on);
}

}  // namespace
}  // namespace dnamamba::test
