#include "pipelines/classify/read_selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {
namespace {

size_t find_taxon(const io::Taxonomy& taxonomy, const std::string& text) {
  constexpr size_t kMostListed = 20;
  if (text == io::kUnclassified) return io::Taxonomy::kRoot;
  if (const auto taxon = taxonomy.find(text)) return *taxon;
  std::string names;
  for (size_t taxon = 1; taxon < std::min(taxonomy.size(), kMostListed + 1); ++taxon)
    names += taxonomy[taxon].name + ", ";
  throw UsageError(fmt::format("the model has no taxon '{}'; give a taxid or one of {}{}", text, names,
                               taxonomy.size() > kMostListed + 1 ? "..." : io::kUnclassified));
}

std::string grafting_command(const std::string& model, const io::Taxon& host) {
  constexpr int64_t kHumanTaxid = 9606;
  std::string name(io::common_name(host.taxid));
  if (name.empty()) name = host.taxid != 0 ? std::to_string(host.taxid) : "'" + host.name + "'";
  return fmt::format("dnamamba finetune -m {} --class {}={} -o with-host", model, name,
                     host.taxid == kHumanTaxid ? "hg38.fa" : "GENOME.fa");
}

}  // namespace

ReadSelection::ReadSelection(const ClassifyOptions& options, const models::Card& card)
    : taxonomy_(card.taxonomy()),
      keeps_inside_(!options.keep.empty()),
      keeps_ambiguous_(options.keep_ambiguous.value_or(false)),
      confidence_(std::max(0.5, options.confidence.value_or(default_threshold(card)))) {
  if (!options.filters()) return;
  std::vector<size_t> named;
  for (const std::string& text : keeps_inside_ ? options.keep : options.drop)
    named.push_back(find_taxon(taxonomy_, text));
  // `unclassified` is the root without its descendants.
  names_unclassified_ = std::erase(named, io::Taxonomy::kRoot) > 0;
  for (size_t& taxon : named) {
    if (!card.index) break;
    if (!keeps_inside_) taxon = stand_in_for(taxon, options, *card.index);
    const size_t place = card.index->place_of_group(taxon, taxonomy_);
    const size_t group = place == 0 ? io::Taxonomy::kRoot : card.index->modelled[place - 1];
    groups_.push_back(group);
    const auto is_held = [&](size_t sampled) { return taxonomy_.contains(taxon, sampled); };
    if (place > 0 && std::ranges::any_of(card.index->sampled, is_held)) sampled_groups_.push_back(group);
  }
  is_named_.resize(taxonomy_.size());
  is_within_.resize(taxonomy_.size());
  for (size_t taxon = 1; taxon < taxonomy_.size(); ++taxon)
    is_within_[taxon] = std::ranges::any_of(named, [&](size_t clade) { return taxonomy_.contains(clade, taxon); });
  for (const size_t taxon : named) is_named_[taxon] = !is_within_[taxonomy_.parent(taxon)];
  names_every_class_ =
      !taxonomy_.is_open() &&
      std::all_of(is_within_.begin() + 1, is_within_.begin() + 1 + std::ssize(card.classes), std::identity());
}

// Most reads of a sampled class have no hit, and are known only by their group's composition.
size_t ReadSelection::stand_in_for(size_t host, const ClassifyOptions& options, const models::IndexCard& index) {
  const auto sampled =
      std::ranges::find_if(index.sampled, [&](size_t taxon) { return taxonomy_.contains(host, taxon); });
  if (sampled == index.sampled.end()) return host;
  if (!options.approximate) {
    throw UsageError(
        fmt::format("{} holds only a sample of the genome of {}, so --drop would leave some of its reads in. Add the "
                    "whole genome with `{}`, and classify with `-m with-host`; or give --approximate to go on",
                    options.inference.model, taxonomy_[*sampled].name,
                    grafting_command(options.inference.model, taxonomy_[*sampled])));
  }
  const size_t place = index.place_of_group(host, taxonomy_);
  if (place == 0 || index.rates.empty()) {
    caveats_.push_back(fmt::format(
        "expect the reads of {} to stay in, but for those of the sample that the model holds", taxonomy_[host].name));
    return host;
  }
  const size_t group = index.modelled[place - 1];
  const auto& [whole, prior, leak, loss] = index.rates[place];
  caveats_.push_back(fmt::format(
      "dropping what looks like {}: at the default confidence, expect about {:.1f}% of its short reads and {:.1f}% of "
      "its long ones to stay in, and {:.1f}% and {:.1f}% of those of other domains to be lost; most short stretches "
      "of it within other reads stay in",
      taxonomy_[group].name, 100 * leak[0], 100 * leak[1], 100 * loss[0], 100 * loss[1]));
  return group;
}

