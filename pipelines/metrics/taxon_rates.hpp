// What a model with an index stores for the runs that use it: its priors, and how well it would remove each group.
#pragma once

#include "models/heads/taxon_scorer.hpp"
#include "pipelines/datasets/taxon_reads.hpp"

namespace dnamamba::pipelines {

class TaxonRates {
 public:
  // Both must outlive this.
  TaxonRates(const io::Taxonomy& taxonomy, models::IndexCard& card);

  // A held-out read.
  void add(const TaxonRead& read, const models::Candidates& candidates);
  // `label_shares` are those of the training reads.
  void write_to_card(const std::vector<double>& label_shares);

 private:
  struct Share {
    int64_t count = 0, among = 0;
  };

  const io::Taxonomy& taxonomy_;
  models::IndexCard& card_;
  std::vector<std::array<Share, 2>> leaks_, losses_;  // of each modelled taxon
};

}  // namespace dnamamba::pipelines
