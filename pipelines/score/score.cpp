#include "pipelines/score/score.hpp"

#include <fmt/format.h>

#include <deque>
#include <numbers>
#include <unordered_set>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/track_file.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/row_writer.hpp"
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
  const int64_t scored = result.known_bases();
  const std::string start =
      fmt::format("{}\t{}\t{}", io::tsv_field(result.query.origin->first.id), result.length(), scored);
  if (scored == 0) return fmt::format("{}\tNA\tNA\t{}", start, missing_reason(result));
  const double per_base = result.mean()[0];
  return fmt::format("{}\t{:.6f}\t{:.6f}\tNA", start, per_base * static_cast<double>(scored),
                     -per_base / std::numbers::ln2);
}

QuerySource with_distinct_names(QuerySource source) {
  return [source = std::move(source), names = std::unordered_set<std::string>()]() mutable {
    std::optional<Query> query = source();
    if (query && !names.insert(query->origin->first.id).second)
      throw Error(fmt::format("two records are named '{}', which a track cannot tell apart", query->origin->first.id));
    return query;
  };
}

// Reads all of the source first, so that a pipe works too.
QuerySource declared_to(io::TrackFile& track, const QuerySource& source) {
  std::deque<Query> queries;
  std::vector<io::TrackFile::Sequence> sequences;
  while (std::optional<Query> query = source()) {
    sequences.push_back({query->origin->first.id, query->mates[0].length()});
    queries.push_back(std::move(*query));
  }
  track.declare(sequences);
  return [queries = std::move(queries)]() mutable -> std::optional<Query> {
    if (queries.empty()) return std::nullopt;
    Query next = std::move(queries.front());
    queries.pop_front();
    return next;
  };
}

// Bits per base, for each bin that holds a base other than N.
void write_surprise(const Result& result, int64_t bin, io::TrackFile& track) {
  constexpr size_t kValuesAtOnce = size_t{1} << 16U;
  const SequenceView& whole = result.query.mates[0];
  std::vector<io::TrackFile::Value> values;
  for (int64_t index = 0; index < std::ssize(result.bins); ++index) {
    const io::Range range{index * bin, std::min(whole.length(), (index + 1) * bin)};
    const auto scored = static_cast<double>(whole.bases->known_bases(range) * result.strand_count);
    if (scored > 0) values.push_back({range, static_cast<float>(-result.bins[index] / scored / std::numbers::ln2)});
    if (values.size() == kValuesAtOnce) track.write(result.query.origin->first.id, std::exchange(values, {}));
  }
  track.write(result.query.origin->first.id, values);
}

void score_records(const ScoreOptions& options) {
  const InferenceOptions& inference = options.inference;
  const Session session(inference.model, inference.common);
  EngineSettings settings = session.scoring(inference.reading);
  io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
  RowWriter rows(inference.output, {"id", "length", "scored_bases", "log_likelihood", "bits_per_base", "reason"},
                 inference.shard);
  const std::unique_ptr<io::TrackFile> track = options.track.empty() ? nullptr : io::open_track(options.track);
  QuerySource source = sharded(fragment_queries(reader, std::nullopt), inference.shard);
  if (track) {
    settings.bin = options.bin.value_or(1);
    source = with_distinct_names(std::move(source));
    if (track->lists_sequences()) source = declared_to(*track, source);
  }
  session.run(settings, std::move(source), [&](auto results) {
    rows.add(results, [&](size_t i) { return line_of(*results[i]); });
    if (!track) return;
    for (const auto& result : results) write_surprise(*result, *settings.bin, *track);
  });
  reader.log_summary();
  if (track) track->commit();
  rows.commit();
}

}  // namespace

void score(const ScoreOptions& options) {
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
