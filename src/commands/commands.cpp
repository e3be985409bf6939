#include "src/commands/commands.hpp"

namespace dnamamba::cli {

std::vector<Command> all_commands(const TrainingJobs& jobs) {
  return {classify_command(), annotate_command(),     score_command(),         embed_command(),
          explain_command(),  generate_command(),     finetune_command(jobs),  pretrain_command(jobs),
          evaluate_command(), pipeline_command(jobs), merge_command(),         info_command(),
          manual_command(),   bench_command(jobs),    experiment_command(jobs)};
}

}  // namespace dnamamba::cli
