#include "pipelines/engine/submit_thread.hpp"

#include <gmock/gmock.h>
#include <tbb/parallel_for.h>

#include <stdexcept>
#include <vector>

namespace dnamamba::test {
namespace {

TEST(SubmitThread, TakesEveryCallOnTheThreadThatServes) {
  constexpr int kCalls = 100;
  pipelines::SubmitThread submitter;
  std::vector<std::thread::id> threads;
  submitter.serve([&] {
    tbb::parallel_for(0, kCalls, [&](int) { submitter.call([&] { threads.push_back(std::this_thread::get_id()); }); });
  });
  EXPECT_EQ(threads, std::vector(kCalls, std::this_thread::get_id()));
}

TEST(SubmitThread, PassesAFailureThroughTheJobAndBack) {
  pipelines::SubmitThread submitter;
  bool went_on = false;
  const auto job = [&] {
    submitter.call([] { throw std::range_error("failed"); });
    went_on = true;
  };
  EXPECT_THAT([&] { submitter.serve(job); }, testing::Throws<std::range_error>());
  EXPECT_FALSE(went_on);
}

}  // namespace
}  // namespace dnamamba::test
