#include "pipelines/engine.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/GradMode.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <bit>
#include <cmath>
#include <utility>

#include "io/error.hpp"
#include "models/gpu.hpp"
#include "pipelines/batch.hpp"
#include "pipelines/batch_planner.hpp"
#include "pipelines/home_thread.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kBases = 4;
constexpr size_t kBatchesInFlight = 5;
// On a CPU each thread takes a share of the batch through all layers, so that activations stay in its cache.
constexpr int64_t kShareRows = 1024, kSharesPerThread = 2;

// One batch on its way through the stages.
struct Work {
  BatchPlan plan;
  std::vector<Batch> shares;         // of the slices, in order; a GPU takes all as one
  at::Tensor sums;                   // [slices, outputs], on the host
  std::optional<c10::Event> copied;  // when a GPU has delivered them
};

using WorkPointer = std::shared_ptr<Work>;

int64_t suitable_rows(const Runtime& runtime, int64_t bytes_per_row) {
  if (runtime.device().is_cpu()) return kSharesPerThread * kShareRows * runtime.threads();
  // With the same number of whole windows for each multiprocessor, none is scanned twice.
  constexpr int64_t kMostRowsPerMultiprocessor = 16384, kMostGpuBytes = int64_t{7} << 28U;
  const int64_t multiprocessors = models::find_gpus().gpus.at(runtime.device().index()).multiprocessors;
  const int64_t each =
      std::clamp<int64_t>(kMostGpuBytes / bytes_per_row / multiprocessors, 1, kMostRowsPerMultiprocessor);
  return multiprocessors * static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(each)));
}

int64_t choose_batch_rows(const models::Model& model, const Runtime& runtime, std::optional<int64_t> asked) {
  const int64_t bytes_per_row = model.backbone().inference_bytes_per_row(runtime.precision());
  const int64_t fitting = runtime.memory_budget() / bytes_per_row;
  if (fitting < kernels::kTile)
    runtime.fail_for_memory("the smallest batch", bytes_per_row * kernels::kTile, "use --device cpu");
  return std::min(fitting, asked.value_or(suitable_rows(runtime, bytes_per_row)));
}

Readout readout_for(const EngineSettings& settings) {
  if (settings.output == Output::log_likelihood) return Readout::next_base;
  return settings.pool == models::Pool::mean ? Readout::mean : Readout::last;
}

at::Tensor output_sums(const Activations& activations, Output output) {
  if (output == Output::log_likelihood) return activations.log_likelihoods(io::kTokenA, kBases);
  return output == Output::hidden ? activations.hidden_sums() : activations.class_logit_sums();
}

int64_t rows_of(std::span<const Slice> slices) {
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += slice.length();
  return rows;
}

std::vector<Batch> share_out(std::span<const Slice> slices, Readout readout, at::Device device) {
  std::vector<Batch> shares;
  while (!slices.empty()) {
    size_t count = device.is_cuda() ? slices.size() : 0;
    for (int64_t rows = 0; rows < kShareRows && count < slices.size(); ++count) rows += slices[count].length();
    shares.emplace_back(slices.first(count), readout, device);
    slices = slices.subspan(count);
  }
  return shares;
}

// Takes the batches in order, and carries the state from each to the next.
class ModelStage {
 public:
  ModelStage(const models::Model& model, const Runtime& runtime, const EngineSettings& settings)
      : model_(model), runtime_(runtime), settings_(settings) {}

  // On a GPU this only queues the work, so the next batch can be queued behind it.
  void start(Work& work) {
    if (work.shares.empty()) return;
    const c10::NoGradGuard inference;
    const c10::DeviceGuard guard(model_.device());
    const at::Tensor sums =
        work.shares.size() == 1 ? sums_of(work.plan.slices, work.shares[0]) : side_by_side(work.shares);
    work.sums = models::staging_tensor(sums.sizes(), at::kFloat, model_.device()).copy_(sums, /*non_blocking=*/true);
    if (model_.device().is_cuda()) {
      work.copied.emplace(c10::kCUDA).record(c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream(model_.device()));
    }
  }

 private:
  // Only a batch's first slice can resume, and one that goes on has a batch to itself.
  at::Tensor side_by_side(const std::vector<Batch>& shares) {
    models::Tensors sums(shares.size());
    tbb::parallel_for(size_t{0}, shares.size(), [&](size_t i) {
      // Neither setting passes to other threads by itself.
      at::internal::lazy_init_num_threads();
      const c10::NoGradGuard inference;
      models::State state = state_;
      // Otherwise a thread that waits for its helpers could start on a whole other share.
      tbb::this_task_arena::isolate(
          [&] { sums[i] = output_sums(shares[i].run(model_, runtime_.precision(), state), settings_.output); });
    });
    return at::cat(sums);
  }

