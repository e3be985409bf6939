// What a sample's calls add up to.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "pipelines/api/classifier.hpp"
#include "pipelines/metrics/share.hpp"

namespace dnamamba::pipelines {

class Composition {
 public:
  // How far down the tree calls went.
  struct Outcomes {
    int64_t leaf = 0, ancestor = 0, unclassified = 0;

    [[nodiscard]] int64_t total() const { return leaf + ancestor + unclassified; }
    void count(const Call& call, const io::Taxonomy& taxonomy);
  };

  struct Clade {
    size_t taxon = 0;
    int depth = 0;  // 1 below the root
    int64_t calls = 0, direct_calls = 0;
    double share = 0;
    // The model's, for this sample's lengths. Empty if its card has none.
    std::optional<double> false_positive_rate;
    double noise_ceiling = 0;  // two standard errors above that rate

    [[nodiscard]] bool may_be_noise() const { return share <= noise_ceiling; }
  };

  static constexpr size_t kConfidenceBins = 20;

  // The classifier must outlive this.
  explicit Composition(const Classifier& classifier);

  void add(const Call& call);

  [[nodiscard]] const Classifier& classifier() const { return classifier_; }
  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  [[nodiscard]] double share(int64_t calls) const { return share_of(calls, outcomes_.total()); }
  // What the calls are of.
  [[nodiscard]] std::string unit() const;

  // For each taxon, the calls that stop there.
  [[nodiscard]] const std::vector<int64_t>& direct_calls() const { return direct_calls_; }
  // Those with calls, depth first, and siblings by falling count.
  [[nodiscard]] std::vector<Clade> clades() const;
  // By the likeliest class's probability.
  [[nodiscard]] const std::array<Outcomes, kConfidenceBins>& by_confidence() const { return by_confidence_; }
  // By the power of two at or below the length.
  [[nodiscard]] const std::map<int64_t, Outcomes>& by_length() const { return by_length_; }
  [[nodiscard]] const std::map<std::string_view, int64_t>& reasons() const { return reasons_; }
  [[nodiscard]] int64_t with_foreign_spans() const { return with_foreign_spans_; }

 private:
  void add_false_positives(Clade& clade) const;

  const Classifier& classifier_;
  Outcomes outcomes_;
  std::vector<int64_t> direct_calls_, by_calibrated_length_;
  std::array<Outcomes, kConfidenceBins> by_confidence_{};
  std::map<int64_t, Outcomes> by_length_;
  std::map<std::string_view, int64_t> reasons_;
  int64_t with_foreign_spans_ = 0;
};

}  // namespace dnamamba::pipelines
