#include "pipelines/training/resumed_run.hpp"

#include "io/base/log.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/datasets/stored_card.hpp"
#include "pipelines/datasets/stored_split.hpp"
#include "pipelines/training/provenance.hpp"

namespace dnamamba::pipelines {

std::optional<models::Card> resumed_card(const TrainingOptions& options) {
  return options.resume ? card_in_folder(options.output) : std::nullopt;
}

std::string default_base_model(const std::optional<models::Card>& resumed) {
  const std::string parent = resumed ? resumed->provenance.value(io::Json::json_pointer("/parent/name"), "") : "";
  return parent.starts_with("@base-") ? parent : kDefaultBaseModel;
}

void keep_split_of_resumed_run(const std::string& folder, const models::Card& resumed, const io::Genome& genome,
                               io::Split& split) {
  const TrainingRecord record(resumed.provenance);
  if (record.split_rule == kSplitRule || record.split_checksum == split_checksum(split)) return;
  // A run with other data is refused later, with a message that says so.
  for (size_t file = 0; file < genome.files.size(); ++file) {
    if (file >= record.files.size() || record.files[file].checksum != genome.content_checksum(file)) return;
  }
  const auto stored = [&](io::Part part) {
    return record.has_part(part) ? stored_part(folder, resumed, genome, part) : io::Intervals();
  };
  split = {stored(io::Part::train), stored(io::Part::valid), stored(io::Part::test)};
  io::note("keeping the split that the run began with; a new run would choose its held-out part more carefully");
}

}  // namespace dnamamba::pipelines
