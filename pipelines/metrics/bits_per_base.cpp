#include "pipelines/metrics/bits_per_base.hpp"

#include <numbers>

#include "pipelines/engine/genome_windows.hpp"

namespace dnamamba::pipelines {

namespace {

QuerySource with_masks(QuerySource source) {
  return [source = std::move(source)] {
    std::optional<Query> query = source();
    if (!query) return query;
    const SequenceView& window = query->mates[0];
    io::Random random{-2, window.range.start, window.range.end};
    query->supervision = std::make_shared<const MaskedBases>(choose_masks(window, random));
    return query;
  };
}

}  // namespace

MaskedBases choose_masks(const SequenceView& view, io::Random& random) {
  constexpr double kShare = 0.15;
  const std::string letters = view.bases->letters(view.range, view.strand);
  MaskedBases masks;
  while (masks.sites.empty()) {
    for (int64_t position = 0; position < view.length(); ++position) {
      if (letters[position] != 'N' && random.uniform() < kShare) masks.sites.push_back({position});
    }
  }
  return masks;
}

BitsPerBase measure_bits_per_base(const models::PreparedModel& prepared, const Runtime& runtime,
                                  const io::Genome& genome, const io::Intervals& intervals, int64_t length,
                                  int64_t most_bases) {
  double log_likelihood = 0;
  int64_t bases = 0;
  const QuerySource windows =
      window_queries(genome, io::tile_windows(genome, intervals, length, 1, most_bases).windows);
  run_engine(prepared, runtime, {.output = Output::log_likelihood, .both_strands = false},
             prepared.model.config.bidirectional ? with_masks(windows) : windows, [&](auto results) {
               for (const auto& result : results) {
                 log_likelihood += result->strands[0].values[0];
                 bases += result->strands[0].positions;
               }
             });
  return {-log_likelihood / static_cast<double>(bases) / std::numbers::ln2, bases};
}

}  // namespace dnamamba::pipelines
