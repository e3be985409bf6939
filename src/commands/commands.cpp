#include "src/commands/commands.hpp"

namespace dnamamba::cli {

std::vector<Command> all_commands(const TrainingJobs& jobs) {
  return {pretrain_command(jobs), finetune_command(jobs), classify_command(), embed_command(),
          score_command(),        annotate_command(),     explain_command(),  evaluate_command(),
          generate_command(),     pipeline_command(jobs), merge_command(),    experiment_command(jobs),
          bench_command(jobs),    info_command(),         manual_command()};
}

}  // namespace dnamamba::cli
