#include "pipelines/bench/bench.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/rand.h>
#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/formats/output_guard.hpp"
#include "models/autograd/libtorch.hpp"
#include "models/format/published.hpp"
#include "pipelines/api/generator.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/shape.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/training/objectives/base_objective.hpp"
#include "pipelines/training/trainer.hpp"
#include "pipelines/training/training_memory.hpp"
#include "pipelines/training/training_runtime.hpp"

namespace dnamamba::pipelines {
namespace {

// A run is this many batches or steps in a row, as a command would take them.
constexpr int64_t kBatchesPerRun = 8;
constexpr int64_t kStepsPerRun = 2;

struct Case {
  ShapeOptions model;
  BenchShape shape;

  [[nodiscard]] int64_t tokens() const { return shape.batch * shape.length; }
};

std::vector<Case> choose_cases(const BenchOptions& options, const Runtime& runtime) {
  const bool gpu = runtime.device().is_cuda();
  std::vector<BenchShape> shapes = options.shapes;
  const bool generates = options.mode == BenchMode::generation;
  if (shapes.empty() && generates) shapes = {{1, 1024}, {suitable_sequences(runtime), 1024}};
  if (shapes.empty() && gpu) shapes = {{6912, 152}, {1024, 1024}, {16, 65536}, {1, 1048576}};
  if (shapes.empty()) shapes = {{14 * runtime.threads(), 152}, {2 * runtime.threads(), 1024}, {1, 4096}};
  std::vector<Case> cases;
  for (const BenchShape& shape : shapes) {
    if (shape.length < 2 || shape.length > io::kLongestWindow || shape.batch > io::kLongestWindow) {
      throw UsageError("--shape: the length must be from 2 to 1Mi, and the batch at most 1Mi");
    }
    cases.push_back({options.model, shape});
  }
  if (gpu && !generates && options.shapes.empty() && !options.model.any())
    cases.push_back({{.preset = "7m"}, {4, 131072}});
  return cases;
}

io::Genome random_genome(int64_t seed) {
  io::Random random{seed};
  std::string letters(2 * io::kLongestWindow, 'N');
  for (char& letter : letters) letter = io::kBaseLetters[random.below(io::kBaseCount)];
  io::Genome genome{{"random"}, {{"random", {}}}};
  std::ignore = genome.contigs[0].bases.append(letters);
  return genome;
}

// After one run to warm up.
double median_seconds(int64_t repeats, const std::function<void()>& run) {
  run();
  std::vector<double> times;
  for (int64_t i = 0; i < repeats; ++i) {
    const io::Stopwatch watch;
    run();
    times.push_back(watch.seconds());
  }
  std::sort(times.begin(), times.end());
  return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

struct Bench {
  const BenchOptions& options;
  const Runtime& runtime;
  io::Genome genome = random_genome(options.common.seed);
  io::Intervals whole{{0, {0, genome.total_bases()}}};

  // The runtime's own precision is the one for training.
  [[nodiscard]] models::PreparedModel prepare(const models::Model& model) const {
    return {model, runtime.arena(), inference_precision(options.common.precision, runtime.device())};
  }

  // Rates are in Mbp/s. As in the commands, a batch that does not fit in memory is divided.
  [[nodiscard]] io::Json inference_rate(const models::Model& model, const Case& test) const {
    const io::WindowSampler sampler(genome, whole);
    io::Random random{options.common.seed};
    io::Intervals windows(kBatchesPerRun * test.shape.batch);
    for (io::Interval& window : windows) window = sampler.sample(random, test.shape.length);
    const models::PreparedModel prepared = prepare(model);
    const double seconds = median_seconds(options.repeats, [&] {
      run_engine(prepared, runtime, {.output = Output::hidden, .both_strands = false, .batch_tokens = test.tokens()},
                 window_queries(genome, windows), [](auto) {});
    });
    return static_cast<double>(kBatchesPerRun * test.tokens()) / seconds / 1e6;
  }

  // What libtorch's fp32 GEMMs alone would reach, each thread taking its own rows through all the weights.
  [[nodiscard]] io::Json gemm_rate(const models::Model& model, const Case& test) const {
    constexpr int64_t kRows = 256;
    models::Tensors weights;
    int64_t widest = 0;
    for (const models::Parameter& parameter : model.parameters()) {
      if (!parameter.name.ends_with(".weight") || parameter.shape.size() != 2 || parameter.name == models::kEmbedding)
        continue;
      weights.push_back(models::as_tensor(parameter.values).t().contiguous());
      widest = std::max({widest, parameter.shape[0], parameter.shape[1]});
    }
    const at::Tensor values = at::rand({kRows * widest});
    const int64_t blocks = kernels::ceil_div(kBatchesPerRun * test.tokens(), kRows);
    const double seconds = median_seconds(options.repeats, [&] {
      tbb::parallel_for(int64_t{0}, blocks, [&](int64_t /*block*/) {
        at::internal::lazy_init_num_threads();
        for (const at::Tensor& weight : weights)
          std::ignore = values.narrow(0, 0, kRows * weight.size(0)).view({kRows, -1}).mm(weight);
      });
    });
    return static_cast<double>(blocks * kRows) / seconds / 1e6;
  }

  // Null if one window does not fit.
  [[nodiscard]] io::Json training_rate(models::Model& model, const Case& test) const {
    const int64_t fitting = trainable_rows(model, runtime, test.shape.length);
    if (fitting == 0) return {};
    const auto objective = make_base_objective(genome, {whole, {}, {}}, model.config.bidirectional);
    const Ranks alone;
    const models::TrainableModel trainable(model, runtime.arena(), runtime.precision());
    Trainer trainer(trainable, *objective, alone);
    StepShape next{options.common.seed, 0, test.shape.length, test.tokens(), fitting};
    const double seconds = median_seconds(options.repeats, [&] {
      for (int64_t i = 0; i < kStepsPerRun; ++i) {
        const StepShape shape = next;
        ++next.step;
        trainer.step(shape, 1e-4, next, [] { return false; });
      }
    });
    return static_cast<double>(kStepsPerRun * test.tokens()) / seconds / 1e6;
  }

  [[nodiscard]] io::Json generation_rate(const models::Model& model, const Case& test) const {
    require_ability({.masked = model.config.bidirectional}, "--objective masked", models::Ability::generate);
    const models::PreparedModel prepared = prepare(model);
    const auto prompt = std::make_shared<const Prompt>(Prompt{.tokens = {io::kTokenA}});
    const double seconds = median_seconds(options.repeats, [&] {
      int64_t sample = 0;
      run_generator(
          prepared, runtime, {.length = test.shape.length, .batch_sequences = test.shape.batch},
          [&] { return sample < test.shape.batch ? std::optional(Request{prompt, sample++}) : std::nullopt; },
          [](const Request&, std::string_view) {});
    });
    return static_cast<double>(test.tokens()) / seconds / 1e6;
  }

  // Since the last call, in GiB; null on a CPU.
  [[nodiscard]] io::Json peak_memory() const {
    if (runtime.device().is_cpu()) return {};
    return static_cast<double>(runtime.arena().take_peak_bytes()) / 0x1p30;
  }

  [[nodiscard]] io::Json measure(const Case& test) const {
    models::Model model(config_for(test.model, test.shape.length), models::fresh_weights(options.common.seed));
    io::note(fmt::format("timing {} at {} x {}", model.describe(), test.shape.batch, test.shape.length));
    io::Json row{{"mixer", models::mixer_of(model.config).option_name},
                 {"layers", model.config.layers},
                 {"width", model.config.width},
                 {"batch", test.shape.batch},
                 {"length", test.shape.length}};
    const auto record = [&](const std::string& mode, const io::Json& rate) {
      const io::Json memory = peak_memory();
      row[mode + "_mbp_per_s"] = rate;
      row[mode + "_gpu_gib"] = rate.is_null() ? rate : memory;
    };
    if (options.mode == BenchMode::generation) {
      record("generation", generation_rate(model, test));
      return row;
    }
    record("inference", options.mode != BenchMode::training ? inference_rate(model, test) : io::Json());
    record("training", options.mode != BenchMode::inference ? training_rate(model, test) : io::Json());
    if (runtime.device().is_cpu())
      row["products_mbp_per_s"] = options.mode != BenchMode::training ? gemm_rate(model, test) : io::Json();
    return row;
  }
};

}  // namespace

void bench(const BenchOptions& options) {
  if (options.model.contrastive) throw UsageError("--objective contrastive is for pretrain");
  io::guard_outputs({.results = {options.output}}, {}, options.common.force);
  io::OutputFile file(options.output);
  const TrainingRuntime runtime(options.common);
  std::string device = runtime.describe();
  if (const Precision own = inference_precision(options.common.precision, runtime.device()); own != runtime.precision())
    device += " to train, and otherwise " + std::string(name_of(own));
  io::note("running on " + device);
  const Bench bench{options, runtime};
  io::Json rows = io::Json::array();
  for (const Case& test : choose_cases(options, runtime)) rows.push_back(bench.measure(test));
  file.write(options.json ? io::json_text({{"version", DNAMAMBA_VERSION}, {"device", device}, {"results", rows}})
                          : io::json_rows_as_tsv(rows, 3));
  file.commit();
}

}  // namespace dnamamba::pipelines
