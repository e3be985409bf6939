#include "pipelines/training/resumed_split.hpp"

#include "io/base/log.hpp"
#include "models/model_folder.hpp"
#include "pipelines/datasets/stored_split.hpp"
#include "pipelines/training/provenance.hpp"

namespace dnamamba::pipelines {

void keep_split_of_resumed_run(const TrainingOptions& options, const io::Genome& genome, io::Split& split) {
  const std::filesystem::path folder = options.output;
  if (!options.resume) return;
  if (!std::filesystem::exists(folder / models::kCardFile) && models::list_checkpoints(folder).empty()) return;
  const std::optional<models::Card> card = models::read_card(models::find_model(folder));
  if (!card || card->provenance.contains(kSplitRuleKey) ||
      card->provenance.value("split_md5", "") == split_checksum(split))
    return;
  // With other data, the run is refused for that.
  const io::Json files = card->provenance.value("data", io::Json::array());
  for (size_t file = 0; file < genome.files.size(); ++file) {
    if (file >= files.size() || files[file].value("content_md5", "") != genome.content_checksum(file)) return;
  }
  const auto stored = [&](io::Part part) {
    return has_part(*card, part) ? stored_part(options.output, *card, genome, part) : io::Intervals();
  };
  split = {stored(io::Part::train), stored(io::Part::valid), stored(io::Part::test)};
  io::note("keeping the split that the run began with; a new run would choose its held-out part more carefully");
}

}  // namespace dnamamba::pipelines
