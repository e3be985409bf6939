#pragma once

#include "experiments/options/experiment_options.hpp"
#include "pipelines/options/bench_options.hpp"
#include "pipelines/options/pipeline_options.hpp"

namespace dnamamba::cli {

// The jobs that only dnamamba-train has. `dnamamba` leaves them null, and hands their commands over.
struct TrainingJobs {
  pipelines::Outcome (*pretrain)(const pipelines::PretrainOptions&) = nullptr;
  pipelines::Outcome (*finetune)(const pipelines::FinetuneOptions&) = nullptr;
  pipelines::Outcome (*pipeline)(const pipelines::PipelineOptions&) = nullptr;
  pipelines::Outcome (*experiment)(const experiments::ExperimentOptions&) = nullptr;
  void (*bench)(const pipelines::BenchOptions&) = nullptr;
};

}  // namespace dnamamba::cli
