#include "pipelines/classify/abundance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/base/random.hpp"
#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr size_t kRoot = io::Taxonomy::kRoot;
constexpr size_t kMostReads = size_t{1} << 15U;
constexpr double kCertain = 0.99;
// An outcome that training hardly ever showed has a probability that is mostly noise.
constexpr double kLeastPrior = 0.003;
// A real sample is never quite like the training reads of its group, so each group is taken to give this share of reads
// that look like any of its domain's. Otherwise the odd ones would be put down to a second organism.
constexpr double kAtypical = 0.5;
// The fit adds up slight leanings, and an organism unlike any in training can lean to the wrong domain in every read.
// So a domain keeps its unknown organisms only if reads that are each sure of it hold a fair share of their bases, or
// far outweigh the reads that are sure of another.
constexpr double kSure = 0.9, kLeastSureShare = 0.15, kLeastSureOdds = 9;

// The chance that a class's read has no hit of that class. Some of a strain's sequence is in no genome, and a third of
// its k-mers may be changed or shared. A sampled class is hit mostly in its repeats.
Abundance::ByExtent misses_with(double kmers) {
  return {std::min(1.0, 0.02 + std::pow(0.35, kmers)), std::max(0.3, std::pow(0.97, kmers))};
}

size_t sure_domain(const models::Candidates& candidates, const io::Taxonomy& taxonomy) {
  const auto found = std::ranges::find_if(
      candidates, [](const models::Candidate& each) { return each.taxon != kRoot && each.probability >= kSure; });
  return found == candidates.end() ? kRoot : taxonomy.domain_of(found->taxon);
}

// At 95%.
std::array<double, 2> wilson_interval(double share, double count) {
  constexpr double kZ = 1.96;
  const double pull = kZ * kZ / count, centre = (share + pull / 2) / (1 + pull);
  const double radius = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return {std::clamp(centre - radius, 0.0, share), std::clamp(centre + radius, share, 1.0)};
}

}  // namespace

// Expectation maximisation. A read's likelihood under the mixture is Σ over its taxa t of
//
//   likelihood(t) · (share(t) + Σ miss(c) · share(c))
//
// where c is any class below t, with no group between: one whose hits the read may lack.
class Abundance::Fit {
 public:
  explicit Fit(const Abundance& source)
      : source_(source),
        taxonomy_(source.taxonomy_),
        shares_(taxonomy_.size()),
        holders_(taxonomy_.size()),
        is_sampled_(taxonomy_.size()) {
    for (const size_t taxon : source.index_.sampled) is_sampled_[taxon] = true;
    const auto is_group = [&](size_t taxon) {
      return source.groups_[taxon] && source.groups_[taxon]->taxon == taxon && !taxonomy_.is_class(taxon);
    };
    for (size_t taxon = 0; taxon < taxonomy_.size(); ++taxon) {
      for (size_t above = taxon; taxonomy_.is_class(taxon) && !is_group(above);)
        holders_[taxon].push_back(above = taxonomy_.parent(above));
      total_ += source.certain_[taxon].bases;
      if (source.certain_[taxon].bases > 0) shares_[taxon] = 1;
    }
    for (const Read& read : source.reads_) std::ranges::copy(read.likelihoods, std::back_inserter(likelihoods_));
    const Likelihood* next = likelihoods_.data();
    for (const Read& read : source.reads_) {
      reads_.push_back(
          {{next, read.likelihoods.size()}, std::max(read.bases, source.threshold_), read.miss, read.sure_domain});
      next += read.likelihoods.size();
      total_ += reads_.back().weight;
    }
    // A class that no read hits stays out.
    for (const Likelihood& each : likelihoods_) shares_[each.taxon] = 1;
  }

  Profile run() {
    constexpr int kMostRounds = 500;
    constexpr double kSettled = 1e-5;
    for (int round = 0; round < kMostRounds && improve() > kSettled;) ++round;
    const std::vector<size_t> credited = credited_taxa();
    std::vector<double> reported(shares_.size());
    for (size_t taxon = 0; taxon < shares_.size(); ++taxon) reported[credited[taxon]] += shares_[taxon];
    Profile profile = Profile::of(taxonomy_, reported, /*least=*/0.5 / static_cast<double>(source_.count_));
    add_intervals(moments(credited), profile);
    return profile;
  }

