#pragma once

#include "src/cli/command.hpp"
#include "src/commands/training_jobs.hpp"

namespace dnamamba::cli {

Command pretrain_command(const TrainingJobs& jobs);
Command finetune_command(const TrainingJobs& jobs);
Command classify_command();
Command embed_command();
Command score_command();
Command annotate_command();
Command explain_command();
Command evaluate_command();
Command generate_command();
Command bench_command(const TrainingJobs& jobs);
Command info_command();
Command pipeline_command(const TrainingJobs& jobs);
Command experiment_command(const TrainingJobs& jobs);
Command merge_command();
Command manual_command();
std::vector<Command> all_commands(const TrainingJobs& jobs);

}  // namespace dnamamba::cli
