// The parts of a card's provenance that decide what commands do. The rest of it is only for people to read.
#pragma once

#include <array>
#include <optional>

#include "io/formats/bed.hpp"
#include "models/format/card.hpp"
#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

// The version of the rules that choose held-out rows and regions.
inline constexpr const char* kSplitRuleKey = "split_rule";
inline constexpr int kSplitRule = 2;
// What `pretrain` chose by itself, by the name of the option.
inline constexpr const char* kChosenKey = "chosen";
// Where the provenance says `false` of a model that was at chance.
inline constexpr const char* kBeatsChanceKey = "beats_chance";

struct TrainingRecord {
  struct File {
    std::string name, checksum;  // without its folder; of its content
    std::optional<std::string> class_name;
    std::array<int64_t, io::kPartNames.size()> bases{};

    [[nodiscard]] int64_t bases_in(io::Part part) const { return bases[static_cast<size_t>(part)]; }
  };

  std::vector<File> files;
  std::string split_checksum;
  int split_rule = 1;
  double max_n = kDefaultMaxN;
  std::vector<std::string> label_columns;
  std::string device;

  // What a card does not say keeps its default.
  explicit TrainingRecord(const io::Json& provenance);

  // Null if the run read no file with that content.
  [[nodiscard]] const File* find(const std::string& checksum) const;
  [[nodiscard]] bool has_part(io::Part part) const;
};

// The length that further training inherits: none that `pretrain` chose, which may be a thousand times what it needs.
std::optional<int64_t> inherited_length(const models::Card& card);

// False only where held-out data showed the model to be no better than chance.
bool beats_chance(const models::Card& card);

}  // namespace dnamamba::pipelines
