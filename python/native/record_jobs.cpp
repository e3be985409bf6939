// The jobs that answer for each record.
#include <array>

#include "pipelines/api/requests.hpp"
#include "pipelines/classify/call_format.hpp"
#include "pipelines/classify/samples.hpp"
#include "pipelines/core/stretches.hpp"
#include "pipelines/embed/vector_rows.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/explain/explained_records.hpp"
#include "pipelines/score/score_format.hpp"
#include "python/native/columns.hpp"
#include "python/native/jobs.hpp"

namespace dnamamba::python {

nb::tuple embed(OpenModel& model, const Request& request, const nb::callable& poll, pipelines::PoolChoice pool,
                Count layer, bool with_index) {
  const int64_t width = model.session().model().config.width;
  std::vector<float> matrix;
  Columns index;
  using enum io::CellKind;
  index.declare({{"id", text}, {"start", integer}, {"end", integer}, {"reason", text}});
  const auto add_row = [&](const pipelines::VectorRow& row) {
    const std::vector<float> values = row.values(width);
    matrix.insert(matrix.end(), values.begin(), values.end());
    if (!with_index) return;
    index.text(row.result->query.origin->first.id);
    index.integer(row.view.range.start);
    index.integer(row.view.range.end);
    index.text_unless_empty(row.reason());
  };
  model.run(poll, [&] {
    const auto settings = pipelines::embed_settings(model.session(), {request.options, pool, layer});
    request.read([&](const io::FragmentSource& records) {
      const auto queries = within_limit(pipelines::fragment_queries(records, request.options.window), settings);
      model.session().run(settings, queries, [&](auto results) {
        for (const auto& result : results) for_each_vector_row(*result, settings.bin.has_value(), width, add_row);
      });
    });
  });
  const std::array shape{std::ssize(matrix) / width, width};
  return nb::make_tuple(to_array(std::move(matrix), shape), index.take());
}

nb::dict classify(OpenModel& model, const Request& request, const nb::callable& poll, std::optional<double> confidence,
                  Count step, bool probabilities, std::optional<bool> paired, bool screen) {
  const pipelines::ClassifyOptions options{.inference = request.options,
                                           .probabilities = probabilities,
                                           .paired = paired == true,
                                           .unpaired = paired == false,
                                           .step = step};
  Columns table;
  model.run(poll, [&] {
    const pipelines::Session& session = model.session();
    const auto how = session.classification({request.options.reading, confidence, options.scans(), screen});
    table.declare(call_columns(options, how.classifier));
    std::vector<pipelines::Call> calls;
    const auto add = [&](auto results) {
      calls.resize(results.size());
      pipelines::for_each_stretch(results.size(), [&](size_t first, size_t end) {
        for (size_t i = first; i < end; ++i) calls[i] = how.classifier.call(*results[i], session.prepared());
      });
      for (size_t i = 0; i < results.size(); ++i)
        add_call_cells(table, options, how.classifier, results[i]->query, calls[i]);
    };
    request.read(request.options.inputs.empty() ? std::vector<io::ReadFiles>() : list_samples(options)[0].files,
                 session.runtime().threads(), [&](const io::FragmentSource& reads) {
                   session.run(how.settings, pipelines::fragment_queries(reads, request.options.window, step), add);
                 });
  });
  return table.take();
}

nb::dict score(OpenModel& model, const Request& request, const nb::callable& poll) {
  Columns table;
  table.declare(pipelines::score_columns());
  model.run(poll, [&] {
    const auto settings = model.session().scoring(request.options.reading);
    request.read([&](const io::FragmentSource& records) {
      model.session().run(settings, pipelines::fragment_queries(records, std::nullopt), [&](auto results) {
        for (const auto& result : results) add_score_cells(table, *result);
      });
    });
  });
  return table.take();
}

nb::tuple explain(OpenModel& model, const Request& request, const nb::callable& poll, const std::string& class_name) {
  std::optional<pipelines::ExplainedRecords> records;
  model.run(poll, [&] {
    const pipelines::Session& session = model.precise_session();
    const pipelines::Mutagenesis mutagenesis = session.mutagenesis(request.options.reading, class_name);
    request.read([&](const io::FragmentSource& source) { records.emplace(source, session.card()); });
    records->explain(mutagenesis);
  });
  Columns index;
  index.declare(pipelines::ExplainedRecords::index_columns());
  for (const pipelines::ExplainedRecord& record : records->all()) records->add_index_cells(index, record);
  return nb::make_tuple(to_array(records->scores(), records->shape()), to_array(records->one_hot(), records->shape()),
                        index.take());
}

nb::list generate(OpenModel& model, const Request& request, const nb::callable& poll, int64_t length, int64_t samples,
                  double temperature, int64_t top_k, int64_t seed) {
  std::vector<std::string> drawn;
  model.run(poll, [&] {
    const pipelines::Session& session = model.session();
    const auto settings = session.generation({length, request.options.reading.context, {temperature, top_k}, seed});
    request.read([&](const io::FragmentSource& prompts) {
      pipelines::Requests requests(prompts, samples, settings.context);
      session.run(
          settings, [&] { return requests.next(); },
          [&](const pipelines::Request& /*asked*/, std::string_view bases) { drawn.emplace_back(bases); });
      requests.log_cuts();
    });
  });
  nb::list list;
  for (const std::string& bases : drawn) list.append(to_str(bases));
  return list;
}

}  // namespace dnamamba::python
