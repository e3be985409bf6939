#include <gmock/gmock.h>

#include "io/base/error.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"

namespace dnamamba::test {
namespace {

TEST(Units, CountsTakeDecimalAndBinarySuffixes) {
  for (const auto& [text, count] : {std::pair<const char*, int64_t>{"0", 0},
                                    {"16k", 16000},
                                    {"1.5M", 1500000},
                                    {"2.3G", 2300000000},
                                    {"1e9", 1000000000},
                                    {"64Ki", 65536},
                                    {"1Mi", 1048576},
                                    {"2Gi", 2147483648}}) {
    EXPECT_EQ(io::parse_count(text), count) << text;
  }
  EXPECT_EQ(io::parse_bytes("8GiB"), int64_t{8} << 30U);
  for (const char* text : {"", "-1", "1.5", "1,024", "1m", "k", "nan", "inf", "1e30", "0x10", "4 k"}) {
    EXPECT_THROW(io::parse_count(text), UsageError) << text;
  }
}

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(io::parse_duration("30s"), 30);
  EXPECT_EQ(io::parse_duration("1.5h"), 5400);
  for (const char* text : {"30", "0s", "-1m", "1:30:00"}) EXPECT_THROW(io::parse_duration(text), UsageError) << text;
}

TEST(Tsv, TextStaysOneField) {
  EXPECT_EQ(io::tsv_field("<script>é"), "<script>é");
  EXPECT_EQ(io::tsv_field("a\tb\n"), "a\\x09b\\x0a");
  EXPECT_EQ(io::tsv_field("\"a"), "\"\"\"a\"");
}

TEST(Tsv, AnAppendedFieldIsTheSame) {
  for (const char* text : {"", "plain é", "a\tb", "a\"", " =1", "-2", "-x"}) {
    std::string line = "first\t";
    io::append_tsv_field(line, text);
    EXPECT_EQ(line, "first\t" + io::tsv_field(text));
  }
}

}  // namespace
}  // namespace dnamamba::test
