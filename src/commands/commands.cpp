#include "src/commands/commands.hpp"

namespace dnamamba::cli {

std::vector<Command> all_commands() {
  return {pretrain_command(), finetune_command(), classify_command(), embed_command(), score_command(),
          evaluate_command(), generate_command(), pipeline_command(), merge_command(), experiment_command(),
          bench_command(),    info_command(),     manual_command()};
}

}  // namespace dnamamba::cli
