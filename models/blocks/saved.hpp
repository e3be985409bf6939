// What each block's forward pass keeps. models/autograd/blocks_backward.cpp has their backward passes.
#pragma once

#include "models/ops/projection.hpp"
#include "models/ops/ssd.hpp"

namespace dnamamba::models {

struct ScanWeights {
  WeightId x_proj = 0, dt_weight = 0, dt_bias = 0, a = 0, d = 0;
};

struct Mamba1Saved {
  InProjection::Outputs in;
  ScanWeights weights;
  Scan scan;
  Array sub_chunk_states;
  OutProjection::Outputs out;
};

struct Mamba2Saved {
  InProjection::Outputs in;
  SsdOperator::Call ssd;
  OutProjection::Outputs out;
};

struct Mamba3Saved {
  InProjection::Outputs in;
  Arrays state_in;
  SsdOperator::Call ssd;
  OutProjection::Outputs out;
};

struct GatedDeltaNetSaved {
  InProjection::Outputs keys, rest;
  SsdOperator::Call ssd;
  OutProjection::Outputs out;
};

struct MlpSaved {
  InProjection::Outputs in;
  OutProjection::Outputs out;
};

struct BidirectionalSaved {
  Saved forward, reverse;
};

}  // namespace dnamamba::models
