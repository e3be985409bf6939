#include "pipelines/training/run_folder.hpp"

#include <fmt/format.h>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/output_file.hpp"
#include "io/formats/output_guard.hpp"
#include "models/model_folder.hpp"
#include "pipelines/datasets/trained_share.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

using models::kSplitFile;

constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kStateFile = "training.json";
constexpr const char* kOptimiserFile = "optimizer.safetensors";
constexpr const char* kBestFile = "best.safetensors";
constexpr const char* kScratchFolder = "partial";
constexpr size_t kCheckpointsKept = 2;

// Calls visit(key, member), so that writing and reading cannot drift apart.
template <class State, class Visit>
void for_each_field(State& state, const Visit& visit) {
  visit("steps", state.schedule.steps);
  visit("batch_tokens", state.schedule.batch_tokens);
  visit("length", state.schedule.length);
  visit("length_warmup", state.schedule.length_warmup);
  visit("peak_learning_rate", state.schedule.peak_learning_rate);
  visit("micro_batch_tokens", state.micro_batch_rows);
  visit("step", state.step);
  visit("tokens", state.tokens);
  visit("seconds", state.seconds);
  visit("final_metrics", state.final_metrics);
  visit("validations", state.validations);
  visit("validation_bases", state.validation_bases);
}

std::string checksum_of(const io::Json& json) { return io::Checksum().add(json.dump()).finish(); }

[[noreturn]] void fail_as_damaged(const fs::path& checkpoint, const std::string& files) {
  throw Error(fmt::format("{}: its {} was altered or damaged; delete this checkpoint to resume from the one before",
                          checkpoint.string(), files));
}

RunState::Best restore_best(const fs::path& checkpoint, const io::Json& json) {
  const io::SafetensorsFile file(checkpoint / kBestFile);
  if (json.at("md5") != file.checksum()) fail_as_damaged(checkpoint, kBestFile);
  RunState::Best best{json.at("merit"), json.at("step"), json.at("validation")};
  for (const auto& [name, array] : file.arrays()) best.weights[name] = models::load_tensor(file, name, array.shape);
  return best;
}

}  // namespace

RunFolder::RunFolder(const TrainingOptions& options, const std::vector<std::string>& inputs)
    : path_(options.output), claim_(path_) {
  std::error_code failure;
  if (fs::equivalent(path_, options.model, failure)) {
    throw Error(
        fmt::format("{}: the output would overwrite the model given with -m; choose another -o", options.output));
  }
  io::Outputs outputs;
  for (const char* name : {kSplitFile, kMetricsFile, kConfusionFile, kCalibrationFile, kValidationFile,
                           kTrainedRowsFile, kTrainedKmersFile, kRunReportFile})
    outputs.results.push_back(path_ / name);
  io::guard_outputs(outputs, inputs, options.common.force);
  const bool has_model =
      fs::exists(path_ / models::kConfigFile) || fs::exists(path_ / models::kWeightsFile) || finished();
  if (has_model && !finished() && !newest_checkpoint()) {
    throw Error(fmt::format("{}: it holds another program's model files; choose another -o", options.output));
  }
  if (!options.resume && (has_model || newest_checkpoint())) {
    throw Error(
        fmt::format("{}: it already holds a run; add --resume, choose another -o, or delete it", options.output));
  }
}

bool RunFolder::finished() const { return fs::exists(path_ / models::kCardFile); }

std::optional<fs::path> RunFolder::newest_checkpoint() const {
  const auto all = models::list_checkpoints(path_);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

RunState RunFolder::restore(const fs::path& checkpoint, AdamW& optimiser) {
  const io::Json stored = io::read_json(checkpoint / kStateFile);
  const io::Json json = stored.value("state", io::Json::object());
  const io::SafetensorsFile moments(checkpoint / kOptimiserFile);
  if (stored.value("md5", io::Json()) != checksum_of(json) || json.at("optimizer_md5") != moments.checksum()) {
    fail_as_damaged(checkpoint, fmt::format("{} or {}", kStateFile, kOptimiserFile));
  }
  optimiser.load(moments);
  RunState state;
  for_each_field(state, [&](const char* key, auto& member) { json.at(key).get_to(member); });
  if (json.contains("schedule_seconds")) state.schedule.seconds = json.at("schedule_seconds").get<double>();
  if (json.contains("best")) state.best = restore_best(checkpoint, json.at("best"));
  kept_metrics_bytes_ = json.at("metrics_bytes");
  return state;
}

void RunFolder::open_metrics(LossUnit unit) {
  const fs::path path = path_ / kMetricsFile;
  metrics_.open(path, std::ios::app);
  if (!metrics_) io::fail_with_errno(path.string(), "cannot write it");
  fs::resize_file(path, std::min<uintmax_t>(kept_metrics_bytes_, fs::file_size(path)));
  monitor_.emplace(path_, unit);
  read_metrics(path_, [&](const io::Json& line) { monitor_->add(line); });
}

void RunFolder::add_metrics(const io::Json& line) {
  if (!(metrics_ << io::json_line(line) << std::flush))
    io::fail_with_errno((path_ / kMetricsFile).string(), "cannot write it");
  monitor_->add(line);
}

void RunFolder::checkpoint(const RunState& state, const models::Model& model, const AdamW& optimiser) {
  const fs::path checkpoints = path_ / models::kCheckpointsFolder;
  const fs::path target = checkpoints / fmt::format("{}{}", models::kCheckpointPrefix, state.step);
  const fs::path scratch = checkpoints / kScratchFolder;
  if (fs::exists(target)) return;
  fs::remove_all(scratch);
  fs::create_directories(scratch);

  io::Json json{{"optimizer_md5", optimiser.save(scratch / kOptimiserFile)},
                {"metrics_bytes", fs::file_size(path_ / kMetricsFile)}};
  for_each_field(state, [&](const char* key, const auto& member) { json[key] = member; });
  if (state.schedule.seconds) json["schedule_seconds"] = *state.schedule.seconds;
  if (const auto& best = state.best) {
    json["best"] = {{"merit", best->selection_metric},
                    {"step", best->step},
                    {"validation", best->validation},
                    {"md5", models::save_tensors(scratch / kBestFile, best->weights)}};
  }
  io::write_file(scratch / kStateFile, io::json_text({{"state", json}, {"md5", checksum_of(json)}}));
  models::save_model(model, scratch, Precision::fp32);
  fs::rename(scratch, target);
  io::sync_folder(checkpoints);

  const auto all = models::list_checkpoints(path_);
  for (size_t i = 0; i + kCheckpointsKept < all.size(); ++i) {
    // Renamed first, so that no half-deleted folder passes for a checkpoint.
    fs::rename(all[i], scratch);
    fs::remove_all(scratch);
  }
}

void read_metrics(const fs::path& run_folder, const std::function<void(const io::Json&)>& take) {
  std::ifstream lines(run_folder / kMetricsFile);
  for (std::string text; std::getline(lines, text);) {
    if (const io::Json line = io::Json::parse(text, nullptr, /*allow_exceptions=*/false); line.is_object()) take(line);
  }
}

}  // namespace dnamamba::pipelines
