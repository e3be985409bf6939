#include "kernels/work_schedule.hpp"

#include <gtest/gtest.h>

#include "io/base/random.hpp"

namespace dnamamba::kernels {
namespace {

std::span<const Visit> visits_of(const RoutePlan& plan, int first_slab, int end_slab) {
  return std::span(plan.visits).first(size_t{kSlabTiles} * end_slab).subspan(size_t{kSlabTiles} * first_slab);
}

int longest_leg(const RoutePlan& plan) {
  int slabs = 0;
  for (const Leg& leg : plan.legs) slabs = std::max(slabs, leg.end - leg.first);
  return slabs;
}

TEST(Route, VisitsEveryRowOnceAndCutsOnlyLongSequences) {
  int plans_with_cuts = 0;
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    std::vector<Sequence> sequences(1 + random.below(12));
    for (int64_t i = 0; i < std::ssize(sequences); ++i)
      sequences[i] = {1 + random.below(random.coin() ? 40 : 900), random.coin() ? i : kNoState, i};
    const RouteRule rule{static_cast<int>(1 + random.below(20)), 0.5, 100};
    const RoutePlan plan(sequences, rule);
    plans_with_cuts += plan.has_cuts() ? 1 : 0;
    ASSERT_LE(std::ssize(plan.legs), rule.most_legs);
    ASSERT_EQ(std::ssize(plan.visits), (plan.legs.back().end + kSlabsAhead) * kSlabTiles);

    int64_t row = 0, position = 0, sequence = 0;
    for (const Leg& leg : plan.legs) {
      const auto visits = visits_of(plan, leg.first, leg.end);
      ASSERT_EQ(visits[0].enter == Visit::kLeadIn, position > 0);
      if (position > 0) {
        EXPECT_EQ(visits[0].row, row - kTile);
        EXPECT_GT(sequences[sequence].length, rule.longest_whole);
      }
      const Visit* last_start = visits.data();
      for (const Visit& visit : visits) {
        if (visit.own_rows() == 0) continue;
        if (position == 0) last_start = &visit;
        ASSERT_EQ(visit.row, row);
        ASSERT_EQ(visit.enter, position == 0 ? sequences[sequence].state_in : Visit::kGoesOn);
        row += visit.rows;
        position = (position + visit.rows) % sequences[sequence].length;
        ASSERT_TRUE(position == 0 || visit.rows == kTile);
        ASSERT_EQ(visit.leave, position == 0 ? sequence++ : kNoState);
      }
      EXPECT_EQ(leg.summary, position == 0 ? leg.end : (last_start - plan.visits.data()) / kSlabTiles);
    }
    EXPECT_EQ(sequence, std::ssize(sequences));
  }
  EXPECT_GT(plans_with_cuts, 50);
}

TEST(Route, CutsOnlyWhereThatSavesTime) {
  const RouteRule rule{132, 0.5};
  std::vector<Sequence> windows(131, {16384});
  windows.insert(windows.begin(), {7000});
  const RoutePlan many(windows, rule), one(std::vector<Sequence>{{1 << 20}}, rule);
  EXPECT_FALSE(many.has_cuts());
  EXPECT_EQ(longest_leg(many), 16384 / kSlabRows);
  EXPECT_TRUE(one.has_cuts());
  EXPECT_LE(longest_leg(one), (1 << 20) / kSlabRows / 132 + 1);
}

}  // namespace
}  // namespace dnamamba::kernels