 private:
  struct WeightedRead {
    std::span<const Likelihood> likelihoods;
    double weight = 0;
    ByExtent miss;
    size_t sure_domain = kRoot;
  };

  using Moments = std::vector<std::array<double, 4>>;

  // For each taxon, the shares of the classes that it holds.
  [[nodiscard]] std::vector<ByExtent> missed_of(const std::vector<double>& shares) const {
    std::vector<ByExtent> missed(shares.size());
    for (size_t taxon = 0; taxon < shares.size(); ++taxon) {
      for (const size_t holder : holders_[taxon])
        (is_sampled_[taxon] ? missed[holder].sampled : missed[holder].whole) += shares[taxon];
    }
    return missed;
  }

  static double likelihood_of(const WeightedRead& read, const std::vector<double>& shares,
                              const std::vector<ByExtent>& missed) {
    double sum = 0;
    for (const auto& [taxon, value] : read.likelihoods)
      sum +=
          value * (shares[taxon] + read.miss.whole * missed[taxon].whole + read.miss.sampled * missed[taxon].sampled);
    return sum;
  }

  // One EM step, which scales each share by the log-likelihood's gradient. Returns how far the shares moved.
  double improve() {
    const std::vector<ByExtent> missed = missed_of(shares_);
    std::vector<double> own_gradients(shares_.size());
    std::vector<ByExtent> gradients(shares_.size());  // for the classes that a taxon holds
    for (const WeightedRead& read : reads_) {
      const double weight = read.weight / likelihood_of(read, shares_, missed);
      for (const auto& [taxon, value] : read.likelihoods) {
        own_gradients[taxon] += weight * value;
        gradients[taxon].whole += weight * value * read.miss.whole;
        gradients[taxon].sampled += weight * value * read.miss.sampled;
      }
    }
    double moved = 0;
    for (size_t taxon = 0; taxon < shares_.size(); ++taxon) {
      double gradient = own_gradients[taxon];
      for (const size_t holder : holders_[taxon])
        gradient += is_sampled_[taxon] ? gradients[holder].sampled : gradients[holder].whole;
      double share = (shares_[taxon] * gradient + source_.certain_[taxon].bases) / total_;
      // Arithmetic on subnormal numbers is slow.
      if (share > 0) share = std::max(share, 1e-30);
      moved += std::abs(share - std::exchange(shares_[taxon], share));
    }
    return moved;
  }

  // The taxon that each one's share is reported under: itself, or the root if its domain is in doubt.
  [[nodiscard]] std::vector<size_t> credited_taxa() const {
    const std::vector<ByExtent> missed = missed_of(shares_);
    std::vector<double> unknown(shares_.size()), sure(shares_.size());  // bases, by domain
    for (const WeightedRead& read : reads_) {
      const double weight = read.weight / likelihood_of(read, shares_, missed);
      for (const auto& [taxon, value] : read.likelihoods) {
        if (taxonomy_.is_class(taxon)) continue;
        const double bases = weight * value * shares_[taxon];
        unknown[taxonomy_.domain_of(taxon)] += bases;
        sure[read.sure_domain] += bases;
      }
    }
    // With one more read against, so that a handful in agreement proves nothing.
    const double all_sure = std::reduce(sure.begin() + 1, sure.end(), total_ / static_cast<double>(source_.count_));
    std::vector<size_t> credited(shares_.size(), kRoot);
    for (size_t taxon = 0; taxon < shares_.size(); ++taxon) {
      const size_t domain = taxonomy_.domain_of(taxon);
      const double least = std::min(kLeastSureShare * unknown[domain], kLeastSureOdds * (all_sure - sure[domain]));
      if (taxonomy_.is_class(taxon) || sure[domain] >= least) credited[taxon] = taxon;
    }
    return credited;
  }

  // With r a read's chance of being in the clade and w its weight, the share is known as well as from
  // (Σ w·(r − share)²)² / (share·(1 − share) · Σ w²·(r − share)²) reads that are certain and of one length.
  void add_intervals(const Moments& sums, Profile& profile) const {
    double squares = 0;
    for (const Sums& each : source_.certain_) squares += each.squares;
    for (const WeightedRead& read : reads_) squares += read.weight * read.weight;
    const double most = total_ * total_ / squares;
    for (Profile::Clade& clade : profile.clades) {
      const auto [wr, wrr, wwr, wwrr] = sums[clade.taxon];
      const double share = clade.share, spread = share * (1 - share);
      const double first = wrr - 2 * share * wr + share * share * total_;
      const double second = wwrr - 2 * share * wwr + share * share * squares;
      const bool is_all = 1 - share < 0.5 / most;
      clade.interval =
          wilson_interval(share, is_all || second <= 0 ? most : std::max(1e-3, first * first / (spread * second)));
    }
  }