double ReadSelection::probability_of(const Call& call) const {
  double sum = 0;
  for (const models::Candidate& candidate : call.candidates)
    sum += is_named_[candidate.taxon] ? candidate.probability : 0;
  for (size_t label = 0; label < call.probabilities.size(); ++label)
    sum += is_within_[io::Taxonomy::of_class(label)] ? call.probabilities[label] : 0;
  return sum;
}

// By its hits, or by a piece that is judged alone.
bool ReadSelection::has_named_stretch(const Result& result) const {
  const auto is_stretch = [&](const io::HitCounts::Clade& clade) {
    return is_named_[clade.taxon] && clade.has_stretch();
  };
  const auto is_sure = [&](const auto& taxon) { return is_named_[taxon.first] && taxon.second >= confidence_; };
  return std::ranges::any_of(result.hits.clades, is_stretch) ||
         std::ranges::any_of(result.pieces,
                             [&](const Result::Piece& piece) { return std::ranges::any_of(piece.taxa, is_sure); });
}

bool ReadSelection::has_other_stretch(const Call& call, const io::HitCounts& hits) const {
  const auto is_of_other_domain = [&](const io::HitCounts::Clade& clade) {
    return clade.has_stretch() && !is_within_[clade.taxon] && taxonomy_.parent(clade.taxon) == io::Taxonomy::kRoot &&
           !taxonomy_.contains(clade.taxon, call.taxon);
  };
  return std::ranges::any_of(hits.clades, is_of_other_domain) ||
         std::ranges::any_of(call.foreign, [&](const ForeignSpan& span) { return !is_within_[span.taxon]; });
}

ReadSelection::Place ReadSelection::place(const Call& call, const Result& result) const {
  if (!filters() || (names_unclassified_ && call.taxon == io::Taxonomy::kRoot)) return Place::inside;
  if (!keeps_inside_ && has_named_stretch(result)) return Place::inside;
  if (!call.is_evidence) return Place::ambiguous;
  const double probability = probability_of(call);
  if (is_within_[call.taxon] || (probability >= confidence_ && !names_every_class_)) {
    return keeps_inside_ && has_other_stretch(call, result.hits) ? Place::ambiguous : Place::inside;
  }
  return probability > 1 - confidence_ || may_have_missed(call, result.hits) ? Place::ambiguous : Place::outside;
}

// Most reads of a sampled genome have no hit, and one wrong base can cost a very short read all of its own. They then
// have only their composition to go by.
bool ReadSelection::may_have_missed(const Call& call, const io::HitCounts& hits) const {
  constexpr int64_t kEnoughKmers = 6;
  const auto looks_like = [&](const std::vector<size_t>& groups, double least) {
    return std::ranges::any_of(call.candidates, [&](const models::Candidate& each) {
      return std::ranges::count(groups, each.taxon) > 0 && each.probability > least;
    });
  };
  return looks_like(sampled_groups_, 1 - confidence_) ||
         (hits.clades.empty() && hits.kmers_at(1) < kEnoughKmers && looks_like(groups_, (1 - confidence_) / 2));
}

bool ReadSelection::keeps(Place place) const {
  if (!filters()) return true;
  return place == Place::ambiguous ? keeps_ambiguous_ : (place == Place::inside) == keeps_inside_;
}

}  // namespace dnamamba::pipelines
