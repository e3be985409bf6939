#include "pipelines/embed/embed.hpp"

#include "pipelines/core/model_source.hpp"
#include "pipelines/embed/vector_writer.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {

void embed(const EmbedOptions& options) {
  const InferenceOptions& inference = options.inference;
  std::vector<std::string> inputs = inference.inputs, outputs{inference.output};
  inputs.insert(inputs.end(), {options.regions, inference.reference});
  if (table_path(options) != inference.output) outputs.push_back(table_path(options));
  check_paths(inference.model, inputs, {.results = outputs}, inference.common.force);
  const Session session(inference.model, inference.common);
  const EngineSettings settings = embed_settings(session, options);

  Regions regions;
  VectorWriter vectors(options, session.producer(), session.model().config.width,
                       options.regions.empty() ? nullptr : &regions);
  const auto run = [&](const QuerySource& all) {
    session.run(settings, within_limit(sharded(all, inference.shard), settings),
                [&](auto results) { vectors.add(results); });
  };
  if (options.regions.empty()) {
    io::FragmentReader reader(io::each_alone(inference.inputs), inference.reference);
    run(fragment_queries(reader.fragments(), inference.window));
    reader.log_summary();
  } else {
    regions = load_regions(options.regions, inference.inputs, inference.reference);
    run(region_queries(regions, inference.window));
  }
  vectors.commit();
}

}  // namespace dnamamba::pipelines
