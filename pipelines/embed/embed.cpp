#include "pipelines/embed/embed.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/embed/vector_writer.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {
namespace {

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
    regions = load_regions(options.regions, inference.inputs, inference.reference);
    run(region_queries(regions, inference.window));
  }
  vectors.commit();
}

}  // namespace dnamamba::pipelines
