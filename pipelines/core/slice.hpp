#pragma once

#include <array>

#include "pipelines/core/piece_hints.hpp"
#include "pipelines/core/supervision.hpp"

namespace dnamamba::pipelines {

// Which positions of a sequence count towards its result.
enum class Readout : uint8_t {
  next_base,   // those followed by A, C, G or T
  mean,        // those that are not N
  last,        // the last that is not N
  supervised,  // those where its Supervision has a target
};

// How the model's state passes between the slices of one sequence.
struct Carry {
  bool resumes = false;  // from the state that the batch before left
  bool goes_on = false;  // in the next batch
  int64_t before = 0;    // the bases that the state it resumes from has read
  int64_t slot = 0;      // of those states
};

// One sequence of a packed batch.
struct Slice {
  SequenceView view;
  const Supervision* supervision = nullptr;
  Carry carry;
  bool is_hinted = true;              // for a model that takes copy hints
  std::shared_ptr<PieceHints> hints;  // where many slices would each work out the same

  [[nodiscard]] int64_t length() const { return view.length(); }

  // The first `count` bases and the rest, which resumes from them.
  [[nodiscard]] std::array<Slice, 2> divided(int64_t count) const {
    std::array parts{*this, *this};
    parts[0].view = view.part(0, count);
    parts[0].carry = {carry.resumes, carry.goes_on || count < length(), carry.before};
    parts[1].view = view.part(count, length() - count);
    parts[1].carry = {true, carry.goes_on, carry.before + count};
    return parts;
  }

  // How many rows the readout marks. For `last`, the whole sequence must have no final Ns. Patches are read by their
  // mean.
  [[nodiscard]] int64_t marked(Readout readout, int64_t patch = 1) const {
    if (patch > 1) return known_patches(patch);
    if (readout == Readout::supervised) return supervision->target_count(view);
    if (readout == Readout::last) return carry.goes_on ? 0 : 1;
    return (readout == Readout::mean ? view : view.part(1, carry.goes_on ? length() : length() - 1)).known_bases();
  }

 private:
  [[nodiscard]] int64_t known_patches(int64_t patch) const {
    int64_t count = (length() + patch - 1) / patch;
    if (view.known_bases() == length()) return count;
    for (int64_t first = 0; first < length(); first += patch)
      count -= view.part(first, std::min(patch, length() - first)).known_bases() == 0 ? 1 : 0;
    return count;
  }
};

}  // namespace dnamamba::pipelines
