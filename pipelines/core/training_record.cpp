#include "pipelines/core/training_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {

TrainingRecord::TrainingRecord(const io::Json& provenance) try {
  using Pointer = io::Json::json_pointer;
  for (const io::Json& entry : provenance.value("data", io::Json::array())) {
    File& file = files.emplace_back(File{entry.value("file", ""), entry.value("content_md5", "")});
    if (entry.contains("class")) file.class_name = entry.at("class").get<std::string>();
    for (size_t part = 0; part < file.bases.size(); ++part)
      file.bases[part] = entry.value(fmt::format("{}_bases", io::kPartNames[part]), int64_t{0});
  }
  split_checksum = provenance.value("split_md5", "");
  split_rule = provenance.value(kSplitRuleKey, split_rule);
  max_n = provenance.value(Pointer("/settings/max-n"), max_n);
  label_columns = provenance.value(Pointer("/settings/label-column"), label_columns);
  device = provenance.value(Pointer("/trained/device"), "");
} catch (const io::Json::exception& failure) {
  throw Error(fmt::format("the provenance in the model's card is damaged ({}); copy the model again", failure.what()));
}

const TrainingRecord::File* TrainingRecord::find(const std::string& checksum) const {
  const auto same = std::ranges::find(files, checksum, &File::checksum);
  return same == files.end() ? nullptr : &*same;
}

bool TrainingRecord::has_part(io::Part part) const {
  return std::ranges::any_of(files, [&](const File& file) { return file.bases_in(part) > 0; });
}

std::optional<int64_t> inherited_length(const models::Card& card) {
  const bool was_chosen = card.provenance.contains(io::Json::json_pointer() / kChosenKey / "length");
  return was_chosen ? std::nullopt : card.context;
}

bool beats_chance(const models::Card& card) { return card.provenance.value(kBeatsChanceKey, io::Json()) != false; }

}  // namespace dnamamba::pipelines
