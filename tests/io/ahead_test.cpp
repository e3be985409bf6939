#include "io/base/ahead.hpp"

#include <fmt/core.h>

#include <atomic>

#include "io/base/error.hpp"
#include "io/base/random.hpp"
#include "io/sources/fragment_reader.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

int64_t kilobyte(const int& /*value*/) { return 1024; }

TEST(Ahead, GivesEveryValueBeforeAFailure) {
  io::Ahead<int> ahead(
      [next = 0]() mutable -> std::optional<int> {
        if (next == 1000) throw Error("broken");
        return next++;
      },
      1, kilobyte);
  for (int expected = 0; expected < 1000; ++expected) ASSERT_EQ(ahead.next(), expected);
  EXPECT_EQ(error_of([&] { return ahead.next(); }), "broken");
}

TEST(Ahead, StopsAnEndlessSourceNearItsBound) {
  std::atomic<int> drawn = 0;
  {
    io::Ahead<int> ahead([&] { return drawn++; }, 1 << 20, kilobyte);
    for (int expected = 0; expected < 5000; ++expected) ASSERT_EQ(ahead.next(), expected);
  }
  EXPECT_LT(drawn, 5000 + 1024 + 512);
}

class ThreadedBam : public InFolder {
 protected:
  // Several runs of blocks, with pairs, and a read that is longer than a run.
  void SetUp() override {
    std::string text = "@SQ\tSN:one\tLN:9000000\n";
    for (int i = 0; i < 9000; ++i) {
      const std::string bases = random_dna(i == 4000 ? 1500000 : 1 + i % 301, i);
      text += fmt::format("r{}\t{}\tone\t1\t0\t{}M\t*\t0\t0\t{}\t*\n", i / 3, std::array{65, 145, 16}[i % 3],
                          bases.size(), bases);
    }
    write("reads.sam", text);
    succeed("samtools view -b -o reads.bam reads.sam");
  }

  // A line for each fragment, and one for any error.
  [[nodiscard]] std::vector<std::string> fragments(const std::string& name, int64_t threads) const {
    std::vector<std::string> lines;
    lines.push_back(error_of([&] {
      io::FragmentReader reader(io::each_alone({path(name)}, io::Pairing::found), "", io::Originals::dropped, threads);
      while (const auto each = reader.next())
        lines.push_back(each->first.id + letters_of(each->first.bases) +
                        (each->second ? letters_of(each->second->bases) : ""));
    }));
    return lines;
  }
};

TEST_F(ThreadedBam, GivesWhatOneThreadDoes) {
  const std::vector<std::string> expected = fragments("reads.sam", 1);
  ASSERT_EQ(expected.size(), 6001);
  succeed("samtools view -u -o stored.bam reads.sam; gzip -dc reads.bam > raw.bam; gzip -c raw.bam > gzipped.bam");
  for (const char* name : {"reads.sam", "reads.bam", "stored.bam", "raw.bam", "gzipped.bam"})
    EXPECT_TRUE(fragments(name, 8) == fragments(name, 1)) << name;
  EXPECT_TRUE(fragments("reads.bam", 8) == expected);
  succeed("samtools view -bH -o empty.bam reads.sam");
  EXPECT_EQ(fragments("empty.bam", 8), std::vector<std::string>{"no error"});
}

TEST_F(ThreadedBam, DamageBeforeTheEndMarkerIsAnError) {
  const std::string whole = read("reads.bam"), marker = whole.substr(whole.size() - 28);
  const std::vector<std::string> expected = fragments("reads.bam", 1);
  io::Random random{1};
  for (int trial = 0; trial < 12; ++trial) {
    const size_t place = 1000 + random.below(std::ssize(whole) - 2000);
    std::string flipped = whole;
    flipped[place] = static_cast<char>(~flipped[place]);
    write("damaged.bam", trial % 2 == 0 ? flipped : whole.substr(0, place) + marker);
    const std::vector<std::string> lines = fragments("damaged.bam", 8);
    EXPECT_THAT(lines.back(), testing::HasSubstr("truncated or corrupt")) << "at " << place;
    EXPECT_TRUE(std::equal(lines.begin(), lines.end() - 1, expected.begin())) << "at " << place;
  }
  // Every block is whole, and the last record is not.
  succeed("gzip -dc reads.bam | head -c -5 | bgzip > cut.bam");
  EXPECT_THAT(fragments("cut.bam", 8).back(), testing::HasSubstr("record 9000: the data is truncated"));
}

}  // namespace
}  // namespace dnamamba::test