  // Once GPU memory has run short, batches are halved until they fit.
  at::Tensor sums_of(std::span<const Slice> slices, const Batch& batch) {  // NOLINT(misc-no-recursion)
    const int64_t rows = rows_of(slices);
    if (!most_rows_ || rows <= *most_rows_) {
      try {
        models::State next = state_;
        const at::Tensor sums = output_sums(batch.run(model_, runtime_.precision(), next), settings_.output);
        state_ = std::move(next);
        return sums;
      } catch (const c10::OutOfMemoryError&) {
        most_rows_ = fewer_rows(rows);
        if (!most_rows_) throw;
      }
    }
    const std::array halves = slices[0].divided(slices[0].length() / 2);
    const std::span<const Slice> all = slices.size() == 1 ? halves : slices;
    models::Tensors sums;
    for (const auto part : {all.first(all.size() / 2), all.subspan(all.size() / 2)})
      sums.push_back(sums_of(part, Batch(part, readout_for(settings_), model_.device())));
    return slices.size() == 1 ? sums[0] + sums[1] : at::cat(sums);
  }

  const models::Model& model_;
  const Runtime& runtime_;
  const EngineSettings& settings_;
  models::State state_;
  std::optional<int64_t> most_rows_;
};

void add_to_results(Work& work, Readout readout) {
  if (work.copied) work.copied->synchronize();
  for (size_t i = 0; i < work.plan.slices.size(); ++i) {
    const Slice& slice = work.plan.slices[i];
    Result::Sums& sums = work.plan.owners[i]->strands[slice.strand == io::Strand::forward ? 0 : 1];
    const auto width = static_cast<size_t>(work.sums.size(1));
    const float* values = work.sums.const_data_ptr<float>() + i * width;
    sums.values.resize(width);
    for (size_t j = 0; j < width; ++j) {
      if (!std::isfinite(values[j])) throw Error("the model gave NaN or infinity; its weights are unusable");
      sums.values[j] += values[j];
    }
    sums.positions += slice.marked(readout);
    if (readout == Readout::next_base && !slice.resumes && slice.part(0, 1).known_bases() == 1) {
      sums.values[0] -= std::log(kBases);
      ++sums.positions;
    }
  }
}

}  // namespace

void run_engine(const models::Model& model, const Runtime& runtime, const EngineSettings& settings, QuerySource source,
                const ResultSink& sink) {
  const Readout readout = readout_for(settings);
  BatchPlanner planner(std::move(source),
                       {.readout = readout,
                        .both_strands = settings.both_strands,
                        .context = settings.context,
                        // A classifier hears every piece; an embedding of the last position needs only its own.
                        .last_piece_only = readout == Readout::last && settings.output == Output::hidden,
                        .batch_rows = choose_batch_rows(model, runtime, settings.batch_tokens)});
  ModelStage model_stage(model, runtime, settings);

  const auto read = [&](tbb::flow_control& flow) {
    auto plan = planner.next();
    if (plan) return std::make_shared<Work>(std::move(*plan));
    flow.stop();
    return WorkPointer();
  };
  const auto tokenise = [&](WorkPointer work) {
    const c10::DeviceGuard guard(model.device());
    work->shares = share_out(work->plan.slices, readout, model.device());
    return work;
  };
  // Each thread that multiplies on a GPU takes memory there for cuBLAS, where no smaller batch can free it.
  const bool on_one_thread = model.device().is_cuda();
  HomeThread home;
  const auto compute = [&](WorkPointer work) {
    const auto start = [&] { model_stage.start(*work); };
    on_one_thread ? home.call(start) : start();
    return work;
  };
  const auto deliver = [&](const WorkPointer& work) {
    add_to_results(*work, readout);
    sink(work->plan.finished);
  };
  using tbb::filter_mode;
  const auto run_stages = [&] {
    tbb::parallel_pipeline(kBatchesInFlight,
                           tbb::make_filter<void, WorkPointer>(filter_mode::serial_in_order, read) &
                               tbb::make_filter<WorkPointer, WorkPointer>(filter_mode::parallel, tokenise) &
                               tbb::make_filter<WorkPointer, WorkPointer>(filter_mode::serial_in_order, compute) &
                               tbb::make_filter<WorkPointer, void>(filter_mode::serial_in_order, deliver));
  };
  on_one_thread ? home.serve(run_stages) : run_stages();
}

}  // namespace dnamamba::pipelines
