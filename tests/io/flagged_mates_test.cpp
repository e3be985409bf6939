#include "io/sources/flagged_mates.hpp"

#include <algorithm>
#include <numeric>

#include "io/base/random.hpp"
#include "io/formats/input_order.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using FarMates = InFolder;

// Pairs whose mates lie anywhere, sorted by position. Every fifth has lost its second mate.
std::vector<io::Record> sorted_records(int64_t seed, int pairs) {
  io::Random random{seed};
  std::vector<io::Record> records;
  for (int pair = 0; pair < pairs; ++pair) {
    const uint64_t one = random.below(1000), other = random.coin() ? one + random.below(9) : random.below(1000);
    records.push_back({.id = std::to_string(pair), .mate = {.flagged = 1, .position = one, .mate_position = other}});
    if (pair % 5 != 0)
      records.push_back({.id = std::to_string(pair), .mate = {.flagged = 2, .position = other, .mate_position = one}});
  }
  std::ranges::sort(records, {}, [](const io::Record& record) {
    return std::tuple(record.mate.position, record.id, record.mate.flagged);
  });
  for (size_t i = 0; i < records.size(); ++i) records[i].number = static_cast<int64_t>(i);
  return records;
}

io::RecordSource source_of(const std::vector<io::Record>& records) {
  return [&records, next = size_t{0}]() mutable {
    return next < records.size() ? std::optional(records[next++]) : std::nullopt;
  };
}

TEST_F(FarMates, AreJoinedAndPutBackInOrderThroughTinyBuffers) {
  for (int64_t seed = 0; seed < 24; ++seed) {
    const std::vector<io::Record> records = sorted_records(seed, 200);
    io::FlaggedMates mates(source_of(records),
                           seed % 2 == 0 ? io::MateLayout::flagged_by_coordinate : io::MateLayout::flagged, "file",
                           {.near_fragments = static_cast<size_t>(seed)});
    io::InputOrder order(path(""), seed % 3 == 0 ? 1 << 20 : 200 * (seed + 1));
    std::vector<int64_t> written;
    const auto sink = [&](const bam1_t* alignment) { written.push_back(std::stoll(bam_get_qname(alignment))); };
    const auto add = [&](const io::Record& record) {
      io::Alignment alignment(bam_init1());
      const std::string name = std::to_string(record.number);
      bam_set1(alignment.get(), name.size(), name.c_str(), BAM_FUNMAP, -1, -1, 0, 0, nullptr, -1, -1, 0, 0, nullptr,
               nullptr, 0);
      order.add(record.number, std::move(alignment));
    };
    while (const auto fragment = mates.next()) {
      ASSERT_EQ(fragment->first.mate.flagged, 1);
      ASSERT_EQ(fragment->second ? fragment->second->id : "none",
                std::stoi(fragment->first.id) % 5 != 0 ? fragment->first.id : "none");
      add(fragment->first);
      if (fragment->second) add(*fragment->second);
      order.release(fragment->settled, sink);
    }
    order.finish(sink);
    std::vector<int64_t> all(records.size());
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(written, all) << seed;
  }
  EXPECT_TRUE(std::filesystem::is_empty(path("")));
}

TEST_F(FarMates, WaitOnlyUpToTheLimitAndOnlyWhileTheirMatesCanCome) {
  std::vector<io::Record> records(100);
  for (uint64_t i = 0; i < records.size(); ++i)
    records[i] = {.id = std::to_string(i), .mate = {1, 0, 0, i, i + 1}, .number = static_cast<int64_t>(i)};
  const auto outcome = [&](io::MateLayout layout) {
    io::FlaggedMates mates(source_of(records), layout, "file", {.near_fragments = 4, .waiting_bytes = 4096});
    return error_of([&] {
      while (mates.next()) continue;
    });
  };
  EXPECT_THAT(outcome(io::MateLayout::flagged), testing::HasSubstr("pass the limit of 4 KiB"));
  EXPECT_EQ(outcome(io::MateLayout::flagged_by_coordinate), "no error");
  EXPECT_EQ(outcome(io::MateLayout::flagged_by_name), "no error");
}

}  // namespace
}  // namespace dnamamba::test
