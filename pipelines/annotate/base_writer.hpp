// The outputs of `annotate`.
#pragma once

#include <memory>

#include "io/base/producer.hpp"
#include "io/formats/track_file.hpp"
#include "models/heads/base_outputs.hpp"
#include "pipelines/engine/overlapping_windows.hpp"

namespace dnamamba::pipelines {

// Takes the values of whole records.
class BaseWriter {
 public:
  BaseWriter() = default;
  BaseWriter(const BaseWriter&) = delete;
  BaseWriter& operator=(const BaseWriter&) = delete;
  virtual ~BaseWriter() = default;

  virtual void add(const ValueRun& run) = 0;
  virtual void commit() = 0;
};

// GFF3.
std::unique_ptr<BaseWriter> make_gene_writer(const std::string& path, const models::Card& card,
                                             const io::Producer& producer);
// BED of what IntervalFinder finds.
std::unique_ptr<BaseWriter> make_interval_writer(const std::string& path, const models::Card& card, double confidence);
// The decimals that a model's tracks keep: three significant digits of the values' standard deviation.
int track_decimals(const models::Card& card);
// The file must outlive it.
std::unique_ptr<BaseWriter> make_track_writer(io::TrackFile& file, const models::Card& card, models::BaseTrack track);

}  // namespace dnamamba::pipelines
