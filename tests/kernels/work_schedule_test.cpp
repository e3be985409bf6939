#include "kernels/work_schedule.hpp"

#include <gtest/gtest.h>

#include "io/base/random.hpp"

namespace dnamamba::kernels {
namespace {

std::span<const WorkItem> items_of(const SchedulePlan& plan, int first_chunk, int end_chunk) {
  return std::span(plan.items).first(size_t{kSubChunks} * end_chunk).subspan(size_t{kSubChunks} * first_chunk);
}

SchedulePlan planned(const std::vector<Sequence>& sequences, const ScheduleRule& rule) {
  return {PackingPlan(sequences, {}).on_host(), rule};
}

int longest_range(const SchedulePlan& plan) {
  int chunks = 0;
  for (const WorkRange& range : plan.ranges) chunks = std::max(chunks, range.end - range.first);
  return chunks;
}

TEST(WorkSchedule, VisitsEveryRowOnceAndCutsOnlyLongSequences) {
  int plans_with_cuts = 0;
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    std::vector<Sequence> sequences(1 + random.below(12));
    for (int64_t i = 0; i < std::ssize(sequences); ++i)
      sequences[i] = {1 + random.below(random.coin() ? 40 : 900), random.coin() ? i : kNoState, i};
    const ScheduleRule rule{static_cast<int>(1 + random.below(20)), 0.5, 100};
    const SchedulePlan plan = planned(sequences, rule);
    plans_with_cuts += plan.has_cuts() ? 1 : 0;
    ASSERT_LE(std::ssize(plan.ranges), rule.most_ranges);
    ASSERT_EQ(std::ssize(plan.items), (plan.ranges.back().end + kChunksAhead) * kSubChunks);

    int64_t row = 0, position = 0, sequence = 0;
    for (const WorkRange& range : plan.ranges) {
      const auto items = items_of(plan, range.first, range.end);
      ASSERT_EQ(items[0].enter == WorkItem::kHalo, position > 0);
      if (position > 0) {
        EXPECT_EQ(items[0].row, row - kSubChunkRows);
        EXPECT_GT(sequences[sequence].length, rule.longest_whole);
      }
      const WorkItem* last_start = items.data();
      for (const WorkItem& item : items) {
        if (item.own_rows() == 0) continue;
        if (position == 0) last_start = &item;
        ASSERT_EQ(item.row, row);
        ASSERT_EQ(item.enter, position == 0 ? sequences[sequence].state_in : WorkItem::kGoesOn);
        row += item.rows;
        position = (position + item.rows) % sequences[sequence].length;
        ASSERT_TRUE(position == 0 || item.rows == kSubChunkRows);
        ASSERT_EQ(item.leave, position == 0 ? sequence++ : kNoState);
      }
      EXPECT_EQ(range.summary, position == 0 ? range.end : (last_start - plan.items.data()) / kSubChunks);
    }
    EXPECT_EQ(sequence, std::ssize(sequences));
  }
  EXPECT_GT(plans_with_cuts, 50);
}

TEST(WorkSchedule, ReadingBackwardsMirrorsEachSequencesRows) {
  const std::vector<Sequence> sequences{{20}, {900}, {3}};
  const SchedulePlan plain = planned(sequences, {4, 0.5, 100}), backwards = planned(sequences, {4, 0.5, 100, true});
  ASSERT_TRUE(backwards.has_cuts());
  ASSERT_EQ(backwards.items.size(), plain.items.size());
  for (size_t i = 0; i < plain.items.size(); ++i) {
    const WorkItem item = plain.items[i];
    if (item.rows == 0) continue;
    const int first_and_last = item.row < 20 ? 0 + 19 : (item.row < 920 ? 20 + 919 : 920 + 922);
    EXPECT_EQ(backwards.items[i].row, first_and_last - item.row);
    EXPECT_EQ(backwards.items[i].rows, item.rows);
  }
}

TEST(WorkSchedule, CutsOnlyWhereThatSavesTime) {
  const ScheduleRule rule{132, 0.5};
  std::vector<Sequence> windows(131, {16384});
  windows.insert(windows.begin(), {7000});
  const SchedulePlan many = planned(windows, rule), one = planned({{1 << 20}}, rule);
  EXPECT_FALSE(many.has_cuts());
  EXPECT_EQ(longest_range(many), 16384 / kChunkRows);
  EXPECT_TRUE(one.has_cuts());
  EXPECT_LE(longest_range(one), (1 << 20) / kChunkRows / 132 + 1);
}

}  // namespace
}  // namespace dnamamba::kernels
