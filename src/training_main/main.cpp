// `dnamamba-train`, which has every command and every kind of block.
#include <malloc.h>

#include "experiments/baselines/baselines.hpp"
#include "experiments/experiment.hpp"
#include "models/autograd/libtorch.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/bench/bench.hpp"
#include "pipelines/chain/pipeline.hpp"
#include "pipelines/training/jobs/jobs.hpp"
#include "src/commands/commands.hpp"
#include "src/program.hpp"

int main(int argc, char** argv) {
  using namespace dnamamba;
  // Otherwise glibc returns each freed array to the system, and the next one faults its pages in anew.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
  models::give_threads_to_tbb();
  models::baselines::register_all();
  pipelines::Session::take_memory_from(models::make_torch_arena);
  const cli::TrainingJobs jobs{pipelines::pretrain, pipelines::finetune, pipelines::run_pipeline,
                               experiments::run_experiment, pipelines::bench};
  return cli::run_program([&] {
    int code = 0;
    models::with_our_exceptions([&] { code = cli::run_command_line(argc, argv, cli::all_commands(jobs)); });
    return code;
  });
}
