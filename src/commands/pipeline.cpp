#include <filesystem>
#include <memory>

#include "io/base/files.hpp"
#include "src/cli/config_file.hpp"
#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"
#include "src/commands/stage_options.hpp"

namespace dnamamba::cli {
namespace {

namespace fs = std::filesystem;

struct PipelineRequest {
  std::vector<std::string> files;
  pipelines::PipelineOptions options;
  pipelines::CommonOptions checked;
  ConfigValues general;  // from the command line, for every stage
};

template <class Target>
void read_stage(const PipelineFile& file, const std::string& name, const ConfigValues& general,
                std::optional<pipelines::Stage<Target>>& stage) {
  if (!file.has(name)) return;
  const Command command{.name = name, .options = options_for(stage.emplace().options)};
  stage->typed = general;
  stage->typed.merge(file.values(command));
  try {
    set_options(command, stage->typed);
  } catch (const UsageError& failure) {
    throw UsageError(file.name() + ": [" + name + "]: " + failure.what());
  }
}

int run_request(PipelineRequest& request, const TrainingJobs& jobs) {
  if (request.files.size() != 1) throw UsageError("give one TOML file");
  const std::string& path = request.files[0];
  pipelines::PipelineOptions& options = request.options;
  const PipelineFile file(path, {"pretrain", "finetune", "evaluate", "classify"},
                          {.name = "pipeline", .options = general_options(request.checked)});
  read_stage(file, "pretrain", request.general, options.pretrain);
  read_stage(file, "finetune", request.general, options.finetune);
  read_stage(file, "evaluate", request.general, options.evaluate);
  read_stage(file, "classify", request.general, options.classify);

  if (options.output == "-") throw UsageError("-o: a pipeline writes a folder; give it a name");
  options.output = fs::weakly_canonical(fs::absolute(options.output));
  options.force = request.checked.force;
  options.title = io::plain_name(file.name());
  // The file's paths start from its own folder.
  if (fs::is_regular_file(path) && !path.starts_with("/dev/")) fs::current_path(fs::absolute(path).parent_path());
  return exit_code(jobs.pipeline(options));
}

}  // namespace

Command pipeline_command(const TrainingJobs& jobs) {
  const auto request = std::make_shared<PipelineRequest>();
  request->options.output = "run";
  Options general = general_options(request->checked);
  for (Option& option : general) {
    option.set = [request, check = option.set, name = long_name(option)](const std::string& value) {
      check(value);
      request->general[name] = {value};
    };
  }
  const Options own{
      {"inputs", "TOML", "Sections [pretrain], [finetune], [evaluate] and [classify], with those commands' options",
       collect(request->files), Option::Kind::inputs},
      {"-o,--output", "DIR", "The run's folder (default: run)", text(request->options.output)},
      flag("--dry-run", "Check every input, and list what would run", request->options.dry_run)};
  return {"pipeline",
          "Pretrain, fine-tune, evaluate and classify, skipping what is done",
          "  dnamamba pipeline species.toml --dry-run\n"
          "  dnamamba pipeline species.toml -o run --device cuda:1",
          joined({own, general}),
          [request, jobs] { return run_request(*request, jobs); },
          /*trains=*/true};
}

}  // namespace dnamamba::cli
