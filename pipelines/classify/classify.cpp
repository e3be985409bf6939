#include "pipelines/classify/classify.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "pipelines/classify/predictions.hpp"
#include "pipelines/classify/sample_outputs.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/engine_settings.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {
namespace {

io::Outputs outputs_of(const std::vector<ReadSample>& samples) {
  io::Outputs outputs;
  for (const ReadSample& sample : samples) outputs.add(sample.outputs());
  return outputs;
}

void check_files(const ClassifyOptions& options, const std::vector<ReadSample>& samples) {
  std::vector<std::string> inputs{options.samples, options.inference.reference};
  for (const ReadSample& sample : samples) std::ranges::copy(sample.inputs(), std::back_inserter(inputs));
  if (samples.size() > 1 || samples.at(0).has_two_mate_files())
    io::check_rereadable_inputs({options.inference.reference}, "a run of several samples or of pairs");
  check_paths(options.inference.model, inputs, outputs_of(samples), options.inference.common.force);
}

QuerySource sample_queries(io::FragmentReader& reader, const InferenceOptions& options) {
  return sharded(fragment_queries(reader, options.window), options.shard);
}

void predict(const Predictions& predictions, const std::vector<ReadSample>& samples, const models::Model& model,
             const Runtime& runtime, const EngineSettings& settings, const std::function<void(size_t)>& done) {
  const ClassifyOptions& options = predictions.options;
  predictions.check_options();
  if (!options.outdir.empty()) io::make_output_folder(options.outdir);
  for (const ReadSample& sample : samples) {
    io::FragmentReader reader(sample.files, options.inference.reference);
    RowWriter rows(sample.calls, predictions.columns(), options.inference.shard);
    run_engine(model, runtime, settings, sample_queries(reader, options.inference),
               [&](auto results) { rows.add(results, [&](size_t i) { return predictions.line(*results[i]); }); });
    reader.log_summary();
    rows.commit();
    done(&sample - samples.data());
  }
}

}  // namespace

void classify(const ClassifyOptions& options) {
  classify_samples(options, list_samples(options), [](size_t /*sample*/) {});
}

void dry_run_classification(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                            const models::Card& card) {
  const Runtime runtime(options.inference.common);
  require_ability(card, options.inference.model, models::Ability::classify);
  if (card.task == models::Task::classification) {
    const ReadSelection selection(options, card.taxonomy());
  } else {
    Predictions{options, card}.check_options();
  }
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
  const Runtime runtime(inference.common);
  const models::Model model = open_model(inference.model, runtime);
  const models::Card& card = model.card;
  require_ability(card, inference.model, models::Ability::classify);
  const EngineSettings settings = choose_engine_settings(inference, card, runtime, Output::class_logits, card.pool);
  if (card.task != models::Task::classification) {
    predict({options, card}, samples, model, runtime, settings, done);
    return;
  }
  const Classifier classifier{card.taxonomy(), settings.both_strands ? card.both_strands : card.forward_strand,
                              threshold_for(options, card), inference.window.has_value(), card.takes_reads};
  if (!classifier.calibration.lengths.empty() && settings.context != card.context)
    io::warn("the model was calibrated at its own context, so with --context its confidence may be off");
  const ReadSelection selection(options, classifier.taxonomy);
  if (!options.outdir.empty()) io::make_output_folder(options.outdir);

  for (const ReadSample& sample : samples) {
    if (!options.samples.empty()) io::note("sample " + sample.name);
    io::FragmentReader reader(sample.files, inference.reference,
                              sample.reads.first.empty() ? io::Originals::dropped : io::Originals::kept);
    SampleOutputs outputs(options, sample, classifier, selection, producer_of(inference.model, card),
                          runtime.threads());
    const QuerySource queries = sample_queries(reader, inference);
    run_engine(model, runtime, settings,
               options.no_screen || !card.takes_reads ? queries : screened(queries, classifier.windows),
               [&](auto results) { outputs.add(results); });
    outputs.commit(reader);
    done(&sample - samples.data());
  }
}

}  // namespace dnamamba::pipelines
