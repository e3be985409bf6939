// classify for the heads that do not choose one class: multi-label and regression.
#pragma once

#include "models/format/card.hpp"
#include "pipelines/classify/options.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

struct Predictions {
  const ClassifyOptions& options;
  const models::Card& card;

  // Refuses what needs one call for each read.
  void check_options() const;
  [[nodiscard]] std::vector<std::string> columns() const;
  [[nodiscard]] std::string line(const Result& result) const;
};

}  // namespace dnamamba::pipelines
