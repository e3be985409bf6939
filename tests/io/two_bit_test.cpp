#include "tests/support/two_bit.hpp"

#include "io/base/random.hpp"
#include "io/base/text.hpp"
#include "io/sequence/original.hpp"
#include "io/sources/sequence_files.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class TwoBit : public InFolder {
 protected:
  using Records = std::vector<std::pair<std::string, std::string>>;

  [[nodiscard]] Records read_back(const std::string& bytes) const {
    io::SequenceFiles files({}, io::Originals::kept);
    const auto reader = files.open(write("genome", bytes));
    Records records;
    while (const auto record = reader->next()) {
      EXPECT_TRUE(letters_of(record->bases) == io::upper_case(record->original->letters));
      records.emplace_back(record->id, record->original->letters);
    }
    return records;
  }
};

TEST_F(TwoBit, TheSpecificationsExampleIsRead) {
  // TCAG packs into 00011011.
  const std::string bytes(
      "\x43\x27\x41\x1a\0\0\0\0\1\0\0\0\0\0\0\0\1x\x16\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x1b\x40", 40);
  EXPECT_EQ(read_back(bytes), (Records{{"x", "TCAGC"}}));
}

TEST_F(TwoBit, GapsAndMasksSurviveEveryLayout) {
  for (int64_t seed = 0; seed < 32; ++seed) {
    io::Random random{seed};
    Records records;
    for (int64_t count = random.below(4); count > 0; --count) {
      std::string letters;
      for (int64_t runs = random.below(6); runs > 0; --runs) {
        const std::string run =
            random.below(3) == 0 ? std::string(random.below(9), 'N') : random_dna(random.below(9), runs);
        letters += random.coin() ? run : io::lower_case(run);
      }
      records.emplace_back("c" + std::to_string(count), letters);
    }
    EXPECT_EQ(read_back(two_bit(records, {seed % 2 == 1, seed % 4 < 2 ? 0 : 1, seed % 8 < 4})), records) << seed;
  }
}

TEST_F(TwoBit, ABlockMaySpanWhatIsDecodedAtOnce) {
  const Records records{{"long", random_dna((1 << 20) - 9, 1) + "acgtnnnnnnnnnnnacNNGT"}};
  EXPECT_TRUE(read_back(two_bit(records)) == records);
}

TEST_F(TwoBit, DamageIsAnError) {
  const std::string whole = two_bit({{"a", "ACNNgt"}, {"b", "GATTACA"}});
  const auto error = [&](const std::string& bytes) { return error_of([&] { return read_back(bytes); }); };
  for (size_t size = 4; size < whole.size(); ++size) EXPECT_THAT(error(whole.substr(0, size)), HasSubstr("truncated"));
  EXPECT_THAT(error(std::string(whole).replace(4, 1, "\2")), HasSubstr("version is 2"));
  EXPECT_THAT(error(std::string(whole).replace(18, 1, "\1")), HasSubstr("puts 'a' inside other data"));
  EXPECT_THAT(error(std::string(whole).replace(40, 1, "\5")), HasSubstr("ends past its 6 bases"));
}

}  // namespace
}  // namespace dnamamba::test
