// How much the bundled models gain from a longer window, beside a Markov chain with and without copying.
#include <limits>

#include "experiments/copy_baseline.hpp"
#include "experiments/studies.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/metrics/bits_per_base.hpp"
#include "pipelines/training/training_runtime.hpp"

namespace dnamamba::experiments {
namespace {

struct HeldOutGenome {
  const ExperimentOptions& options;
  io::Genome genome = io::load_genome(options.inputs);
  io::Split split = io::split_genome(genome, options.split);

  [[nodiscard]] Findings by_length(const std::string& name, const std::function<double(int64_t)>& bits_at) const {
    constexpr int64_t kShortest = 256;
    Findings findings;
    for (int64_t length = kShortest; length <= (options.quick ? kShortest : io::kLongestWindow); length *= 2) {
      const double bits = bits_at(length);
      findings.rows.push_back({{"model", name}, {"length", length}, {"bits_per_base", bits}});
      findings.points.push_back({name, length, bits});
    }
    return findings;
  }
};

Trial baseline_trial(const ExperimentOptions& options, const std::string& name, bool copies) {
  return {name, [&options, name, copies](const pipelines::TrainingOptions& /*training*/) {
            const HeldOutGenome data{options};
            CopyBaseline baseline(data.genome, data.split.train);
            return data.by_length(name, [&](int64_t length) {
              if (copies) baseline.learn_to_copy(data.split.train, length);
              return baseline.bits_per_base(data.split.valid, length);
            });
          }};
}

Trial model_trial(const ExperimentOptions& options, const std::string& bundled, bool keeps_hints = true) {
  const std::string name = keeps_hints ? bundled : bundled + "-without-hints";
  return {name, [&options, bundled, name, keeps_hints](const pipelines::TrainingOptions& /*training*/) {
            const HeldOutGenome data{options};
            const pipelines::TrainingRuntime runtime(options.common);
            models::Model model = pipelines::open_model("@" + bundled);
            if (!keeps_hints) model.drop_copy_tables();
            const models::PreparedModel prepared = runtime.prepare(model);
            return data.by_length(name, [&](int64_t length) {
              const int64_t most_bases = options.quick ? length : std::numeric_limits<int64_t>::max();
              return measure_bits_per_base(prepared, runtime, data.genome, data.split.valid, length, most_bases).bits;
            });
          }};
}

}  // namespace

Study copying_study(const ExperimentOptions& options) {
  return {{"DNA: one model, read in longer windows", {"length", io::Plot::Scale::log2}, {"held-out bits per base"}},
          {model_trial(options, "base-v2"), model_trial(options, "base-v2", /*keeps_hints=*/false),
           model_trial(options, "base-v1"), baseline_trial(options, "markov-11", /*copies=*/false),
           baseline_trial(options, "markov-11-and-copying", /*copies=*/true)}};
}

}  // namespace dnamamba::experiments
