#include "pipelines/engine/engine.hpp"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <bit>
#include <utility>

#include "io/base/error.hpp"
#include "models/arrays/gpu.hpp"
#include "models/heads/base_outputs.hpp"
#include "pipelines/engine/intake.hpp"
#include "pipelines/engine/model_stage.hpp"
#include "pipelines/engine/submit_thread.hpp"
#include "pipelines/engine/tally.hpp"

namespace dnamamba::pipelines {
namespace {

// A GPU can outrun the host, whose stages must then all be busy at once. With bins, batches are too large for that.
constexpr size_t kBatchesInFlight = 5, kGpuBatchesInFlight = 8;
// On a CPU each thread takes a share of the batch through all layers, so that activations stay in its cache.
constexpr int64_t kShareRows = 1024, kSharesPerThread = 2;

// One batch on its way through the stages.
struct BatchInFlight {
  BatchPlan plan;
  std::vector<Batch> shares;  // of the slices, in order; a GPU takes all as one
  models::Array outputs;      // on the host, once it has been waited for
};

using BatchPointer = std::shared_ptr<BatchInFlight>;

int64_t suitable_rows(const Runtime& runtime, int64_t bytes_per_row, int64_t patch) {
  if (runtime.device().is_cpu()) return kSharesPerThread * kShareRows * patch * runtime.threads();
  // With the same number of whole windows for each multiprocessor, none is scanned twice.
  constexpr int64_t kMostRowsPerMultiprocessor = 16384, kMostGpuBytes = int64_t{7} << 28U;
  const int64_t multiprocessors = models::find_gpus().gpus.at(runtime.device().gpu).multiprocessors;
  const int64_t each =
      std::clamp<int64_t>(kMostGpuBytes / bytes_per_row / multiprocessors, 1, kMostRowsPerMultiprocessor);
  return multiprocessors * static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(each)));
}

int64_t choose_batch_rows(const models::PreparedModel& prepared, const Runtime& runtime,
                          const EngineSettings& settings) {
  // Each batch in flight holds its outputs on the host.
  constexpr int64_t kMostOutputs = int64_t{1} << 24U;
  const int64_t bytes_per_row = prepared.bytes_per_row();
  int64_t fitting = runtime.memory_budget() / bytes_per_row;
  if (fitting < kernels::kSubChunkRows)
    runtime.fail_for_memory("the smallest batch", bytes_per_row * kernels::kSubChunkRows, "use --device cpu");
  if (settings.bin && settings.output == Output::hidden)
    fitting = std::min(fitting, kMostOutputs / prepared.model.config.width);
  int64_t suitable = suitable_rows(runtime, bytes_per_row, prepared.model.backbone().patch());
  if (settings.output == Output::base_logits) {
    fitting = std::min(fitting, kMostOutputs / models::BaseOutputs(prepared.model.card).width());
    // Its windows are long and cannot be divided, and each thread should have one of its own.
    constexpr int64_t kUsualWindow = 8192;
    if (runtime.device().is_cpu())
      suitable = std::max(suitable, runtime.threads() * settings.context.value_or(kUsualWindow));
  }
  return std::min(fitting, settings.batch_tokens.value_or(suitable));
}

// A bidirectional model's likelihood is that of the masked positions, and needs one strand and no cuts.
Readout readout_for(const EngineSettings& settings, const models::Model& model) {
  if (settings.output == Output::answers) return Readout::supervised;
  if (settings.output == Output::base_logits) return Readout::mean;
  if (settings.output == Output::hidden || settings.output == Output::class_logits) return readout_of(settings.pool);
  return model.config.bidirectional ? Readout::supervised : Readout::next_base;
}

Cutting choose_cutting(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings) {
  const models::Model& model = prepared.model;
  const Readout readout = readout_for(settings, model);
  if (model.backbone().patch() > 1 && (readout != Readout::mean || settings.bin))
    throw UsageError("the model reads patches of bases, so it gives only their mean: use --pool mean, without bins");
  const std::optional<int64_t> only = only_length(model, settings);
  if (settings.context && settings.context < only)
    throw UsageError(fmt::format("--context: a model with an aligned head reads its {} bases uncut", *only));
  return {.readout = readout,
          .both_strands = settings.both_strands,
          .context = settings.context,
          // A classifier uses every piece; an embedding of the last position needs only the last.
          .last_piece_only = readout == Readout::last && settings.output == Output::hidden,
          .batch_rows = choose_batch_rows(prepared, runtime, settings),
          // A cut would lose the k-mers across it, and so let the batch's size change the hits.
          .streams = model.backbone().streams() && !only && !model.index};
}

std::vector<Batch> share_out(std::span<const Slice> slices, Readout readout, const models::PreparedModel& prepared) {
  const int64_t most_bases = kShareRows * prepared.model.backbone().patch();
  std::vector<Batch> shares;
  while (!slices.empty()) {
    size_t count = prepared.arena.device().is_cuda() ? slices.size() : 0;
    for (int64_t bases = 0; bases < most_bases && count < slices.size(); ++count) bases += slices[count].length();
    shares.emplace_back(slices.first(count), readout, prepared.model, prepared.arena);
    slices = slices.subspan(count);
  }
  return shares;
}

