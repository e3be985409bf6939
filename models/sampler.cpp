#include "models/sampler.hpp"

#include "io/base/error.hpp"
#include "io/sequence/bases.hpp"
#include "models/heads/language_head.hpp"

namespace dnamamba::models {

Sampler::Sampler(const PreparedModel& model, int64_t sequences, int64_t context, int64_t round_steps, Sampling sampling)
    : arena_(model.arena), sampling_(sampling) {
  const Backbone& backbone = model.model.backbone();
  const WeightId table = dynamic_cast<const LanguageHead&>(*model.model.head(HeadKind::language)).table();
  embedding_ = model.backbone_weights()[backbone.embedding()].values;
  head_ = model.head_weights(HeadKind::language)[table].values.row_range(io::kTokenA, kernels::kBaseChoices);
  residual_ = arena_.zeros(Type::fp32, sequences, embedding_.columns);
  draws_ = arena_.floats(round_steps, sequences);
  choices_ = arena_.array(Type::uint8, round_steps, sequences);
  steppers_ = backbone.steppers({model.backbone_weights(), arena_, residual_, context});
}

void Sampler::start(int64_t first, int64_t count, const State& state, int64_t token) {
  for (size_t i = 0; i < state.size(); ++i) steppers_[i].resume(state[i], first, count);
  copy_rows(arena_, embedding_.row_range(token, 1), residual_.row_range(first, count));
}

void Sampler::launch_round() const {
  for (int64_t step = 0; step < draws_.rows; ++step) {
    for (const Stepper& stepper : steppers_) stepper.step();
    arena_.launch(kernels::PickStep{residual_.rows, static_cast<int>(residual_.columns), residual_.as<float>(),
                                    head_.as<float>(), embedding_.row_range(io::kTokenA, 1).as<float>(),
                                    static_cast<float>(sampling_.temperature),
                                    static_cast<int>(std::min<int64_t>(sampling_.top_k, kernels::kBaseChoices)),
                                    draws_.row_range(step, 1).as<float>(), choices_.row_range(step, 1).as<uint8_t>()});
  }
}

std::vector<uint8_t> Sampler::draw_round(std::span<const float> uniform) {
  const Array staged = arena_.staging(Type::fp32, std::ssize(uniform), 1);
  std::ranges::copy(uniform, staged.as<float>());
  arena_.copy(staged, draws_);
  if (!round_) round_ = arena_.record([this] { launch_round(); });
  round_();

  const Array choices = arena_.download(choices_);
  arena_.wait_for(choices);
  const std::span all(choices.as<uint8_t>(), choices.size());
  if (std::ranges::max(all) == kernels::kNoChoice)
    throw Error("the model gave NaN or infinity; its weights are unusable");
  return {all.begin(), all.end()};
}

int64_t Sampler::bytes_per_sequence() const {
  int64_t bytes = (residual_.bytes() + draws_.bytes() + choices_.bytes()) / residual_.rows;
  for (const Stepper& stepper : steppers_) bytes += stepper.bytes_per_sequence;
  return bytes;
}

}  // namespace dnamamba::models
