#include "pipelines/training/trainer.hpp"

#include <ATen/ops/cat.h>

#include <cmath>

#include "pipelines/metrics/confusion.hpp"
#include "pipelines/training/objectives/base_objective.hpp"
#include "pipelines/training/objectives/class_objective.hpp"
#include "pipelines/training/schedule.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/scarce_memory.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

bool never() { return false; }

class Trainer : public OnBackend {
 protected:
  static Running small(const models::Config& config = small_configs()[0]) {
    return Running(small_model(config), GetParam());
  }

  [[nodiscard]] pipelines::StepReport first_step(const Running& model, int64_t micro_batch_rows) const {
    const pipelines::StepShape shape{0, 0, 64, 1024, micro_batch_rows};
    return pipelines::Trainer(model.trainable, *objective_, ranks_)
        .step(shape, 1e-3, shape, never)
        .value_or(pipelines::StepReport());
  }

  static void expect_same_step(const pipelines::StepReport& actual, const pipelines::StepReport& expected) {
    EXPECT_EQ(actual.tokens, expected.tokens);
    EXPECT_NEAR(actual.loss / expected.loss, 1, GetParam().is_bf16() ? 1e-3 : 1e-5);
    EXPECT_NEAR(actual.gradient_norm / expected.gradient_norm, 1, GetParam().is_bf16() ? 1e-2 : 1e-4);
  }

  pipelines::Ranks ranks_;
  io::Genome genome_ =
      genome_of({{"a", random_dna(300, 1) + std::string(100, 'N') + random_dna(50, 2)}, {"b", random_dna(30, 3)}});
  std::unique_ptr<pipelines::Objective> objective_ =
      pipelines::make_base_objective(genome_, {{{0, {0, 450}}, {1, {0, 30}}}, {}, {}});
};

TEST_P(Trainer, MicroBatchesAndStretchesDoNotChangeTheStep) {
  const auto whole = first_step(small(), 4096);
  EXPECT_THAT(whole.tokens, testing::AllOf(testing::Ge(1024), testing::Lt(1024 + 64)));
  for (const int64_t rows : {128, 25}) expect_same_step(first_step(small(), rows), whole);
}

TEST_P(Trainer, KmerTablesStartAsNoChangeAndLearnInStretchesToo) {
  const auto step_with_tables = [&](int64_t rows) {
    models::Model source = small_model();
    source.add_kmer_tables({{2, 4}, 3}, models::fresh_weights(1));
    const Running model(std::move(source), GetParam());
    const auto report = first_step(model, rows);
    EXPECT_GT(tensor_of(model.model.table_parameters()[1]).abs().max().item<float>(), 0);
    return report;
  };
  const auto whole = step_with_tables(4096);
  EXPECT_NEAR(whole.loss, first_step(small(), 4096).loss, 1e-5);
  expect_same_step(step_with_tables(25), whole);
  EXPECT_EQ(step_with_tables(4096).gradient_norm, whole.gradient_norm);
}

TEST_P(Trainer, GoesOnInSmallerPartsWhenMemoryRunsShort) {
  if (GetParam().device.is_cuda()) GTEST_SKIP() << "the shortage is staged on the CPU";
  const auto whole = first_step(small(), 4096);
  const ScarceMemory memory(100000);
  const auto parts = first_step(small(), 4096);
  EXPECT_GT(memory.refusals(), 1);
  EXPECT_LE(parts.micro_batch_rows, 512);
  expect_same_step(parts, whole);
}

at::Tensor weights_of(const Running& model) {
  models::Tensors all;
  for (const auto& parameter : model.parameters()) all.push_back(parameter.value.detach().flatten());
  return at::cat(all);
}

