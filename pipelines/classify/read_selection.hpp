#pragma once

#include <vector>

#include "io/sequence/taxonomy.hpp"
#include "pipelines/classify/options.hpp"

namespace dnamamba::pipelines {

// Which calls --keep, --drop and --ambiguous let through.
class ReadSelection {
 public:
  // Throws if the model lacks one of the taxa.
  ReadSelection(const ClassifyOptions& options, const io::Taxonomy& taxonomy);

  [[nodiscard]] bool filters() const { return !places_.empty(); }
  // Called above one of the taxa, so it may or may not belong to it.
  [[nodiscard]] bool is_ambiguous(size_t call) const { return filters() && places_[call] == Place::above; }
  [[nodiscard]] bool keeps(size_t call) const;

 private:
  enum class Place : uint8_t { outside, above, inside };

  std::vector<Place> places_;
  bool keeps_inside_, keeps_ambiguous_;
};

}  // namespace dnamamba::pipelines
