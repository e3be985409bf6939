#include "pipelines/metrics/measuring.hpp"

#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/engine/head_outputs.hpp"

namespace dnamamba::pipelines {

Outcomes head_outcomes(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                       const io::Genome& genome, const io::Intervals& windows,
                       const std::function<std::vector<double>(size_t)>& truth_of) {
  Outcomes outcomes;
  run_engine(prepared, runtime, settings, window_queries(genome, windows), [&](auto results) {
    for (const auto& result : results) {
      outcomes.truths.push_back(truth_of(windows[outcomes.outputs.size()].contig));
      outcomes.outputs.push_back(head_outputs(*result, prepared.model.card));
    }
  });
  return outcomes;
}

}  // namespace dnamamba::pipelines
