#pragma once

#include <optional>

#include "io/formats/reads_writer.hpp"
#include "pipelines/classify/abundance.hpp"
#include "pipelines/classify/composition.hpp"
#include "pipelines/classify/read_selection.hpp"
#include "pipelines/classify/sample_summary.hpp"
#include "pipelines/classify/samples.hpp"
#include "pipelines/engine/row_writer.hpp"

namespace dnamamba::pipelines {

// All the files of one sample. They are opened at once, and none appears before `commit`.
class SampleOutputs {
 public:
  // What it takes by reference must outlive it.
  SampleOutputs(const ClassifyOptions& options, const ReadSample& sample, const Classifier& classifier,
                const ReadSelection& selection, const RunFacts& facts, int64_t threads);

  void add(std::span<const std::shared_ptr<Result>> results, const models::PreparedModel& model);
  // Also logs the summary. `reader` is null for --regions.
  SampleSummary commit(const io::FragmentReader* reader);

 private:
  void settle_read_files(const io::FragmentReader& reader);
  void copy_read(const Result& result, const Call& call);
  [[nodiscard]] SampleSummary summarise() const;
  void log_summary(const SampleSummary& summary) const;
  void log_copies(const io::AlignmentCounts& counts) const;

  const ClassifyOptions& options_;
  const ReadSample& sample_;
  const ReadSelection& selection_;
  const RunFacts& facts_;
  Composition composition_;
  std::optional<Abundance> abundance_;
  RowWriter calls_;
  std::vector<Call> batch_calls_;
  std::optional<io::OutputFile> report_, html_, shares_, foreign_;
  std::optional<io::ReadsWriter> reads_;
  int64_t offered_ = 0, copied_ = 0, ambiguous_ = 0, duplex_parents_ = 0;
};

}  // namespace dnamamba::pipelines
