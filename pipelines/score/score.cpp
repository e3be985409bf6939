#include "pipelines/score/score.hpp"

#include <numbers>
#include <utility>

#include "io/base/error.hpp"
#include "io/formats/track_file.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/overlapping_windows.hpp"
#include "pipelines/engine/row_writer.hpp"
#include "pipelines/engine/track_queries.hpp"
#include "pipelines/score/score_format.hpp"
#include "pipelines/score/variants.hpp"

namespace dnamamba::pipelines {
namespace {

void check_score_options(const ScoreOptions& options) {
  if (options.bin && options.track.empty()) throw UsageError("--bin is for --track");
  if (options.variants.empty() && (options.flank || !options.delta_class.empty() || options.skip_mismatches))
    throw UsageError("--flank, --class and --skip-mismatches are for --variants");
  if (!options.variants.empty() && !options.track.empty()) throw UsageError("give --track or --variants, not both");
  if (!options.variants.empty() && options.inference.reading.context)
    throw UsageError("a variant's window is never cut; give --flank, not --context");
}

std::string line_of(const Result& result) {
  io::TsvLine line;
  add_score_cells(line, result);
  return line.take();
}

// Bits per base, for each bin that holds a base other than N.
class SurpriseTrack {
 public:
  SurpriseTrack(io::TrackFile& file, int64_t bin, const EngineSettings& settings)
      : file_(file), bin_(bin), step_(*settings.bin), stitcher_(settings.context, 1, step_) {}

  void add(Result& window) {
    constexpr size_t kValuesAtOnce = size_t{1} << 16U;
    const ValueRun run = stitcher_.add(window);
    const std::string& name = window.query.origin->first.id;
    std::vector<io::TrackFile::Value> values;
    int64_t end = run.range.start;
    for (const float log_likelihood : run.rows) {
      sum_ += log_likelihood;
      end = std::min(end + step_, run.range.end);
      if (end % bin_ != 0 && end < run.query.whole.end) continue;
      const io::Range range{(end - 1) / bin_ * bin_, end};
      const auto scored = static_cast<double>(run.bases().known_bases(range) * window.strand_count);
      if (scored > 0) values.push_back({range, static_cast<float>(-sum_ / scored / std::numbers::ln2)});
      sum_ = 0;
      if (values.size() == kValuesAtOnce) file_.write(name, std::exchange(values, {}));
    }
    file_.write(name, values);
  }

 private:
  io::TrackFile& file_;
  int64_t bin_, step_;  // the user's bin, and the engine's
  Stitcher stitcher_;
  double sum_ = 0;
};

void score_records(const ScoreOptions& options) {
  const InferenceOptions& inference = options.inference;
  const Session session(inference.model, inference.common);
  EngineSettings settings = session.scoring(inference.reading);
  io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
  RowWriter rows(inference.output, io::column_names(score_columns()), inference.shard);
  const std::unique_ptr<io::TrackFile> file = options.track.empty() ? nullptr : io::open_track(options.track);
  QuerySource source = sharded(fragment_queries(reader.fragments(), std::nullopt), inference.shard);
  std::optional<SurpriseTrack> track;
  if (file) {
    settings.bin = settings.context ? 1 : options.bin.value_or(1);
    track.emplace(*file, options.bin.value_or(1), settings);
    source = with_distinct_names(std::move(source));
    if (file->lists_sequences()) source = declared_to(std::array{file.get()}, source);
    // A long record is also read in plain pieces, so that its row is the same with a track and without.
    source = overlapping_windows(std::move(source), settings.context, /*keeps_wholes=*/true);
  }
  session.run(settings, std::move(source), [&](auto results) {
    std::vector<std::shared_ptr<Result>> records;
    for (const auto& result : results) {
      if (!track || result->query.mates[0].range == result->query.whole) records.push_back(result);
      if (track && result->query.wants_bins) track->add(*result);
    }
    rows.add(records, [&](size_t i) { return line_of(*records[i]); });
  });
  reader.log_summary();
  if (file) file->commit();
  rows.commit();
}

}  // namespace

void score(ScoreOptions options) {
  if (options.inference.model.empty())
    options.inference.model = options.variants.empty() ? kDefaultBaseModel : kDefaultGeneModel;
  check_score_options(options);
  const InferenceOptions& inference = options.inference;
  std::vector<std::string> inputs = inference.inputs;
  inputs.insert(inputs.end(), {options.variants, inference.reference});
  io::Outputs outputs{.results = {options.track}};
  (options.variants.empty() ? outputs.results : outputs.data).push_back(inference.output);
  check_paths(inference.model, inputs, outputs, inference.common.force);
  options.variants.empty() ? score_records(options) : score_variants(options);
}

}  // namespace dnamamba::pipelines
