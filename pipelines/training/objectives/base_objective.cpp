#include "pipelines/training/objectives/base_objective.hpp"

#include <fmt/format.h>

#include "io/base/units.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/metrics/bits_per_base.hpp"

namespace dnamamba::pipelines {
namespace {

// A tenth show a random base and a tenth their own, so that the model also works where nothing is masked.
void disguise_some(const SequenceView& view, io::Random& random, MaskedBases& masks) {
  for (auto& [position, shown] : masks.sites) {
    const int64_t choice = random.below(10);
    if (choice == 0) shown = static_cast<io::Token>(io::kTokenA + random.below(io::kBaseCount));
    if (choice == 1) view.part(position, 1).write_tokens(&shown);
  }
}

class BaseObjective : public Objective {
 public:
  BaseObjective(const io::Genome& genome, const io::Split& split, bool masked)
      : genome_(genome), sampler_(genome, split.train), valid_(split.valid), masked_(masked) {}

  [[nodiscard]] Readout readout() const override { return masked_ ? Readout::supervised : Readout::next_base; }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    Sample sample{on_random_strand(genome_, sampler_.sample(random, length), random)};
    if (!masked_) {
      // Generation and fine-tuning have no copy hints, so a model must also do without.
      constexpr int64_t kOneUnhintedIn = 8;
      sample.is_hinted = random.below(kOneUnhintedIn) != 0;
      return sample;
    }
    const auto masks = std::make_shared<MaskedBases>(choose_masks(sample.view, random));
    disguise_some(sample.view, random, *masks);
    sample.supervision = masks;
    return sample;
  }

  // Over every token, not only the bases, so that other programs find sensible logits in our checkpoints.
  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& /*labels*/) const override {
    return activations.log_likelihood_sum().neg();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& sample) const override { return sample.slice().marked(readout()); }

  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    // The same bases all through a length warm-up, or the curve would jump with the sample.
    const io::Intervals sample =
        io::tile_windows(genome_, valid_, model.card.context.value_or(length), 1, most_bases).windows;
    const auto [bits, bases] =
        measure_bits_per_base(runtime.prepare(model), runtime, genome_, sample, length, genome_.total_bases());
    Validation validation{{{"valid_bits_per_base", bits}, {"valid_bases", bases}},
                          fmt::format("{:.4f} bits per {}base on {} held out", bits, masked_ ? "masked " : "",
                                      io::format_bases(static_cast<double>(bases)))};
    // Guessing takes two bits.
    constexpr double kNearlyGuessing = 1.99;
    if (bits >= kNearlyGuessing) validation.learning = Learning::at_chance;
    return validation;
  }

 private:
  const io::Genome& genome_;
  io::WindowSampler sampler_;
  io::Intervals valid_;
  bool masked_;
};

}  // namespace

std::unique_ptr<Objective> make_base_objective(const io::Genome& genome, const io::Split& split, bool masked) {
  return std::make_unique<BaseObjective>(genome, split, masked);
}

}  // namespace dnamamba::pipelines