  // For each clade: Σ w·r, Σ w·r², Σ w²·r and Σ w²·r².
  [[nodiscard]] Moments moments(const std::vector<size_t>& credited) const {
    constexpr double kNegligible = 1e-9;
    Moments sums(shares_.size());
    std::vector<std::vector<size_t>> held(shares_.size());
    for (size_t taxon = 0; taxon < shares_.size(); ++taxon) {
      const auto [bases, squares] = source_.certain_[taxon];
      for (size_t above = taxon; above != kRoot; above = taxonomy_.parent(above))
        std::ranges::transform(sums[above], std::array{bases, bases, squares, squares}, sums[above].begin(),
                               std::plus());
      if (shares_[taxon] < kNegligible) continue;
      for (const size_t holder : holders_[taxon]) held[holder].push_back(taxon);
    }
    const std::vector<ByExtent> missed = missed_of(shares_);
    std::vector<double> chances(shares_.size());
    std::vector<size_t> touched;
    const auto credit = [&](size_t taxon, double chance) {
      for (; taxon != kRoot && chance > kNegligible; taxon = taxonomy_.parent(taxon)) {
        if (chances[taxon] == 0) touched.push_back(taxon);
        chances[taxon] += chance;
      }
    };
    for (const WeightedRead& read : reads_) {
      const double whole = likelihood_of(read, shares_, missed), w = read.weight;
      for (const auto& [taxon, value] : read.likelihoods) {
        credit(credited[taxon], value * shares_[taxon] / whole);
        for (const size_t own : held[taxon])
          credit(own, value * shares_[own] * (is_sampled_[own] ? read.miss.sampled : read.miss.whole) / whole);
      }
      for (const size_t taxon : touched) {
        const double r = std::exchange(chances[taxon], 0);
        std::ranges::transform(sums[taxon], std::array{w * r, w * r * r, w * w * r, w * w * r * r}, sums[taxon].begin(),
                               std::plus());
      }
      touched.clear();
    }
    return sums;
  }

  const Abundance& source_;
  const io::Taxonomy& taxonomy_;
  std::vector<double> shares_;                // of each class, and of the unknown under each other taxon
  std::vector<std::vector<size_t>> holders_;  // of each class: its ancestors, up to the first group
  std::vector<bool> is_sampled_;
  // Of all reads, end to end, as hundreds of rounds would otherwise each wait for memory at every read.
  std::vector<Likelihood> likelihoods_;
  std::vector<WeightedRead> reads_;
  double total_ = 0;
};

Abundance::Abundance(const Classifier& classifier)
    : taxonomy_(classifier.taxonomy), index_(*classifier.index), groups_(taxonomy_.size()), certain_(taxonomy_.size()) {
  const auto rates_at = [&](size_t place) {
    return place < index_.rates.size() ? index_.rates[place] : models::IndexCard::Rates();
  };
  groups_[kRoot] = {kRoot, kRoot, rates_at(0).whole, rates_at(0).prior};
  for (size_t i = 0; i < index_.modelled.size(); ++i) {
    const size_t taxon = index_.modelled[i], parent = taxonomy_.parent(taxon);
    const Group& above = *groups_[parent];
    // Below a class, such as the mammals, composition follows the kind of sequence as much as the organism.
    const size_t own = taxonomy_[above.taxon].rank == "class" ? above.taxon : taxon;
    groups_[taxon] = {own, taxonomy_.domain_of(taxon)};
    groups_[own]->whole += rates_at(i + 1).whole;
    groups_[own]->prior += rates_at(i + 1).prior;
  }
  for (size_t taxon = 0; taxon < groups_.size(); ++taxon) {
    if (!groups_[taxon]) continue;
    groups_[taxon]->place = modelled_.size();
    modelled_.push_back(taxon);
  }
}

