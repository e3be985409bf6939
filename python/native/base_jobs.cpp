// The jobs of a model that labels each base.
#include <array>
#include <cmath>

#include "io/base/error.hpp"
#include "pipelines/annotate/interval_finder.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/track_queries.hpp"
#include "pipelines/genes/gene_finder.hpp"
#include "python/native/columns.hpp"
#include "python/native/jobs.hpp"

namespace dnamamba::python {
namespace {

void label_bases(const pipelines::Session& session, const pipelines::EngineSettings& settings, const Request& request,
                 const pipelines::ValueSink& sink) {
  request.read([&](const io::FragmentSource& records) {
    session.label_bases(settings, with_distinct_names(pipelines::fragment_queries(records, std::nullopt)), sink);
  });
}

io::TableColumns place_columns() {
  using enum io::CellKind;
  return {{"id", text}, {"start", integer}, {"end", integer}, {"strand", text}};
}

void add_place(Columns& table, const pipelines::ValueRun& run, io::Range range, std::optional<io::Strand> strand) {
  table.text(run.query.origin->first.id);
  table.integer(range.start);
  table.integer(range.end);
  table.text_unless_empty(strand ? std::string(1, sign_of(*strand)) : "");
}

pipelines::ValueSink exons_into(Columns& table, const models::Card& card) {
  using enum io::CellKind;
  table.declare(place_columns());
  table.declare({{"gene", text}, {"phase", integer}, {"score", real}, {"lacks", text}});
  return [&table, finder = std::make_shared<pipelines::GeneFinder>(card.decoding),
          genes = int64_t{0}](const pipelines::ValueRun& run) mutable {
    constexpr std::array<std::string_view, 4> kLacks{"both", "stop", "start", ""};
    for (const auto& [gene, score] : finder->add(run)) {
      const std::string name = 'g' + std::to_string(++genes);
      const std::vector<int64_t> phases = gene.phases();
      for (size_t i = 0; i < phases.size(); ++i) {
        add_place(table, run, gene.coding[i], gene.strand);
        table.text(name);
        table.integer(phases[i]);
        table.real(score);
        table.text_unless_empty(kLacks[(gene.has_start ? 1 : 0) + (gene.has_stop ? 2 : 0)]);
      }
    }
  };
}

pipelines::ValueSink intervals_into(Columns& table, const models::Card& card, double confidence) {
  table.declare(place_columns());
  table.declare({{"class", io::CellKind::text}, {"probability", io::CellKind::real}});
  return [&table, &card, finder = pipelines::IntervalFinder(card, confidence)](const pipelines::ValueRun& run) mutable {
    for (const auto& [range, of_class, strand, probability] : finder.add(run)) {
      add_place(table, run, range, strand);
      table.text(card.classes[of_class]);
      table.real(probability);
    }
  };
}

struct RecordTracks {
  std::string id;
  std::vector<std::vector<float>> values;  // for each track
};

}  // namespace

nb::dict annotate(OpenModel& model, const Request& request, const nb::callable& poll, bool sites, double confidence) {
  Columns table;
  model.run(poll, [&] {
    const models::Card& card = model.session().card();
    const auto settings = model.session().annotation(request.options.reading);
    if (card.task == models::Task::signal) throw UsageError("the model gives a number for each base; call `tracks`");
    if (sites && card.task != models::Task::genes) throw UsageError("`sites` is for a gene model");
    const bool finds_genes = card.task == models::Task::genes && !sites;
    label_bases(model.session(), settings, request,
                finds_genes ? exons_into(table, card) : intervals_into(table, card, confidence));
  });
  return table.take();
}

nb::dict tracks(OpenModel& model, const Request& request, const nb::callable& poll) {
  const models::Card& card = model.session().card();
  std::vector<models::BaseTrack> tracks;
  std::vector<RecordTracks> records;
  model.run(poll, [&] {
    const auto settings = model.session().annotation(request.options.reading);
    const models::BaseOutputs outputs(card);
    tracks = outputs.tracks();
    label_bases(model.session(), settings, request, [&](const pipelines::ValueRun& run) {
      if (run.is_first())
        records.push_back({run.query.origin->first.id, {tracks.size(), std::vector<float>(run.bases().size(), NAN)}});
      for (const io::Range& known : run.bases().known_stretches(run.range)) {
        for (size_t track = 0; track < tracks.size(); ++track) {
          for (int64_t at = known.start; at < known.end; ++at)
            records.back().values[track][at] = tracks[track].in(&run.rows[(at - run.range.start) * outputs.width()]);
        }
      }
    });
  });
  nb::dict by_record;
  for (auto& [id, values] : records) {
    nb::dict by_track;
    for (size_t track = 0; track < tracks.size(); ++track) {
      const std::array shape{std::ssize(values[track])};
      by_track[to_str(card.classes[tracks[track].of_class] + tracks[track].strand_ending())] =
          to_array(std::move(values[track]), shape);
    }
    by_record[to_str(id)] = by_track;
  }
  return by_record;
}

}  // namespace dnamamba::python
