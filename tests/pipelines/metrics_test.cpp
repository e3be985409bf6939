#include "pipelines/metrics/metrics.hpp"

#include <gmock/gmock.h>

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// The expected values are scikit-learn's and SciPy's.
TEST(Metrics, OfThreeClassesWithTiedScores) {
  const pipelines::Outcomes outcomes{
      {{0}, {0}, {0}, {1}, {1}, {2}},
      {{.6, .3, .1}, {.5, .2, .3}, {.2, .5, .3}, {.2, .7, .1}, {.5, .2, .3}, {.1, .3, .6}}};
  const std::string table = pipelines::metrics_tsv(pipelines::measure(outcomes, {.classes = {"a", "b", "c"}}));
  EXPECT_THAT(table, StartsWith("metric\tclass\tvalue\tn\nmcc\tNA\t0.454545\t6\naccuracy\tNA\t0.666667\t6\n"
                                "majority_accuracy\tNA\t0.500000\t6\nf1\tNA\t0.722222\t6\nauroc\tNA\t0.780093\t6\n"));
  EXPECT_THAT(table, HasSubstr("\nauroc\ta\t0.777778\t3\n"));
}

TEST(Metrics, OfLabelsLeaveOutWhatIsNotDefined) {
  const pipelines::Outcomes outcomes{{{1, 0}, {0, 0}, {1, 0}, {0, 0}}, {{.9, .1}, {.6, .2}, {.55, .3}, {.1, .4}}};
  const std::string table =
      pipelines::metrics_tsv(pipelines::measure(outcomes, {.task = models::Task::multi_label, .classes = {"x", "y"}}));
  EXPECT_THAT(table, HasSubstr("\nauroc\tNA\t0.750000\t4\n"));
  EXPECT_THAT(table, HasSubstr("\nmcc\tx\t0.577350\t4\n"));
  EXPECT_THAT(table, HasSubstr("\nauroc\ty\tNA\t0\n"));
}

TEST(Metrics, OfValues) {
  const pipelines::Outcomes outcomes{{{1}, {2}, {2}, {7}}, {{0}, {3}, {1}, {4}}};
  EXPECT_EQ(pipelines::metrics_tsv(pipelines::measure(outcomes, {.task = models::Task::regression})),
            "metric\tclass\tvalue\tn\npearson\tNA\t0.809040\t4\nspearman\tNA\t0.948683\t4\nrmse\tNA\t1.732051\t4\n"
            "mean_rmse\tNA\t2.345208\t4\n");
}

}  // namespace
}  // namespace dnamamba::test
