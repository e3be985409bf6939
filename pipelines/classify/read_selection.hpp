#pragma once

#include <vector>

#include "pipelines/api/classifier.hpp"
#include "pipelines/classify/options.hpp"

namespace dnamamba::pipelines {

// Which reads --keep, --drop and --ambiguous let through. docs/guides/host.md gives the rules.
class ReadSelection {
 public:
  // Of a read, against the named taxa.
  enum class Place : uint8_t { outside, ambiguous, inside };

  // Throws if the model lacks one of the taxa, or is to drop one of which it holds only a sample.
  ReadSelection(const ClassifyOptions& options, const models::Card& card);

  [[nodiscard]] bool filters() const { return !is_named_.empty(); }
  [[nodiscard]] Place place(const Call& call, const Result& result) const;
  [[nodiscard]] bool keeps(Place place) const;
  // What --approximate is expected to get wrong, a line for each taxon.
  [[nodiscard]] const std::vector<std::string>& caveats() const { return caveats_; }

 private:
  size_t stand_in_for(size_t host, const ClassifyOptions& options, const models::IndexCard& index);
  [[nodiscard]] double probability_of(const Call& call) const;
  [[nodiscard]] bool has_named_stretch(const Result& result) const;
  [[nodiscard]] bool has_other_stretch(const Call& call, const io::HitCounts& hits) const;
  [[nodiscard]] bool may_have_missed(const Call& call, const io::HitCounts& hits) const;

  io::Taxonomy taxonomy_;
  // The lowest modelled taxon that holds each named one, and those of the named ones with a sampled class.
  std::vector<size_t> groups_, sampled_groups_;
  std::vector<bool> is_named_, is_within_;  // a taxon within another that is named has only the second
  bool keeps_inside_, keeps_ambiguous_, names_unclassified_ = false, names_every_class_ = false;
  double confidence_;
  std::vector<std::string> caveats_;
};

}  // namespace dnamamba::pipelines
