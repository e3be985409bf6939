#include "experiments/experiment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "experiments/studies.hpp"
#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/output_guard.hpp"
#include "pipelines/core/settings_difference.hpp"
#include "pipelines/training/distributed/placement.hpp"

namespace dnamamba::experiments {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFindingsFile = "findings.json";

enum class Needs : uint8_t { nothing, genomes, classes, bytes };

struct StudyEntry {
  Needs needs;
  Study (*make)(const ExperimentOptions&);
  int recipe = 1;  // raised whenever its trials come to train something else under the same names
};

// In the order of kStudyNames.
constexpr std::array<StudyEntry, kStudyNames.size()> kStudies{{{Needs::nothing, selective_copy_study},
                                                               {Needs::nothing, induction_study},
                                                               {Needs::nothing, state_tracking_study},
                                                               {Needs::genomes, model_size_study},
                                                               {Needs::genomes, context_study, /*recipe=*/2},
                                                               {Needs::genomes, copying_study},
                                                               {Needs::genomes, selection_study},
                                                               {Needs::genomes, state_size_study},
                                                               {Needs::genomes, convolution_study},
                                                               {Needs::classes, species_study, /*recipe=*/2},
                                                               {Needs::bytes, bytes_study},
                                                               {Needs::nothing, speed_study},
                                                               {Needs::nothing, generation_study}}};

const StudyEntry& choose_study(const ExperimentOptions& options) {
  const auto* name = std::ranges::find(kStudyNames, options.study);
  if (name == kStudyNames.end())
    throw UsageError(fmt::format("'{}' is not one of the studies: {}", options.study, fmt::join(kStudyNames, ", ")));
  const StudyEntry& entry = kStudies[name - kStudyNames.begin()];
  const io::SplitOptions& split = options.split;
  const bool splits = split.names_validation() || !split.test_contigs.empty() || !split.exclude_contigs.empty() ||
                      !split.regions.empty() || split.keep_alt_contigs;
  const size_t files = options.inputs.size(), classes = options.classes.size();
  const std::array<std::pair<bool, const char*>, 4> rules{
      {{files == 0 && classes == 0 && !splits, "no data"},
       {files > 0 && classes == 0, "one or more genomes"},
       {files == 0 && classes > 1, "--class NAME=FILE for each species"},
       {files == 1 && classes == 0 && !splits, "one file of bytes"}}};
  const auto [holds, data] = rules[static_cast<size_t>(entry.needs)];
  if (!holds) throw UsageError(fmt::format("the study {} takes {}", *name, data));
  return entry;
}

// Findings of other data, settings or recipes must not come into one table.
io::Json describe_settings(const ExperimentOptions& options, int recipe) {
  const io::SplitOptions& split = options.split;
  std::vector<std::string> files = options.inputs;
  io::Json data{split.valid_contigs, split.test_contigs, split.exclude_contigs, split.keep_alt_contigs};
  for (const auto& [name, path] : options.classes) {
    files.push_back(path);
    data.push_back(name);
  }
  files.insert(files.end(), {split.holdout, split.regions});
  io::check_rereadable_inputs(files, "a study");
  for (const std::string& path : files) data.push_back(path.empty() ? "" : io::checksum_of_file(path));
  return {{"study", options.study},
          {"recipe", recipe},
          {"data", io::Checksum().add(io::json_line(data)).finish()},
          {"--quick", options.quick},
          {"--budget", options.budget},
          {"--lr", options.learning_rate ? io::Json(*options.learning_rate) : io::Json()},
          {"--seed", options.common.seed}};
}

void settle_settings(const fs::path& folder, const io::Json& settings) {
  const fs::path path = folder / "study.json";
  if (!fs::exists(path)) return io::write_file(path, io::json_text(settings));
  io::Json stored = io::read_json(path);
  stored.emplace("recipe", 1);  // folders of version 0.1 name none
  if (const std::string difference = pipelines::settings_difference(stored, settings); !difference.empty())
    throw Error(fmt::format("{}: that study was started with {}; choose another -o", folder.string(), difference));
}

std::vector<Trial> choose_trials(const std::vector<Trial>& trials, const std::vector<std::string>& globs) {
  const auto matches = [](const std::string& glob, const Trial& trial) {
    return fnmatch(glob.c_str(), trial.name.c_str(), 0) == 0;
  };
  std::vector<Trial> chosen;
  std::vector<std::string> names;
  for (const Trial& trial : trials) {
    names.push_back(trial.name);
    if (globs.empty() || std::ranges::any_of(globs, [&](const auto& glob) { return matches(glob, trial); }))
      chosen.push_back(trial);
  }
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(trials, [&](const Trial& trial) { return matches(glob, trial); }))
      throw UsageError(fmt::format("--only: '{}' matches none of {}", glob, fmt::join(names, ", ")));
  }
  return chosen;
}

void run_trial(const Trial& trial, const ExperimentOptions& options, const fs::path& folder, double seconds_spent) {
  if (fs::exists(folder / kFindingsFile)) return;
  io::note("== " + trial.name);
  pipelines::TrainingOptions training{
      .common = options.common, .output = folder, .split = options.split, .resume = true};
  if (options.stop_after) training.stop_after = *options.stop_after - seconds_spent;
  const Findings findings = trial.run(training);
  io::make_output_folder(folder);
  io::write_file(folder / kFindingsFile, io::json_text({{"rows", findings.rows}, {"points", findings.points}}));
}

// From all trials that are done, whichever command ran them.
void write_results(Study study, const fs::path& folder, const std::string& name) {
  io::Json rows = io::Json::array();
  size_t done = 0;
  for (const Trial& trial : study.trials) {
    if (!fs::exists(folder / trial.name / kFindingsFile)) continue;
    const io::Json findings = io::read_json(folder / trial.name / kFindingsFile);
    ++done;
    for (const io::Json& row : findings.at("rows")) rows.push_back(row);
    for (const io::Json& point : findings.at("points")) {
      if (point.at(2).is_number()) study.plot.add(point.at(0), point.at(1), point.at(2));
    }
  }
  if (rows.empty()) return;
  const std::string table = io::json_rows_as_tsv(rows, 5);
  io::write_file(folder / (name + ".tsv"), table);
  io::write_file(folder / (name + ".svg"), study.plot.svg());
  io::note(fmt::format("{}\nwrote {}.tsv and .svg, from {} of {} trials", io::align_columns(table),
                       (folder / name).string(), done, study.trials.size()));
}

}  // namespace

pipelines::Outcome run_experiment(const ExperimentOptions& options) {
  const io::Stopwatch watch;
  if (pipelines::Placement::from_environment())
    throw UsageError("a study runs as one process; set WORLD_SIZE=1, and share its trials out with --only");
  const StudyEntry& entry = choose_study(options);
  const Study study = entry.make(options);
  const std::vector<Trial> trials = choose_trials(study.trials, options.only);
  const io::Json settings = describe_settings(options, entry.recipe);
  const fs::path folder = options.output.empty() ? options.study : options.output;
  io::guard_outputs({.results = {folder / (options.study + ".tsv"), folder / (options.study + ".svg")}}, options.inputs,
                    options.common.force);
  io::make_output_folder(folder);
  settle_settings(folder, settings);
  pipelines::Outcome outcome;
  try {
    for (const Trial& trial : trials) run_trial(trial, options, folder / trial.name, watch.seconds());
  } catch (const Interruption& interruption) {
    outcome = interruption.outcome;
  }
  write_results(study, folder, options.study);
  return outcome;
}

}  // namespace dnamamba::experiments
