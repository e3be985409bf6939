#include "pipelines/engine/head_outputs.hpp"

#include <cmath>

#include "models/heads/base_outputs.hpp"

namespace dnamamba::pipelines {

std::vector<double> head_outputs(const Result& result, const models::Card& card) {
  if (card.task == models::Task::regression) return {card.value_mean + card.value_deviation * result.mean()[0]};
  if (card.task == models::Task::multi_label) {
    return result.mean([](std::vector<double>& logits) {
      for (double& value : logits) value = 1 / (1 + std::exp(-value));
    });
  }
  std::vector<double> probabilities = result.class_probabilities();
  const models::Calibration& calibration = result.strand_count == 2 ? card.both_strands : card.forward_strand;
  models::apply_temperature(probabilities, calibration.scale(result.known_bases()));
  return probabilities;
}

std::vector<double> class_totals(Result& result, const models::Card& card) {
  const models::BaseOutputs outputs(card);
  const SequenceView& view = result.query.mates[0];
  outputs.activate(result.bins, result.strand_count);
  std::vector<double> totals(card.classes.size());
  for (const io::Range& known : view.bases->known_stretches(view.range)) {
    for (int64_t row = known.start - view.range.start; row < known.end - view.range.start; ++row) {
      for (const models::BaseTrack& track : outputs.tracks())
        totals[track.of_class] += track.in(&result.bins[row * outputs.width()]);
    }
  }
  return totals;
}

models::Candidates taxon_candidates(const Result& result, const models::PreparedModel& model) {
  const std::vector<double> mean = result.mean();
  return model.score_taxa({std::vector<float>(mean.begin(), mean.end()), result.hits});
}

}  // namespace dnamamba::pipelines
