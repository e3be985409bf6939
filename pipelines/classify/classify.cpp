#include "pipelines/classify/classify.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/classify/many_samples.hpp"
#include "pipelines/classify/sample_outputs.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/region_queries.hpp"

namespace dnamamba::pipelines {
namespace {

// The outputs of all samples together. They have a folder of their own, where no sample's name can clash with theirs.
struct JointOutputs {
  std::string table, page;
};

io::Outputs outputs_of(const std::vector<ReadSample>& samples) {
  io::Outputs outputs;
  for (const ReadSample& sample : samples) outputs.add(sample.outputs());
  return outputs;
}

void check_model_suits(const ClassifyOptions& options, const models::Card& card) {
  require_ability(card, options.inference.model, models::Ability::classify);
  if (!card.index && (!options.abundance.empty() || !options.foreign.empty())) {
    throw UsageError(
        fmt::format("--abundance and --foreign need a model with a k-mer index, such as {}, and {} has none",
                    kDefaultClassifier, options.inference.model));
  }
  if (card.task == models::Task::classification) return;
  if (options.format != CallFormat::tsv || !options.report.empty() || !options.html.empty() ||
      !options.reads_out.empty()) {
    throw UsageError(
        fmt::format("{} is a {} model; --format kraken, --report, --html and --reads-out need one that chooses a class",
                    options.inference.model, models::kTaskNames[static_cast<size_t>(card.task)]));
  }
}

void check_files(const ClassifyOptions& options, const std::vector<ReadSample>& samples, const JointOutputs& joint) {
  std::vector<std::string> inputs{options.samples, options.inference.reference, options.regions};
  for (const ReadSample& sample : samples) std::ranges::copy(sample.inputs(), std::back_inserter(inputs));
  if (samples.size() > 1 || samples.at(0).has_two_mate_files())
    io::check_rereadable_inputs({options.inference.reference}, "a run of several samples or of pairs");
  if (samples.size() > 1) io::check_rereadable_inputs({options.regions}, "a run of several samples");
  io::Outputs outputs = outputs_of(samples);
  outputs.add({.results = {joint.table, joint.page}});
  check_paths(options.inference.model, inputs, outputs, options.inference.common.force);
}

RunFacts facts_of(const ClassifyOptions& options, const Session& session, const Classification& how) {
  RunFacts facts{session.producer(),
                 session.card().provenance.value("description", ""),
                 {{"Device", session.runtime().describe()},
                  {"Confidence", fmt::format("{}", how.classifier.threshold)},
                  {"Adapters and tails", how.settings.screen != Screen::nothing ? "cut" : "not looked for"}}};
  const auto add_count = [&](const char* name, std::optional<int64_t> count) {
    if (count) facts.settings.emplace_back(name, std::to_string(*count));
  };
  add_count("Longest piece", how.settings.context);
  add_count("Window", options.inference.window);
  add_count("Step", options.step);
  add_count("Only the first", options.max_reads);
  if (!options.regions.empty()) facts.settings.emplace_back("Regions", io::plain_name(options.regions));
  if (const Shard shard = options.inference.shard; shard.count > 1)
    facts.settings.emplace_back("Shard", fmt::format("{} of {}", shard.index + 1, shard.count));
  return facts;
}

QuerySource first_of(QuerySource source, std::optional<int64_t> count) {
  if (!count) return source;
  return [source = std::move(source), count = *count, taken = int64_t{0}]() mutable -> std::optional<Query> {
    std::optional<Query> query = source();
    if (!query || taken++ < count) return query;
    io::note(fmt::format("stopped after the first {}, which in a sorted file are no fair sample", count));
    return std::nullopt;
  };
}

// Their rows are named by the contig.
QuerySource named_region_queries(const Regions& regions, const ClassifyOptions& options) {
  return [&regions, source = region_queries(regions, options.inference.window, options.step)] {
    std::optional<Query> query = source();
    if (!query) return query;
    const std::string& name = regions.genome.contigs[regions.rows[query->region].interval.contig].name;
    query->origin = std::make_shared<const io::Fragment>(io::Fragment{{.id = name}});
    return query;
  };
}

struct ClassifyRun {
  const ClassifyOptions& options;
  const Session& session;
  const InferenceOptions& inference = options.inference;
  Classification how =
      session.classification({inference.reading, options.confidence, options.scans(), !options.no_screen});
  RunFacts facts = facts_of(options, session, how);
  ReadSelection selection{options, session.card()};

  [[nodiscard]] SampleSummary classify(const ReadSample& sample) const {
    SampleOutputs outputs(options, sample, how.classifier, selection, facts, session.runtime().threads());
    const auto run = [&](QuerySource all) {
      session.run(how.settings, sharded(first_of(std::move(all), options.max_reads), inference.shard),
                  [&](auto results) { outputs.add(results, session.prepared()); });
    };
    if (!options.regions.empty()) {
      const Regions regions = load_regions(options.regions, sample.inputs(), inference.reference);
      run(named_region_queries(regions, options));
      return outputs.commit(nullptr);
    }
    // With --max-reads one thread reads, as reading ahead would count records past the limit.
    io::FragmentReader reader(sample.files, inference.reference,
                              sample.reads.first.empty() ? io::Originals::dropped : io::Originals::kept,
                              options.max_reads ? 1 : session.runtime().threads());
    run(fragment_queries(reader.fragments(), inference.window, options.step));
    return outputs.commit(&reader);
  }
};

void classify_all(const ClassifyOptions& options, const std::vector<ReadSample>& samples, const JointOutputs& joint,
                  const std::function<void(size_t)>& done) {
  check_files(options, samples, joint);
  const Session session(options.inference.model, options.inference.common);
  check_model_suits(options, session.card());
  const ClassifyRun run{options, session};
  if (!options.outdir.empty()) io::make_output_folder(options.outdir);
  std::vector<SampleSummary> summaries;
  for (const ReadSample& sample : samples) {
    if (!options.samples.empty()) io::note("sample " + sample.name);
    summaries.push_back(run.classify(sample));
    done(summaries.size() - 1);
  }
  if (joint.table.empty() || !run.how.classifier.chooses_taxon()) return;
  io::make_output_folder(std::filesystem::path(joint.table).parent_path());
  io::write_file(joint.table, taxon_by_sample_table(summaries, run.how.classifier.taxonomy));
  io::write_file(joint.page, many_samples_page(summaries, run.how.classifier, run.facts));
  io::note(fmt::format("wrote {} and {}", joint.table, joint.page));
}

}  // namespace

void classify(const ClassifyOptions& options) {
  const std::filesystem::path folder = std::filesystem::path(options.outdir) / "summary";
  const bool joins = !options.outdir.empty() && options.inference.shard.count == 1;
  classify_all(options, list_samples(options),
               joins ? JointOutputs{folder / "samples.tsv", folder / "samples.html"} : JointOutputs(),
               [](size_t /*sample*/) {});
}

void dry_run_classification(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                            const models::Card& card) {
  const Runtime runtime(options.inference.common);
  check_model_suits(options, card);
  const ReadSelection selection(options, card);
  // The pipeline removes its own earlier outputs before it writes them again.
  io::guard_outputs(outputs_of(samples), {}, /*force=*/true);
  for (const ReadSample& sample : samples) {
    for (const std::string& path : sample.outputs().results) io::check_text_name(path);
    io::FragmentReader reader(sample.files, options.inference.reference);
    while (reader.next()) continue;
  }
}

void classify_samples(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                      const std::function<void(size_t)>& done) {
  classify_all(options, samples, {}, done);
}

}  // namespace dnamamba::pipelines
