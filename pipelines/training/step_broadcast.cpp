#include "pipelines/training/step_broadcast.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/signals.hpp"
#include "pipelines/training/provenance.hpp"

namespace dnamamba::pipelines {
namespace {

io::Json shape_to_json(const StepShape& shape) {
  return {shape.seed, shape.step, shape.length, shape.batch_tokens, shape.micro_batch_rows};
}

StepShape shape_from_json(const io::Json& json, int64_t fitting_rows) {
  return {json[0], json[1], json[2], json[3], std::min(json[4].get<int64_t>(), fitting_rows)};
}

int part_with_signal(Ranks& ranks) {
  const auto signal = static_cast<int>(ranks.all_reduce_max(io::DeferredSignals::pending()));
  ranks.part();
  return signal;
}

}  // namespace

void check_ranks_agree(const Ranks& ranks, const io::Json& provenance, const std::string& output) {
  io::Json leader{{"provenance", provenance}, {"output", output}};
  ranks.copy_from_leader(leader);
  std::string difference = training_difference(leader["provenance"], provenance);
  if (leader["output"] != output) difference = "another -o";
  const int64_t odd_rank = ranks.all_reduce_max(difference.empty() ? 0 : ranks.index());
  if (odd_rank == 0) return;
  throw Error(
      fmt::format("ranks train one model, but rank 0 was started with {}; for separate runs, set WORLD_SIZE=1",
                  difference.empty() ? fmt::format("other data or options than rank {}", odd_rank) : difference));
}

void broadcast_step(const Ranks& ranks, const StepMessage& step) {
  io::Json message{shape_to_json(step.shape), shape_to_json(step.next), step.learning_rate};
  ranks.copy_from_leader(message);
}

int dismiss(Ranks& ranks) {
  io::Json no_more;
  ranks.copy_from_leader(no_more);
  return part_with_signal(ranks);
}

void follow_leader(Ranks& ranks, Trainer& trainer, int64_t fitting_rows) {
  const io::DeferredSignals deferred;
  io::Json step;
  for (ranks.copy_from_leader(step); !step.is_null(); ranks.copy_from_leader(step)) {
    trainer.step(shape_from_json(step[0], fitting_rows), step[2], shape_from_json(step[1], fitting_rows),
                 [] { return io::DeferredSignals::pending() != 0; });
  }
  part_with_signal(ranks);
}

}  // namespace dnamamba::pipelines
