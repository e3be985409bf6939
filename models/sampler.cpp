#include "models/sampler.hpp"

#include <c10/core/GradMode.h>

#include "io/base/error.hpp"
#include "io/sequence/bases.hpp"
#include "models/ops/launch.hpp"

namespace dnamamba::models {

Sampler::Sampler(const Backbone& backbone, int64_t sequences, int64_t context, int64_t round_steps, Sampling sampling)
    : embedding_(backbone.embedding().detach().contiguous()), sampling_(sampling) {
  const c10::NoGradGuard inference;
  head_ = backbone.hidden(embedding_.narrow(0, io::kTokenA, kernels::kBaseChoices));
  residual_ = embedding_.new_zeros({sequences, embedding_.size(1)});
  draws_ = residual_.new_empty({round_steps, sequences});
  choices_ = residual_.new_empty({round_steps, sequences}, at::kByte);
  scratch_ = residual_.new_empty({sequences, kernels::kBaseChoices + 1});
  steppers_ = backbone.steppers(residual_, context);
}

void Sampler::start(int64_t first, int64_t count, const State& state, int64_t token) {
  const c10::NoGradGuard inference;
  for (size_t i = 0; i < state.size(); ++i) steppers_[i].resume(state[i], first, count);
  residual_.narrow(0, first, count).copy_(embedding_[token]);
}

void Sampler::launch_round() const {
  for (int64_t step = 0; step < draws_.size(0); ++step) {
    for (const Stepper& stepper : steppers_) stepper.step();
    Operands(residual_).launch(kernels::PickStep{
        residual_.size(0), static_cast<int>(residual_.size(1)), residual_.data_ptr<float>(), head_.data_ptr<float>(),
        embedding_[io::kTokenA].data_ptr<float>(), static_cast<float>(sampling_.temperature),
        static_cast<int>(std::min<int64_t>(sampling_.top_k, kernels::kBaseChoices)), draws_[step].data_ptr<float>(),
        choices_[step].data_ptr<uint8_t>(), scratch_.data_ptr<float>()});
  }
}

at::Tensor Sampler::draw_round(const at::Tensor& uniform) {
  draws_.copy_(uniform);
  if (residual_.is_cuda()) {
    if (!replay_) replay_ = record_gpu_graph(residual_.device().index(), [this] { launch_round(); });
    replay_();
  } else {
    launch_round();
  }
  at::Tensor choices = choices_.to(at::kCPU, /*non_blocking=*/false, /*copy=*/true);
  if (choices.max().item<uint8_t>() == kernels::kNoChoice)
    throw Error("the model gave NaN or infinity; its weights are unusable");
  return choices;
}

int64_t Sampler::bytes_per_sequence() const {
  auto bytes = static_cast<int64_t>(residual_.nbytes() + draws_.nbytes() + choices_.nbytes() + scratch_.nbytes()) /
               residual_.size(0);
  for (const Stepper& stepper : steppers_) bytes += stepper.bytes_per_sequence;
  return bytes;
}

}  // namespace dnamamba::models
