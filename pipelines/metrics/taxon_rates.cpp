#include "pipelines/metrics/taxon_rates.hpp"

#include <algorithm>
#include <cmath>

#include "pipelines/core/options.hpp"
#include "pipelines/metrics/share.hpp"

namespace dnamamba::pipelines {
namespace {

double to_five_places(double share) { return std::round(share * 1e5) / 1e5; }

}  // namespace

TaxonRates::TaxonRates(const io::Taxonomy& taxonomy, models::IndexCard& card)
    : taxonomy_(taxonomy), card_(card), leaks_(card.modelled.size()), losses_(card.modelled.size()) {}

void TaxonRates::add(const TaxonRead& read, const models::Candidates& candidates) {
  const auto truth = static_cast<size_t>(read.sample.label);
  if (truth == io::Taxonomy::kRoot) return;
  const size_t length = read.sample.view.length() >= models::kShortestLongRead ? 1 : 0;
  for (size_t i = 0; i < card_.modelled.size(); ++i) {
    const size_t group = card_.modelled[i];
    const auto found = std::ranges::find(candidates, group, &models::Candidate::taxon);
    const bool goes = found != candidates.end() && found->probability > 1 - kDefaultConfidence;
    if (read.kind == ReadKind::unsampled && taxonomy_.contains(group, truth)) {
      ++leaks_[i][length].among;
      leaks_[i][length].count += goes ? 0 : 1;
    } else if (taxonomy_.common_ancestor(group, truth) == io::Taxonomy::kRoot) {
      ++losses_[i][length].among;
      losses_[i][length].count += goes ? 1 : 0;
    }
  }
}

void TaxonRates::write_to_card(const std::vector<double>& label_shares) {
  card_.rates.assign(card_.modelled.size() + 1, {});
  double of_whole_classes = 0, whole_classes = 0;
  for (size_t label = 0; label < label_shares.size(); ++label) {
    models::IndexCard::Rates& rates = card_.rates[card_.place_of_group(label, taxonomy_)];
    if (taxonomy_.is_class(label) && std::ranges::count(card_.sampled, label) == 0) {
      of_whole_classes += label_shares[label];
      ++whole_classes;
      rates.whole += label_shares[label];
    } else {
      rates.prior += label_shares[label];
    }
  }
  card_.class_prior = to_five_places(of_whole_classes / std::max(1.0, whole_classes));
  // Where nothing was measured, the worst is assumed.
  const auto share = [](const Share& each) {
    return each.among == 0 ? 1 : to_five_places(share_of(each.count, each.among));
  };
  for (size_t i = 0; i < card_.modelled.size(); ++i) {
    std::ranges::transform(leaks_[i], card_.rates[i + 1].leak.begin(), share);
    std::ranges::transform(losses_[i], card_.rates[i + 1].loss.begin(), share);
  }
  for (models::IndexCard::Rates& rates : card_.rates) {
    rates.whole = to_five_places(rates.whole);
    rates.prior = to_five_places(rates.prior);
  }
}

}  // namespace dnamamba::pipelines
