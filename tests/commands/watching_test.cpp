// What a training run says of itself: its plan, its log, its report and its events.
#include <fmt/core.h>

#include <numbers>
#include <regex>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Watching : public Workspace {
 protected:
  [[nodiscard]] std::map<std::string, double> plan_of(const std::string& command) const {
    std::map<std::string, double> plan;
    for (const auto& row : parse_table(succeed(command + " --dry-run --quiet")))
      plan[row.at("item")] = std::stod(row.at("value"));
    return plan;
  }
};

TEST_F(Watching, ADryRunPrintsThePlanThatTheRunFollowsAndWritesNothing) {
  const auto plan = plan_of(pretrain("--tokens 20k"));
  EXPECT_FALSE(exists("pretrained"));
  EXPECT_GT(plan.at("seconds_left"), 0);
  EXPECT_GT(plan_of(pretrain("--tokens 20k --micro-batch-tokens 1024")).at("tensor_bytes"),
            2 * plan_of(pretrain("--tokens 20k --micro-batch-tokens 128")).at("tensor_bytes"));
  succeed(pretrain("--tokens 20k"));
  const auto lines = metrics("pretrained");
  EXPECT_EQ(plan.at("steps"), lines.size());
  EXPECT_EQ(plan.at("batch_tokens"), lines[0].at("tokens"));
  EXPECT_EQ(plan.at("length"), lines[0].at("length"));
  expect_refusal(pretrain("--tokens 20k --dry-run"), 1, "it already holds a run");
}

TEST_F(Watching, ADryRunOfAStoppedRunLeavesItAsItIs) {
  EXPECT_EQ(shell(pretrain("--tokens 20k --stop-after 0.001s")).code, 75);
  EXPECT_THAT(read("pretrained/report.html"), HasSubstr("Stopped after step 1 "));
  succeed("echo '{\"step\": 2}' >> pretrained/metrics.jsonl; cp -r pretrained before");
  EXPECT_EQ(plan_of(pretrain("--tokens 20k --resume")).at("steps_done"), 1);
  succeed("diff -r before pretrained");
}

TEST_F(Watching, ARunResumesPastDamagedMetrics) {
  EXPECT_EQ(shell(pretrain("--tokens 20k --stop-after 0.001s")).code, 75);
  succeed("truncate -s 10 pretrained/metrics.jsonl; " + pretrain("--tokens 20k --resume --stop-after 0.001s || true"));
  succeed(pretrain("--tokens 20k --resume"));
  EXPECT_THAT(read("pretrained/report.html"), HasSubstr("Finished after 20 steps"));
}

TEST_F(Watching, TheLogGivesLossesInBits) {
  const std::string log = shell(pretrain("--tokens 40k")).err;
  std::smatch found;
  ASSERT_TRUE(std::regex_search(log, found, std::regex(R"(step (\d+): loss ([.\d]+) bits; [.\d]+ bits per base)")))
      << log;
  EXPECT_NEAR(std::stod(found[2]) * std::numbers::ln2,
              metrics("pretrained").at(std::stoi(found[1]) - 1).at("loss").get<double>(), 1e-4);
}

TEST_F(Watching, TheLogShowsNoTableThatIsWiderThanTheTerminal) {
  const auto on_terminal = [&](int columns) {
    return succeed(
        fmt::format("script -qec 'stty cols {0}; dnamamba finetune --from-scratch --class a=at.fa "
                    "--class g=gc.fa --tokens 8k -o m{0} {1}' /dev/null",
                    columns, kTiny));
  };
  EXPECT_THAT(on_terminal(200), HasSubstr("true_class"));
  EXPECT_THAT(on_terminal(20), testing::AllOf(Not(HasSubstr("true_class")), HasSubstr("confusion.tsv: too large")));
}

TEST_F(Watching, ABrowserDrawsTheCurvesOfALongRun) {
  succeed("dnamamba pretrain at.fa --layers 0 --width 16 --length 16 --batch-tokens 16 --tokens 9600");
  EXPECT_EQ(
      seen_in_browser("pretrained/report.html", R"({
    status: all('p')[0].textContent.slice(0, 24),
    curves: all('svg polyline').map(line => [size(line).width > 100, line.points.length])})"),
      io::Json::parse(
          R"({"status": "Finished after 600 steps", "curves": [[true, 150], [true, 20], [true, 150], [true, 150]]})"));
}

TEST_F(Watching, TensorBoardReadsTheEventsOfAResumedRun) {
  const std::string interpreter = project_file(".deps/tensorboard/bin/python");
  if (!std::filesystem::exists(interpreter)) GTEST_SKIP() << "TensorBoard is not installed";
  const std::string run = "dnamamba pretrain at.fa --layers 0 --width 16 --length 16 --batch-tokens 16 --tokens 3200 ";
  EXPECT_EQ(shell(run + "--stop-after 0.001s").code, 75);
  succeed(run + "--resume; " + run + "-o whole; diff -r -x checkpoints whole pretrained");
  write("read.py", R"(import json
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator("pretrained").Reload()
print(json.dumps({tag: [(each.step, each.value) for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]})))");
  const io::Json scalars = io::Json::parse(succeed(interpreter + " read.py"));
  const auto lines = metrics("pretrained");
  ASSERT_EQ(scalars.at("train/loss").size(), 200);
  for (size_t i = 0; i < lines.size(); ++i) {
    EXPECT_EQ(scalars.at("train/loss")[i][0], i + 1);
    EXPECT_NEAR(scalars.at("train/loss")[i][1].get<double>() * std::numbers::ln2, lines[i].at("loss").get<double>(),
                1e-5);
  }
  EXPECT_NEAR(scalars.at("valid/bits_per_base").back()[1].get<double>(),
              lines.back().at("valid_bits_per_base").get<double>(), 1e-5);
}

}  // namespace
}  // namespace dnamamba::test
