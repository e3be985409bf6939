#include "pipelines/next_base_objective.hpp"

#include <fmt/format.h>

#include <numbers>

#include "io/units.hpp"
#include "pipelines/engine.hpp"
#include "pipelines/genome_windows.hpp"

namespace dnamamba::pipelines {
namespace {

class NextBaseObjective : public Objective {
 public:
  NextBaseObjective(const io::Genome& genome, const io::Split& split)
      : genome_(genome), sampler_(genome, split.train), valid_(split.valid) {}

  [[nodiscard]] Readout readout() const override { return Readout::next_base; }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    return {on_random_strand(genome_, sampler_.sample(random, length), random)};
  }

  // Over every token, not only the bases, so that other programs find sensible logits in our checkpoints.
  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& /*labels*/) const override {
    return activations.log_likelihoods(0, activations.model.config.vocabulary_rows).sum().neg();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& sample) const override { return sample.slice.marked(readout()); }

  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    double log_likelihood = 0;
    int64_t bases = 0;
    run_engine(model, runtime, {.output = Output::log_likelihood, .both_strands = false},
               window_queries(genome_, io::tile_windows(genome_, valid_, length, 1, most_bases).windows),
               [&](auto results) {
                 for (const auto& result : results) {
                   log_likelihood += result->strands[0].values[0];
                   bases += result->strands[0].positions;
                 }
               });
    const double bits = -log_likelihood / static_cast<double>(bases) / std::numbers::ln2;
    return {{{"valid_bits_per_base", bits}, {"valid_bases", bases}},
            fmt::format("{:.4f} bits per base on {} held out", bits, io::format_bases(static_cast<double>(bases))),
            {}};
  }

 private:
  const io::Genome& genome_;
  io::WindowSampler sampler_;
  io::Intervals valid_;
};

}  // namespace

std::unique_ptr<Objective> make_next_base_objective(const io::Genome& genome, const io::Split& split) {
  return std::make_unique<NextBaseObjective>(genome, split);
}

}  // namespace dnamamba::pipelines
