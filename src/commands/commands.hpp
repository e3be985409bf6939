#pragma once

#include "src/cli/command.hpp"

namespace dnamamba::cli {

Command pretrain_command();
Command finetune_command();
Command classify_command();
Command embed_command();
Command score_command();
Command evaluate_command();
Command generate_command();
Command bench_command();
Command info_command();
Command pipeline_command();
Command experiment_command();
Command merge_command();
Command manual_command();
std::vector<Command> all_commands();

}  // namespace dnamamba::cli
