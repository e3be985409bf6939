#include "pipelines/training/jobs/kmer_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {

std::optional<models::KmerShape> kmers_for(const FinetuneOptions& options) {
  if (!options.kmers) {
    if (!options.kmer_lengths.empty() || options.kmer_width)
      throw UsageError("--kmer-length and --kmer-width are for --kmers");
    return std::nullopt;
  }
  models::KmerShape shape{options.kmer_lengths.empty() ? std::vector<int64_t>{3, 6, 8} : options.kmer_lengths};
  std::sort(shape.lengths.begin(), shape.lengths.end());
  shape.width = options.kmer_width.value_or(shape.width);
  if (!shape.is_valid()) {
    throw UsageError(fmt::format("give each --kmer-length once, from 2 to {}, and a --kmer-width of at most {}",
                                 models::kLongestKmer, models::kWidestKmerTable));
  }
  return shape;
}

void fit_kmer_tables(models::Model& model, const models::KmerShape& shape, const models::WeightSource& fresh) {
  if (model.config.bidirectional && !model.config.alternating)
    throw UsageError("--kmers is for causal models, and alternating ones");
  if (!model.backbone().kmer_shape()) model.add_kmer_tables(shape, fresh);
  if (model.backbone().kmer_shape() != shape)
    throw UsageError("the model has other k-mer tables; leave out --kmers to go on with them");
}

}  // namespace dnamamba::pipelines
