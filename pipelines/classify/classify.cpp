#include "pipelines/classify/classify.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/classify/sample_outputs.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {
namespace {

io::Outputs outputs_of(const std::vector<ReadSample>& samples) {
  io::Outputs outputs;
  for (const ReadSample& sample : samples) outputs.add(sample.outputs());
  return outputs;
}

void check_model_suits(const ClassifyOptions& options, const models::Card& card) {
  require_ability(card, options.inference.model, models::Ability::classify);
  if (card.task == models::Task::classification) return;
  if (options.format != CallFormat::tsv || !options.report.empty() || !options.html.empty() ||
      !options.reads_out.empty()) {
    throw UsageError(
        fmt::format("{} is a {} model; --format kraken, --report, --html and --reads-out need one that chooses a class",
                    options.inference.model, models::kTaskNames[static_cast<size_t>(card.task)]));
  }
}

void check_files(const ClassifyOptions& options, const std::vector<ReadSample>& samples) {
  std::vector<std::string> inputs{options.samples, options.inference.reference};
  for (const ReadSample& sample : samples) std::ranges::copy(sample.inputs(), std::back_inserter(inputs));
  if (samples.size() > 1 || samples.at(0).has_two_mate_files())
    io::check_rereadable_inputs({options.inference.reference}, "a run of several samples or of pairs");
  check_paths(options.inference.model, inputs, outputs_of(samples), options.inference.common.force);
}

}  // namespace

void classify(const ClassifyOptions& options) {
  classify_samples(options, list_samples(options), [](size_t /*sample*/) {});
}

void dry_run_classification(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                            const models::Card& card) {
  const Runtime runtime(options.inference.common);
  check_model_suits(options, card);
  const ReadSelection selection(options, card.taxonomy());
  // The pipeline removes its own earlier outputs before it writes them again.
  io::guard_outputs(outputs_of(samples), {}, /*force=*/true);
  for (const ReadSample& sample : samples) {
    for (const std::string& path : {sample.calls, sample.report, sample.html}) io::check_text_name(path);
    io::FragmentReader reader(sample.files, options.inference.reference);
    while (reader.next()) continue;
  }
}

void classify_samples(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                      const std::function<void(size_t)>& done) {
  const InferenceOptions& inference = options.inference;
  check_files(options, samples);
  const Session session(inference.model, inference.common);
  const models::Card& card = session.card();
  check_model_suits(options, card);
  const Classification how =
      session.classification({inference.reading, options.confidence, inference.window.has_value(), !options.no_screen});
  const Classifier& classifier = how.classifier;
  const ReadSelection selection(options, classifier.taxonomy);
  if (!options.outdir.empty()) io::make_output_folder(options.outdir);

  for (const ReadSample& sample : samples) {
    if (!options.samples.empty()) io::note("sample " + sample.name);
    io::FragmentReader reader(sample.files, inference.reference,
                              sample.reads.first.empty() ? io::Originals::dropped : io::Originals::kept);
    SampleOutputs outputs(options, sample, classifier, selection, session.producer(), session.runtime().threads());
    session.run(how, sharded(fragment_queries(reader, inference.window), inference.shard),
                [&](auto results) { outputs.add(results, session.prepared()); });
    outputs.commit(reader);
    done(&sample - samples.data());
  }
}

}  // namespace dnamamba::pipelines
