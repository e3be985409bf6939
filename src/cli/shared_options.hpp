// The options that several commands have. Each list keeps a reference to its target.
#pragma once

#include "pipelines/core/training_options.hpp"
#include "src/cli/command.hpp"

namespace dnamamba::cli {

Options grouped(const std::string& group, Options options);
Options joined(std::initializer_list<Options> lists);
// Moves the inputs, and then the options of those long names, to the front and into a group of their own.
Options everyday_first(const std::vector<std::string>& names, Options options);
void reword(Options& options, const std::string& name, const std::string& help);

Options general_options(pipelines::CommonOptions& target);
Options shape_options(pipelines::ShapeOptions& target);
Options split_options(io::SplitOptions& target);
// These two include the general options.
Options training_options(pipelines::TrainingOptions& target);
Options inference_options(pipelines::InferenceOptions& target);

Options label_options(pipelines::LabelFiles& target);
Option class_option(std::vector<pipelines::ClassFile>& target);
Option label_column_option(std::vector<std::string>& target);
Option window_option(pipelines::InferenceOptions& target);
Option model_option(std::string& target);
Option output_option(std::string& target);
Option shard_option(pipelines::InferenceOptions& target);
Option stop_after_option(std::optional<double>& target);
Option force_option(bool& target);
Option quiet_option();
// Every command takes it.
Option config_option();

int exit_code(pipelines::Outcome outcome);

}  // namespace dnamamba::cli
