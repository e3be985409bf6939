// Slices laid end to end as ids: what the trainer and the engine both feed to a model.
#pragma once

#include <span>
#include <vector>

#include "models/model.hpp"
#include "pipelines/core/slice.hpp"

namespace dnamamba::pipelines {

inline Readout readout_of(models::Pool pool) { return pool == models::Pool::mean ? Readout::mean : Readout::last; }

// A batch on its model's device.
struct DeviceBatch {
  models::Layout layout;
  models::Array ids;      // as the backbone takes them
  models::Array targets;  // a byte for each row: the token to predict, where the mask is set
  models::Marks marks;
  std::span<const io::HitCounts> hits;  // its Batch's, on the host
  models::Array values;                 // fp32 targets for each row, where its Supervision has such
};

class Batch {
 public:
  // Host work only, so it can run while the device is busy. The model and the arena must outlive it.
  Batch(std::span<const Slice> slices, Readout readout, const models::Model& model, models::Arena& arena);

  [[nodiscard]] DeviceBatch upload() const;
  // Overwrites the arrays of an uploaded batch with the same lengths.
  void copy_into(const DeviceBatch& other) const;

  [[nodiscard]] std::span<const kernels::Sequence> sequences() const { return sequences_; }
  // One for each slice, if the model has an index.
  [[nodiscard]] std::span<io::HitCounts> hits() { return hits_; }

 private:
  struct Scratch {
    std::vector<io::Token> before, tokens;
    std::vector<io::Kmer> kmers;
  };

  void write(const Slice& slice, size_t index, int64_t row, Readout readout, const models::Model& model,
             Scratch& scratch);

  const models::Backbone* backbone_;
  models::Arena* arena_;
  std::vector<kernels::Sequence> sequences_;
  models::Array ids_, targets_, mask_, counts_, values_;
  std::vector<io::HitCounts> hits_;
};

}  // namespace dnamamba::pipelines