void start(ModelStage& stage, models::Arena& arena, BatchInFlight& batch) {
  if (batch.outputs.defined() || (batch.shares.empty() && batch.plan.forks.empty())) return;
  batch.outputs =
      arena.download(batch.shares.empty() ? stage.run(batch.plan.forks) : stage.run(batch.plan.slices, batch.shares));
}

int64_t bases_in(const BatchPlan& plan, bool both_strands) {
  int64_t bases = 0;
  for (const Slice& slice : plan.slices) bases += slice.length();
  if (both_strands) bases /= 2;
  for (const PrefixTree& fork : plan.forks) bases += fork.rows();
  return bases;
}

void run_plans(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
               const Cutting& cutting, const std::function<std::optional<BatchPlan>()>& next_plan,
               const ResultSink& sink) {
  ModelStage model_stage(prepared, settings, cutting);
  const auto read = [&](tbb::flow_control& flow) {
    auto plan = next_plan();
    if (plan) return std::make_shared<BatchInFlight>(std::move(*plan));
    flow.stop();
    return BatchPointer();
  };
  const auto tokenise = [&](BatchPointer batch) {
    batch->shares = share_out(batch->plan.slices, cutting.readout, prepared);
    // Here several batches overlap, so that no thread waits at the end of one.
    batch->outputs = model_stage.run_if_independent(batch->plan.slices, batch->shares);
    return batch;
  };
  // Attention takes GPU memory for cuBLAS on each thread that runs it, where no smaller batch can free it.
  const bool on_one_thread = runtime.device().is_cuda();
  SubmitThread submitter;
  const auto compute = [&](BatchPointer batch) {
    const auto start_batch = [&] { start(model_stage, prepared.arena, *batch); };
    on_one_thread ? submitter.call(start_batch) : start_batch();
    return batch;
  };
  const models::Model& model = prepared.model;
  const Tally tally{cutting.readout, settings.bin, model.backbone().patch(),
                    settings.output == Output::base_logits ? models::BaseOutputs(model.card).reverse_shift() : 0};
  const auto add_up = [&](BatchPointer batch) {
    if (batch->outputs.defined()) {
      prepared.arena.wait_for(batch->outputs);
      tally.add(batch->plan, batch->outputs.as<float>(), batch->outputs.columns);
      if (settings.output == Output::class_logits)
        add_hits_and_pieces(batch->plan, batch->shares, batch->outputs, prepared);
    }
    return batch;
  };
  const auto deliver = [&](BatchPointer batch) {
    sink(batch->plan.finished);
    runtime.report_progress(bases_in(batch->plan, settings.both_strands));
    return batch;
  };
  // Freeing a batch's reads takes as long as any other stage.
  const auto release = [](const BatchPointer& /*batch*/) {};
  using tbb::filter_mode;
  const auto run_stages = [&] {
    tbb::parallel_pipeline(on_one_thread && !settings.bin ? kGpuBatchesInFlight : kBatchesInFlight,
                           tbb::make_filter<void, BatchPointer>(filter_mode::serial_in_order, read) &
                               tbb::make_filter<BatchPointer, BatchPointer>(filter_mode::parallel, tokenise) &
                               tbb::make_filter<BatchPointer, BatchPointer>(filter_mode::serial_in_order, compute) &
                               tbb::make_filter<BatchPointer, BatchPointer>(filter_mode::serial_in_order, add_up) &
                               tbb::make_filter<BatchPointer, BatchPointer>(filter_mode::serial_in_order, deliver) &
                               tbb::make_filter<BatchPointer, void>(filter_mode::parallel, release));
  };
  const auto run_all = [&] { runtime.with_threads(run_stages); };
  on_one_thread ? submitter.serve(run_all) : run_all();
}

}  // namespace

void run_engine(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                QuerySource source, const ResultSink& sink) {
  const Cutting cutting = choose_cutting(prepared, runtime, settings);
  Intake intake(std::move(source), prepared.model, settings, cutting.batch_rows, runtime.threads());
  BatchPlanner planner([&] { return intake.next(); }, cutting);
  run_plans(prepared, runtime, settings, cutting, [&] { return planner.next(); }, sink);
}

void run_engine(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                std::span<const Fork> forks, const ResultSink& sink) {
  const Cutting cutting = choose_cutting(prepared, runtime, settings);
  for (const Fork& fork : forks) {
    for (const SequenceView& sequence : fork.sequences)
      check_length(sequence.length(), only_length(prepared.model, settings), "a sequence");
  }
  run_plans(prepared, runtime, settings, cutting, [&] { return plan_forks(forks, cutting); }, sink);
}

}  // namespace dnamamba::pipelines