// A probability is the likelihood times training's prior. A group's prior has the reads of its classes that got no hit.
std::vector<Abundance::Likelihood> Abundance::likelihoods_of(const models::Candidates& candidates,
                                                             const io::HitCounts& hits, double miss) const {
  constexpr float kLeastShareOfBest = 1e-3F;
  std::vector<Likelihood> all;
  all.reserve(candidates.size());
  std::vector<std::optional<double>> of_groups(modelled_.size());
  for (const models::Candidate& each : candidates) {
    const double probability = each.probability * std::exp(each.log_other);
    const std::optional<Group>& group = groups_[each.taxon];
    if (group && (group->taxon == each.taxon ||
                  std::ranges::count(hits.clades, each.taxon, &io::HitCounts::Clade::taxon) == 0)) {
      std::optional<double>& sum = of_groups[groups_[group->taxon]->place];
      sum = sum.value_or(0) + probability;
    } else {
      all.push_back({each.taxon, static_cast<float>(probability / std::max(kLeastPrior, index_.class_prior))});
    }
  }
  const auto prior_of = [&](const Group& group) { return std::max(kLeastPrior, group.prior + miss * group.whole); };
  std::vector<std::pair<double, double>> of_domains(modelled_.size());  // the probability and the prior of their groups
  for (size_t place = 0; place < modelled_.size(); ++place) {
    if (!of_groups[place]) continue;
    const Group& group = *groups_[modelled_[place]];
    auto& [of_domain, its_prior] = of_domains[groups_[group.domain]->place];
    of_domain += *of_groups[place];
    its_prior += prior_of(group);
  }
  for (size_t place = 0; place < modelled_.size(); ++place) {
    if (!of_groups[place]) continue;
    const Group& group = *groups_[modelled_[place]];
    const auto [of_domain, its_prior] = of_domains[groups_[group.domain]->place];
    const double value = std::lerp(*of_groups[place] / prior_of(group), of_domain / its_prior, kAtypical);
    all.push_back({static_cast<uint32_t>(group.taxon), static_cast<float>(value)});
  }
  const float least = kLeastShareOfBest * std::ranges::max(all, {}, &Likelihood::value).value;
  std::erase_if(all, [&](const Likelihood& each) { return each.value < least; });
  return all;
}

std::optional<double> Abundance::count(const Call& call) {
  const auto bases = static_cast<double>(call.used_bases);
  if (!call.is_evidence) {
    set_aside_[call.reason] += bases;
    return std::nullopt;
  }
  ++count_;
  bases_ += bases;
  if (!call.best || call.best->confidence < kCertain) return bases / (1 - io::Random{count_}.uniform());
  certain_[call.best->taxon].bases += bases;
  certain_[call.best->taxon].squares += bases * bases;
  return std::nullopt;
}

void Abundance::add(std::span<const Call> calls, const std::function<const io::HitCounts&(size_t)>& hits_of) {
  std::vector<std::pair<size_t, Read>> drawn;
  for (size_t i = 0; i < calls.size(); ++i) {
    const std::optional<double> priority = calls[i].is_duplex_parent ? std::nullopt : count(calls[i]);
    if (priority >= threshold_)
      drawn.emplace_back(i, Read{.bases = static_cast<double>(calls[i].used_bases), .priority = *priority});
  }
  for_each_stretch(drawn.size(), [&](size_t first, size_t end) {
    for (auto& [i, read] : std::span(drawn).subspan(first, end - first)) {
      read.miss = misses_with(static_cast<double>(hits_of(i).kmers_at(std::ranges::max(index_.densities))));
      read.likelihoods = likelihoods_of(calls[i].candidates, hits_of(i), read.miss.whole);
      read.sure_domain = sure_domain(calls[i].candidates, taxonomy_);
    }
  });
  for (auto& [i, read] : drawn) {
    if (read.priority >= threshold_) reads_.push_back(std::move(read));
    while (reads_.size() > kMostReads) {
      threshold_ *= 1.25;
      std::erase_if(reads_, [&](const Read& each) { return each.priority < threshold_; });
    }
  }
}

Profile Abundance::estimate() const {
  Profile profile = count_ == 0 ? Profile() : Fit(*this).run();
  double all = bases_;
  for (const auto& [reason, bases] : set_aside_) all += bases;
  for (const auto& [reason, bases] : set_aside_) {
    if (bases > 0) profile.set_aside[reason] = bases / all;
  }
  return profile;
}

}  // namespace dnamamba::pipelines
