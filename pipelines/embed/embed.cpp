#include "pipelines/embed/embed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/input_file.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/embed/vector_writer.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {
namespace {

// Windows start at each region's 5' end.
QuerySource region_queries(const Regions& regions, std::optional<int64_t> window) {
  return [&regions, window, next = size_t{0}, done = int64_t{0}]() mutable -> std::optional<Query> {
    if (next == regions.rows.size()) return std::nullopt;
    const io::BedRow& row = regions.rows[next];
    const SequenceView whole{&regions.genome.bases(row.interval), row.interval.range, row.strand};
    Query query{.mates = {whole.part(done, std::min(whole.length() - done, window.value_or(whole.length())))},
                .region = next};
    done += query.mates[0].length();
    if (done == whole.length()) {
      done = 0;
      ++next;
    }
    return query;
  };
}

// The vectors of one query are held together, until both strands have given theirs.
QuerySource within_limit(QuerySource source) {
  return [source = std::move(source)] {
    std::optional<Query> query = source();
    if (query && query->mates[0].length() > io::kLongestWindow) {
      throw Error(fmt::format("--pool none takes at most 1Mi bases at a time, and {} has {}; add --window",
                              query->origin ? "'" + query->origin->first.id + "'" : "a region",
                              query->mates[0].length()));
    }
    return query;
  };
}

}  // namespace

void embed(const EmbedOptions& options) {
  const InferenceOptions& inference = options.inference;
  std::vector<std::string> inputs = inference.inputs, outputs{inference.output};
  inputs.insert(inputs.end(), {options.regions, inference.reference});
  if (table_path(options) != inference.output) outputs.push_back(table_path(options));
  check_paths(inference.model, inputs, {.results = outputs}, inference.common.force);
  const Session session(inference.model, inference.common);
  EngineSettings settings = session.embedding(
      {inference.reading, options.pool == PoolChoice::last ? models::Pool::last : models::Pool::mean, options.layer});
  if (options.pool == PoolChoice::none) settings.bin = 1;

  Regions regions;
  VectorWriter vectors(options, session.producer(), session.model().config.width,
                       options.regions.empty() ? nullptr : &regions);
  const auto run = [&](const QuerySource& all) {
    const QuerySource source = sharded(all, inference.shard);
    session.run(settings, settings.bin ? within_limit(source) : source, [&](auto results) { vectors.add(results); });
  };
  if (options.regions.empty()) {
    io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
    run(fragment_queries(reader, inference.window));
    reader.log_summary();
  } else {
    regions.genome = io::load_genome(inference.inputs, inference.reference);
    regions.rows = io::read_bed_rows(options.regions, regions.genome);
    if (regions.rows.empty()) io::warn(io::input_name(options.regions) + " holds no intervals");
    run(region_queries(regions, inference.window));
  }
  vectors.commit();
}

}  // namespace dnamamba::pipelines
