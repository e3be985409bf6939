#include "pipelines/engine/head_outputs.hpp"

#include <cmath>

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

models::Candidates taxon_candidates(const Result& result, const models::PreparedModel& model) {
  const std::vector<double> mean = result.mean();
  return model.score_taxa({std::vector<float>(mean.begin(), mean.end()), result.hits});
}

}  // namespace dnamamba::pipelines
