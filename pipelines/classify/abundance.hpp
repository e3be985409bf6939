// Each taxon's share of a sample's bases, from the likelihoods of its reads. docs/guides/sample.md gives the method.
#pragma once

#include <functional>
#include <map>

#include "pipelines/api/classifier.hpp"
#include "pipelines/classify/profile.hpp"

namespace dnamamba::pipelines {

// A mixture whose parts are the classes, and the unknown organisms under each other taxon. Its memory is bounded.
class Abundance {
 public:
  // For whole classes and for sampled ones.
  struct ByExtent {
    double whole = 0, sampled = 0;
  };

  // The classifier must have an index, and outlive this.
  explicit Abundance(const Classifier& classifier);

  // `hits_of` is given a call's index, on several threads at once. Duplex parents do not count.
  void add(std::span<const Call> calls, const std::function<const io::HitCounts&(size_t)>& hits_of);
  [[nodiscard]] Profile estimate() const;

 private:
  // How likely a read is if it is of the taxon, and of none of its candidates below.
  struct Likelihood {
    uint32_t taxon = 0;
    float value = 0;
  };

  struct Read {
    std::vector<Likelihood> likelihoods;
    double bases = 0;
    double priority = 0;  // its bases over a uniform draw
    ByExtent miss;
    size_t sure_domain = 0;  // the root, if it is sure of none
  };

  // What composition alone can tell.
  struct Group {
    size_t taxon = 0, domain = 0;
    double whole = 0, prior = 0;  // as in the card's rates, with those of the modelled taxa that it stands for
    size_t place = 0;             // of the modelled taxon in `modelled_`
  };

  struct Sums {
    double bases = 0, squares = 0;
  };

  class Fit;

  // Returns the priority of a read whose class is in doubt.
  std::optional<double> count(const Call& call);
  [[nodiscard]] std::vector<Likelihood> likelihoods_of(const models::Candidates& candidates, const io::HitCounts& hits,
                                                       double miss) const;

  const io::Taxonomy& taxonomy_;
  const models::IndexCard& index_;
  std::vector<std::optional<Group>> groups_;  // of the root and each modelled taxon
  std::vector<size_t> modelled_;              // those taxa, in rising order
  std::vector<Sums> certain_;                 // of each class
  // A priority sample of the other reads: those whose priority reaches the threshold, which rises to bound their count.
  // Each stands for at least that many bases.
  std::vector<Read> reads_;
  double threshold_ = 1;
  int64_t count_ = 0;
  double bases_ = 0;
  std::map<std::string_view, double> set_aside_;
};

}  // namespace dnamamba::pipelines
