#include "pipelines/table_job.hpp"

#include <fmt/format.h>

#include "io/tsv.hpp"
#include "pipelines/model_source.hpp"
#include "pipelines/row_writer.hpp"

namespace dnamamba::pipelines {

EngineSettings choose_engine_settings(const InferenceOptions& options, const models::Card& card, const Runtime& runtime,
                                      Output output, models::Pool pool) {
  const bool both = options.strand == StrandChoice::from_model ? card.strands == models::Strands::both
                                                               : options.strand == StrandChoice::both;
  const std::optional<int64_t> context = choose_context(options.context, card);
  io::note(fmt::format("running on {}: {}, {}", runtime.describe(), both ? "both strands" : "forward strand",
                       context ? fmt::format("pieces of at most {} bases", *context) : "records uncut"));
  return {output, pool, both, context, options.batch_tokens};
}

void run_table_job(const InferenceOptions& options, const std::function<TableSpec(const models::Model&)>& describe) {
  check_paths(options.model, options.inputs, options.reference, {options.output});
  const Runtime runtime(options.common);
  const models::Model model = open_model(options.model, runtime);
  TableSpec spec = describe(model);
  spec.columns.insert(spec.columns.begin(), "id");
  io::FragmentReader reader(options.inputs, io::Pairing::none, options.reference);
  RowWriter rows(options.output, spec.columns);
  run_engine(model, runtime, choose_engine_settings(options, model.card, runtime, spec.output, spec.pool),
             fragment_queries(reader, options.window), [&](auto results) {
               rows.add(results, [&](size_t i) {
                 std::string line = io::tsv_field(results[i]->query.origin->first.id);
                 spec.append_fields(*results[i], line);
                 return line;
               });
             });
  reader.log_summary();
  rows.commit();
}

}  // namespace dnamamba::pipelines