// On a GPU, all but the first two steps of each length are a CUDA graph.
TEST_P(Trainer, ReplayedStepsAreOrdinaryOnes) {
  const auto objective = pipelines::make_base_objective(genome_, {{{0, {0, 450}}}, {}, {}});
  std::vector<models::Config> configs = small_configs();
  configs.push_back({.layers = 1, .width = 8, .ssm = {{"layer", "H3"}}});
  for (const models::Config& config : configs) {
    SCOPED_TRACE(config.to_json().dump());
    const Running one = small(config), other = small(config);
    pipelines::Trainer ordinary(one.trainable, *objective, ranks_),
        replaying(other.trainable, *objective, ranks_, {.replays_steps = true});
    for (int64_t step = 0; step < 9; ++step) {
      const pipelines::StepShape shape{0, step, step < 5 ? 32 : 64, 128, 4096};
      const double rate = 1e-3 * static_cast<double>(1 + step);
      const at::Tensor before = weights_of(one);
      expect_same_step(replaying.step(shape, rate, shape, never).value(),
                       ordinary.step(shape, rate, shape, never).value());
      EXPECT_LT(relative_error(weights_of(other) - before, weights_of(one) - before),
                GetParam().is_bf16() ? 2e-2 : 1e-3);
      // In bf16 a difference in the last digit would grow from step to step.
      for (size_t i = 0; i < one.parameters().size(); ++i)
        other.parameters()[i].value.detach().copy_(one.parameters()[i].value.detach());
    }
  }
}

