// What the leader tells the other ranks. It alone keeps the schedule, validates and writes, so they cannot disagree.
#pragma once

#include "pipelines/training/trainer.hpp"

namespace dnamamba::pipelines {

struct StepMessage {
  StepShape shape, next;
  double learning_rate = 0;
};

// Throws, on every rank, unless all have the leader's data and settings.
void check_ranks_agree(const Ranks& ranks, const io::Json& provenance, const std::string& output);

// Each rank then takes the step.
void broadcast_step(const Ranks& ranks, const StepMessage& step);
// Ends the followers' loop. Returns the signal that any rank has had, or 0.
int dismiss(Ranks& ranks);

// Takes steps until dismissed.
void follow_leader(Ranks& ranks, Trainer& trainer, int64_t fitting_rows);

}  // namespace dnamamba::pipelines
