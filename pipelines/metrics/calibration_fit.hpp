#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/sequence/taxonomy.hpp"
#include "models/format/calibration.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

struct Prediction {
  size_t label = 0;  // past the classes for random sequence
  std::vector<double> probabilities;
};

// The scale under which these reads' labels are likeliest, and how their calls then fare at each threshold.
models::AtLength fit_calibration(std::span<const Prediction> reads, int64_t length, const io::Taxonomy& taxonomy);

// The factor for a head's logits under which the truths are likeliest.
double fit_logit_scale(const Outcomes& outcomes, models::Task task);

// A row for each length and threshold, or for only that threshold.
std::string calibration_tsv(const models::Calibration& calibration, std::optional<double> only = {});

}  // namespace dnamamba::pipelines