// On a GPU this is NCCL, which takes no second rank on one card.
TEST_P(Trainer, AGroupOfOneRankTakesTheSameStep) {
  const auto alone = first_step(small(), 4096);
  setenv("GLOO_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  ranks_ = pipelines::Ranks({.host = "127.0.0.1"}, pipelines::Runtime(GetParam().options()).device(), 60);
  const Running model = small();
  ranks_.copy_from_leader(pipelines::AdamW(model.parameters()).weights_and_moments());
  expect_same_step(first_step(model, 4096), alone);
  ranks_.part();
}

TEST_P(Trainer, TheLossIsAMeanOverTargetsOtherThanN) {
  // With no embedding all logits are 0, so any N in the sum or in its count would move the mean off ln 16.
  const Running model = small();
  model.parameters()[0].value.detach().zero_();
  EXPECT_NEAR(first_step(model, 256).loss, std::log(16), 1e-5);
}

TEST_P(Trainer, ADroppedStepLeavesNoTrace) {
  const pipelines::StepShape shape{0, 0, 64, 1024, 128};
  const Running model = small();
  pipelines::Trainer trainer(model.trainable, *objective_, ranks_);
  EXPECT_FALSE(trainer.step(shape, 1e-3, shape, [] { return true; }));
  EXPECT_GT(trainer.measure_rate(shape), 0);
  EXPECT_EQ(trainer.step(shape, 1e-3, shape, never).value_or(pipelines::StepReport()).gradient_norm,
            first_step(small(), 128).gradient_norm);
}

TEST_P(Trainer, AdamWClipsAndDecaysOnlyMatrices) {
  const models::TrainedParameters parameters{{"matrix", random({3, 4}).requires_grad_(), models::Role::matrix},
                                             {"bias", random({5}).requires_grad_(), models::Role::exact}};
  pipelines::AdamW optimiser(parameters);
  std::vector<at::Tensor> values, means, squares;
  for (const auto& parameter : parameters) {
    values.push_back(parameter.value.detach().to(at::kDouble));
    means.push_back(values.back() * 0);
    squares.push_back(values.back() * 0);
  }
  for (int step = 1; step <= 3; ++step) {
    const std::vector gradients{random({3, 4}, step == 2 ? 0.01 : 5), random({5}, 0.01)};
    const double norm = std::sqrt((gradients[0].square().sum() + gradients[1].square().sum()).item<double>());
    for (size_t i = 0; i < 2; ++i) parameters[i].value.mutable_grad() = gradients[i].clone();
    EXPECT_NEAR(optimiser.update(step, 0.1).item<double>(), norm, 1e-4);
    for (size_t i = 0; i < 2; ++i) {
      const at::Tensor clipped = gradients[i] / std::max(1.0, norm);
      means[i] = 0.9 * means[i] + 0.1 * clipped;
      squares[i] = 0.95 * squares[i] + 0.05 * clipped.square();
      const at::Tensor move =
          means[i] / (1 - std::pow(0.9, step)) / ((squares[i] / (1 - std::pow(0.95, step))).sqrt() + 1e-8);
      values[i] = values[i] * (i == 0 ? 1 - 0.1 * 0.1 : 1) - 0.1 * move;
      EXPECT_LT(relative_error(parameters[i].value, values[i]), 1e-5);
    }
  }
}

TEST_P(Trainer, ASmallEpsilonLetsTinyGradientsMoveTheWeights) {
  const auto first_move = [&](const pipelines::Recipe& recipe) {
    const models::TrainedParameters parameters{
        {"matrix", random({1, 1}).zero_().requires_grad_(), models::Role::matrix},
        {"bias", random({1}).requires_grad_(), models::Role::exact}};
    parameters[0].value.mutable_grad() = random({1, 1}).fill_(-1e-12);
    pipelines::AdamW(parameters, recipe).update(1, 0.1);
    return parameters[0].value.item<double>();
  };
  EXPECT_NEAR(first_move({}), 1e-5, 1e-7);
  EXPECT_NEAR(first_move({.epsilon = 1e-16}), 0.1, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(On, Trainer, testing::ValuesIn(devices()), testing::PrintToStringParamName());

TEST(ClassObjective, DrawsClassesGenomesAndStrandsEvenlyAndMixesLengths) {
  io::Genome genome =
      genome_of({{"large", random_dna(50000, 1)}, {"small", random_dna(2000, 2)}, {"other", random_dna(2000, 3)}});
  for (const size_t file : {1, 2}) genome.contigs[file].file = file;
  const io::Intervals all{{0, {0, 50000}}, {1, {0, 2000}}, {2, {0, 2000}}};
  const pipelines::ClassFiles files{.classes = {"x", "y"}, .files = {{"", 0, 0}, {"", 0, 1}, {"", 1, 0}}};
  const auto objective = pipelines::make_class_objective(genome, {all, all, {}}, {.files = files, .min_length = 10});
  int small = 0, other = 0, reversed = 0, short_ones = 0;
  for (int64_t i = 0; i < 2000; ++i) {
    io::Random random{i};
    const auto [slice, label, own_bases, supervision, is_hinted] = objective->draw(random, 1000);
    ASSERT_EQ(slice.bases == &genome.contigs[2].bases, label == 1);
    ASSERT_TRUE(slice.length() >= 10 && slice.length() <= 1000);
    small += slice.bases == &genome.contigs[1].bases ? 1 : 0;
    other += label == 1 ? 1 : 0;
    reversed += slice.strand == io::Strand::reverse ? 1 : 0;
    short_ones += slice.length() < 100 ? 1 : 0;
  }
  EXPECT_NEAR(small, 500, 70);
  for (const int count : {other, reversed, short_ones}) EXPECT_NEAR(count, 1000, 90);
}

TEST(Schedule, WarmsUpThenFallsByCosine) {
  const pipelines::Schedule schedule{.steps = 100, .peak_learning_rate = 8e-3};
  EXPECT_DOUBLE_EQ(schedule.learning_rate(0.05), 4e-3);
  EXPECT_DOUBLE_EQ(schedule.learning_rate(0.1), 8e-3);
  EXPECT_NEAR(schedule.learning_rate(0.55), 4e-3, 1e-5);
  EXPECT_NEAR(schedule.learning_rate(1), 8e-6, 1e-12);
}

TEST(Schedule, EndsWithWhicheverOfStepsAndTimeRunsOutFirst) {
  const pipelines::Schedule schedule{.steps = 100, .seconds = 10};
  EXPECT_DOUBLE_EQ(schedule.progress(50, 1), 0.5);
  EXPECT_DOUBLE_EQ(schedule.progress(5, 8), 0.8);
  EXPECT_DOUBLE_EQ(schedule.progress(5, 12), 1);
}

TEST(Schedule, DoublesTheLengthOverTheFirstHalf) {
  const pipelines::Schedule schedule{.length = 10000, .length_warmup = true};
  std::vector<int64_t> lengths;
  for (const double progress : {0.0, 0.13, 0.26, 0.49, 0.5, 1.0}) lengths.push_back(schedule.length_at(progress));
  EXPECT_THAT(lengths, testing::ElementsAre(1024, 2048, 4096, 8192, 10000, 10000));
}

TEST(Confusion, CountsRowsAsTruth) {
  pipelines::Confusion confusion({"a", "b", "c"});
  for (const auto& [truth, call] : {std::pair{0, 0}, {0, 0}, {0, 0}, {0, 2}, {1, 0}}) confusion.add(truth, call);
  EXPECT_DOUBLE_EQ(confusion.accuracy(), 0.6);
  EXPECT_DOUBLE_EQ(confusion.mean_recall(), 0.375);
  EXPECT_EQ(confusion.tsv(), "true_class\ta\tb\tc\trecall\na\t3\t0\t1\t0.7500\nb\t1\t0\t0\t0.0000\nc\t0\t0\t0\tNA\n");
}

}  // namespace
}  // namespace dnamamba::test
