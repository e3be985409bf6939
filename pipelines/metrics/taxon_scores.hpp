// How well a model with an index calls simulated reads, and whether its confidence means what it says.
#pragma once

#include <map>

#include "pipelines/core/taxon_call.hpp"
#include "pipelines/datasets/taxon_reads.hpp"
#include "pipelines/metrics/learning.hpp"

namespace dnamamba::pipelines {

// A call is right if it is the read's lowest taxon in the tree, or an ancestor of that.
class TaxonScores {
 public:
  // The taxonomy must outlive this.
  explicit TaxonScores(const io::Taxonomy& taxonomy) : taxonomy_(taxonomy) {}

  void add(const TaxonRead& read, const models::Candidates& candidates);

  [[nodiscard]] io::Json metrics() const;
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] Learning learning() const;
  // By kind of read and length, at the default confidence.
  [[nodiscard]] std::string calls_tsv() const;
  // By probability, over every candidate of every read.
  [[nodiscard]] std::string calibration_tsv() const;

 private:
  struct Calls {
    int64_t reads = 0, of_class = 0, above = 0, wrong = 0;
  };
  struct Bin {
    int64_t taxa = 0, right = 0;
    double probability = 0;
  };
  static constexpr std::array kBinStarts{0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99};

  [[nodiscard]] Calls sum_of(std::optional<ReadKind> kind) const;

  const io::Taxonomy& taxonomy_;
  std::map<std::pair<ReadKind, bool>, Calls> calls_;  // and whether they are long
  std::array<Bin, kBinStarts.size()> bins_{};
  double loss_ = 0;
  int64_t known_and_likeliest_ = 0;
};

}  // namespace dnamamba::pipelines
