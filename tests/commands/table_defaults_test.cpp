// What `finetune --table` chooses by itself.
#include <fmt/core.h>

#include "io/base/random.hpp"
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class TableDefaults : public Workspace {
 protected:
  static constexpr const char* kRun =
      "dnamamba finetune --table train.csv --valid valid.csv --from-scratch --layers 1 --width 16 ";

  // `row_of` is given a row's number, and returns its sequence and label.
  template <class RowOf>
  void write_tables(const RowOf& row_of) const {
    int row = 0;
    for (const std::string name : {"train.csv", "valid.csv", "test.csv"}) {
      std::string text = "sequence,label\n";
      for (int i = 0; i < 600; ++i, ++row) text += row_of(row) + '\n';
      write(name, text);
    }
  }

  // Odd rows have the first motif and even rows the second, anywhere.
  void write_motifs(const std::function<std::array<std::string, 2>(io::Random&)>& motifs) const {
    write_tables([&](int row) {
      io::Random random{row};
      const std::string motif = motifs(random)[1 - row % 2];
      return fmt::format("{},{}", random_dna(40, row).insert(random.below(40), motif), row % 2);
    });
  }

  [[nodiscard]] std::string log_of(const std::string& options) const {
    succeed(kRun + options);
    return read(".err");
  }

  [[nodiscard]] double on_test(const std::string& model, const std::string& metric) const {
    return std::stod(succeed(
        fmt::format("dnamamba evaluate -m {} --table test.csv | awk '$1 == \"{}\" {{ print $3 }}'", model, metric)));
  }
};

TEST_F(TableDefaults, ReadsBothStrandsOnlyWhereTheyMeanTheSame) {
  write_motifs([](io::Random& random) {
    return std::array<std::string, 2>{random.coin() ? "GATTACAG" : "CTGTAATC", random_dna(8, random.below(9999), 0.4)};
  });
  EXPECT_THAT(log_of("--dry-run"), HasSubstr("--head pooled --strand both"));
  EXPECT_THAT(log_of("--dry-run --strand forward"), HasSubstr("--head pooled --strand forward"));
  write_motifs([](io::Random&) { return std::array<std::string, 2>{"GATTACAG", "CTGTAATC"}; });
  EXPECT_THAT(log_of("--dry-run"), HasSubstr("--head pooled --strand forward"));
}

TEST_F(TableDefaults, LabelsThatShowNothingGetThePlainestModel) {
  write_tables([](int row) { return fmt::format("{},{}", random_dna(40, row), row % 2); });
  EXPECT_THAT(log_of("--dry-run"), HasSubstr("--head pooled --strand forward"));
}

TEST_F(TableDefaults, AlignsRowsWhosePositionsMatter) {
  write_tables(
      [](int row) { return fmt::format("{},{}", random_dna(34, row).insert(14 + row % 2, "TATAAA"), row % 2); });
  EXPECT_THAT(log_of("--epochs 4 --lr 1e-2 -o m"), HasSubstr("--head aligned --strand forward"));
  EXPECT_GT(on_test("m", "accuracy"), 0.95);
  for (const std::string option : {"--head pooled", "--length 30", "--pool last"})
    EXPECT_THAT(log_of("--dry-run " + option), HasSubstr("--head pooled"));
}

// A quarter of the labels are wrong, and so low a rate leaves the model too unsure even of that.
TEST_F(TableDefaults, ProbabilitiesAreCalibrated) {
  write_tables([](int row) {
    const int label = io::Random{row, 1}.below(4) == 0 ? 1 - row % 2 : row % 2;
    return fmt::format("{},{}", random_dna(40, row, row % 2 == 1 ? 0.8 : 0.2), label);
  });
  for (const std::string task : {"classification", "multi-label"}) {
    SCOPED_TRACE(task);
    succeed(fmt::format("{} --task {} --epochs 2 --lr 6e-4 -o {}", kRun, task, task));
    // The last checkpoint is from before the calibration.
    EXPECT_GT(on_test(task + "/checkpoints/step-*", "calibration_error"), 0.12);
    EXPECT_LT(on_test(task, "calibration_error"), 0.08);
  }
}

TEST_F(TableDefaults, ARunGoesOnFromTheBaseModelThatItBeganWith) {
  succeed(
      "awk 'BEGIN { print \"sequence,label\" } NR == 2 { for (i = 0; i < 20; ++i) print substr($0, 30 * i + 1, 30) "
      "\",\" i % 2 }' at.fa > few.csv");
  const std::string run = "dnamamba finetune --table few.csv --epochs 1 --resume -o m ";
  EXPECT_EQ(shell(run + "-m @base-v1 --stop-after 0.001s").code, 75);
  succeed(run);
  EXPECT_THAT(read(".err"), testing::AllOf(HasSubstr("@base-v1"), HasSubstr("resuming from")));
}

}  // namespace
}  // namespace dnamamba::test
