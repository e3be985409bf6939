#include "pipelines/training/provenance.hpp"

#include <fmt/format.h>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "models/model_folder.hpp"
#include "pipelines/core/settings_difference.hpp"
#include "pipelines/core/training_record.hpp"

namespace dnamamba::pipelines {
namespace {

template <class T>
io::Json given(const std::optional<T>& option) {
  return option ? io::Json(*option) : io::Json("default");
}

io::Json describe_files(const TrainingJob& job, const io::Genome& genome, const io::Split& split) {
  io::Json files = io::Json::array();
  std::map<std::string, size_t> by_content;
  for (size_t file = 0; file < genome.files.size(); ++file) {
    const auto [same, is_new] = by_content.emplace(genome.content_checksum(file), file);
    if (!is_new)
      throw Error(fmt::format("{} and {} hold the same sequences; give each genome once", genome.files[same->second],
                              genome.files[file]));
    io::Json entry{{"file", io::plain_name(genome.files[file])}};
    if (!job.file_classes.empty()) entry["class"] = job.file_classes[file];
    entry.update({{"content_md5", same->first}, {"train_bases", 0}, {"valid_bases", 0}, {"test_bases", 0}});
    files.push_back(entry);
  }
  for (const auto& [key, part] :
       {std::pair{"train_bases", &split.train}, {"valid_bases", &split.valid}, {"test_bases", &split.test}}) {
    for (const io::Interval& interval : *part) {
      files[genome.contigs[interval.contig].file][key].get_ref<int64_t&>() += genome.known_bases(interval);
    }
  }
  return files;
}

// Keyed by what to call a difference.
io::Json identity(const io::Json& provenance) {
  io::Json data = provenance.value("data", io::Json::array());
  for (io::Json& entry : data) entry = {entry.value("class", ""), entry.value("content_md5", "")};
  io::Json result{{"command", provenance.value("command", "")},
                  {"sequences or classes", data},
                  {"split", provenance.value("split_md5", "")},
                  {"starting model", provenance.value(io::Json::json_pointer("/parent/md5"), "")}};
  if (const io::Json::json_pointer index("/parent/index_md5"); provenance.contains(index))
    result["starting index"] = provenance.at(index);
  const io::Json settings = provenance.value("settings", io::Json::object());
  for (const auto& [option, value] : settings.items()) result["--" + option] = value;
  return result;
}

}  // namespace

std::string split_checksum(const io::Split& split) {
  io::Checksum checksum;
  for (const auto* part : {&split.train, &split.valid, &split.test}) checksum.add_values<io::Interval>(*part).add("\n");
  return checksum.finish();
}

io::Json describe_parent(const std::string& name, const models::Card& card) {
  io::Json parent{{"name", io::plain_name(name)}, {"md5", card.checksums.at(models::kWeightsFile)}};
  // A graft has the weights of the model below it.
  if (card.index) parent["index_md5"] = card.index->spot_checksum;
  parent["provenance"] = card.provenance;
  return parent;
}

io::Json describe_training(const TrainingOptions& options, const TrainingJob& job, const io::Genome& genome,
                           const io::Split& split, const models::Config& config, const io::Json& parent) {
  io::Json settings{{"mixer", models::mixer_of(config).option_name},
                    {"layers", config.layers},
                    {"width", config.width},
                    {"seed", options.common.seed},
                    {"length", given(options.length)},
                    {"length-warmup", options.length_warmup},
                    {"tokens", given(options.tokens)},
                    {"epochs", given(options.epochs)},
                    {"batch-tokens", given(options.batch_tokens)},
                    {"lr", given(options.learning_rate)},
                    {"max-time", given(options.max_time)}};
  // Only where given, so that runs made without these options keep their description.
  const ShapeOptions& shape = options.shape;
  if (shape.mimo_rank) settings["mimo-rank"] = *shape.mimo_rank;
  if (shape.negative_eigenvalues) settings["negative-eigenvalues"] = true;
  if (shape.mlp) settings["mlp"] = *shape.mlp;
  if (shape.attention_every) settings["attention-every"] = *shape.attention_every;
  if (shape.states) settings["states"] = *shape.states;
  settings.update(shape.edit_options);
  if (config.bidirectional) settings["objective"] = "masked";
  if (config.equivariant) settings["equivariant"] = true;
  if (config.alternating) settings["alternating"] = true;
  if (options.freeze) settings["freeze"] = true;
  if (options.patience) settings["patience"] = *options.patience;
  settings.update(job.settings);
  io::Json provenance{{"command", job.command}, {"dnamamba_version", DNAMAMBA_VERSION}};
  if (!options.description.empty()) provenance["description"] = options.description;
  provenance.update({{"data", describe_files(job, genome, split)},
                     {"split_md5", split_checksum(split)},
                     {kSplitRuleKey, kSplitRule},
                     {"settings", settings}});
  if (!parent.is_null()) provenance["parent"] = parent;
  return provenance;
}

std::string training_difference(const io::Json& first, const io::Json& second) {
  return settings_difference(identity(first), identity(second));
}

void check_same_training(const io::Json& stored, const io::Json& wanted, const std::string& folder) {
  const std::string difference = training_difference(stored, wanted);
  if (difference.empty()) return;
  throw Error(
      fmt::format("{}: cannot resume, because that run was started with {}; repeat its command, or choose another -o",
                  folder, difference));
}

bool trained_on_tests(const io::Json& earlier, const io::Json& later) {
  const TrainingRecord before(earlier);
  return std::ranges::any_of(TrainingRecord(later).files, [&](const TrainingRecord::File& now) {
    const TrainingRecord::File* then = before.find(now.checksum);
    return then != nullptr && then->bases_in(io::Part::train) > 0 &&
           now.bases_in(io::Part::test) > then->bases_in(io::Part::test);
  });
}

std::string describe_hardware(const Runtime& runtime, const Ranks& ranks) {
  return runtime.describe() + (ranks.count() > 1 ? fmt::format(", {} ranks", ranks.count()) : "");
}

}  // namespace dnamamba::pipelines
