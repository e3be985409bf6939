// How the fused blocks share a batch among a GPU's thread blocks. Each walks one leg: a run of tiles, four at a time.
//
// Legs end between sequences where that leaves them even enough. Otherwise long sequences are cut. A first pass
// then sums up the piece before each cut, and the leg after it begins with a lead-in: the tile before the cut,
// which gives the convolution its tail and changes nothing else.
#pragma once

#include <span>
#include <vector>

#include "kernels/packing.hpp"

namespace dnamamba::kernels {

// A block reads that many slabs ahead, even past the last.
inline constexpr int kSlabsAhead = 2;

// One tile of a leg. A leg's last slab is filled up with tiles of no rows.
struct alignas(16) Visit {
  static constexpr int kGoesOn = -2, kLeadIn = -3;

  int row = 0, rows = 0;
  int enter = kGoesOn;   // or, where a sequence starts, its state_in
  int leave = kNoState;  // where one ends, its state_out

  [[nodiscard]] DNAMAMBA_SHARED bool starts() const { return enter >= kNoState; }
  [[nodiscard]] DNAMAMBA_SHARED int own_rows() const { return enter == kLeadIn ? 0 : rows; }
};

// In slabs. The first pass starts at `summary`, which is `end` unless the leg ends at a cut.
struct alignas(16) Leg {
  int first = 0, summary = 0, end = 0;
};

// A RoutePlan's arrays, on the GPU.
struct Route {
  int legs = 0;
  bool has_cuts = false;
  const Leg* leg = nullptr;
  const Visit* visits = nullptr;
};

struct RouteRule {
  int most_legs = 0;
  double summary_cost = 1;  // of a tile in the first pass, against one in the second
  // These are never cut, so that a read's result does not depend on its neighbours.
  int64_t longest_whole = 2048;

  bool operator==(const RouteRule&) const = default;
};

struct RoutePlan {
  std::vector<Leg> legs;
  std::vector<Visit> visits;

  RoutePlan(std::span<const Sequence> sequences, const RouteRule& rule);

  [[nodiscard]] bool has_cuts() const;
};

}  // namespace dnamamba::kernels
