#include "pipelines/score/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "models/model_folder.hpp"

namespace dnamamba::pipelines {
namespace {

int64_t choose_flank(const ScoreOptions& options, const models::Card& card) {
  const int64_t longest_default = card.task == models::Task::genes ? 2048 : 4096;
  if (options.flank > io::kLongestWindow / 2) throw UsageError("--flank must be at most 512Ki");
  const int64_t flank =
      options.flank.value_or(std::min(longest_default, (card.context.value_or(kDefaultWindow) - 1) / 2));
  if (card.context && 2 * flank > *card.context)
    io::warn(fmt::format("the windows are longer than the {} bases that the model was trained on", *card.context));
  return flank;
}

void log_outcomes(const VariantBatch& batch, const std::string& file, double seconds) {
  if (batch.outcomes().empty()) io::warn(file + " holds no variants");
  for (const auto& [reason, count] : batch.outcomes()) {
    io::note(reason.empty()
                 ? fmt::format("{} scored in {}", io::count_of(count, "allele"), io::format_duration(seconds))
                 : fmt::format("{} without a score: {}", io::count_of(count, "allele"), reason));
  }
}

}  // namespace

VariantSource variants_of(io::VariantReader& reader) {
  return {reader.name(), [&reader] { return reader.next(); }, std::bind_front(&io::VariantReader::fail, &reader)};
}

VariantJob::VariantJob(const Session& session, const ScoreOptions& options)
    : scorer_(session.allele_scorer(options.inference.reading, options.delta_class)),
      rules_{scorer_.measure(), choose_flank(options, session.card()), scorer_.both_strands(), options.skip_mismatches},
      shard_(options.inference.shard) {
  // Progress shows between batches, and on a CPU a full one would take hours.
  constexpr size_t kEffectsAtOnceOnCpu = 128;
  if (rules_.measure == Measure::gene_effect && session.runtime().device().is_cpu())
    rules_.variants_at_once = kEffectsAtOnceOnCpu;
  const models::Card& card = session.card();
  std::string output = "value";
  if (card.task == models::Task::signal) {
    output = "total signal";
  } else if (rules_.measure == Measure::head_output && card.task != models::Task::regression) {
    output = (card.labels_bases() ? "expected bases of " : "probability of ") + card.classes[scorer_.head_output()];
    io::note("DNAMAMBA_DELTA is the change in the " + output + "; --class chooses another");
  }
  fields_ = info_fields(rules_, output);
}

void VariantJob::run(const io::Genome& genome, const VariantSource& source, const VariantSink& sink) const {
  VariantBatch batch(genome, rules_, source.refuse);
  std::optional<std::string> first_contig;
  bool any_is_placed = false;
  const io::Stopwatch watch;
  io::Progress progress;
  for (int64_t count = 1; std::optional<io::Variant> variant = source.next(); ++count) {
    if (!first_contig) first_contig = variant->contig;
    any_is_placed = any_is_placed || batch.is_placed(*variant);
    if (!shard_.holds(count - 1)) continue;
    batch.add(std::move(*variant));
    if (!batch.is_full()) continue;
    batch.flush(scorer_, sink);
    progress.show(io::count_of(count, "variant"));
  }
  if (first_contig && !any_is_placed) {
    throw Error(fmt::format(
        "{}: none of its contigs, such as '{}', is in the reference, which has {}; use the same names in both",
        source.name, *first_contig, genome.some_names()));
  }
  batch.flush(scorer_, sink);
  log_outcomes(batch, (shard_.count > 1 ? "this shard of " : "") + source.name, watch.seconds());
}

void score_variants(const ScoreOptions& options) {
  InferenceOptions inference = options.inference;
  const std::optional<models::Card> stated = models::read_card(models::find_model(inference.model));
  if (!inference.common.precision && (!stated || variants_need_fp32(*stated)))
    inference.common.precision = Precision::fp32;
  const Session session(inference.model, inference.common);
  const VariantJob job(session, options);

  io::VariantReader reader(options.variants);
  io::VariantWriter writer(inference.output, reader, job.fields());
  const io::Genome genome = io::load_genome(inference.inputs, inference.reference);
  writer.write_header(genome, session.producer(), inference.shard.mark());
  job.run(genome, variants_of(reader), std::bind_front(&io::VariantWriter::write, &writer));
  writer.commit();
}

}  // namespace dnamamba::pipelines
