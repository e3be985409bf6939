#include "pipelines/score/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "models/model_folder.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/score/variant_batch.hpp"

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

void score_variants(const ScoreOptions& options) {
  InferenceOptions inference = options.inference;
  // One base changes a sum over a window by less than bf16's rounding does. A gene's sites change far more.
  const std::optional<models::Card> stated = models::read_card(models::find_model(inference.model));
  if (!inference.common.precision && (!stated || stated->task != models::Task::genes))
    inference.common.precision = Precision::fp32;

  const Session session(inference.model, inference.common);
  const models::Card& card = session.card();
  const AlleleScorer scorer = session.allele_scorer(inference.reading, options.delta_class);
  VariantRules rules{scorer.measure(), choose_flank(options, card), scorer.both_strands(), options.skip_mismatches};
  // Progress shows between batches, and there a full one would take hours.
  constexpr size_t kEffectsAtOnceOnCpu = 128;
  if (rules.measure == Measure::gene_effect && session.runtime().device().is_cpu())
    rules.variants_at_once = kEffectsAtOnceOnCpu;
  std::string output = "value";
  if (card.task == models::Task::signal) {
    output = "total signal";
  } else if (rules.measure == Measure::head_output && card.task != models::Task::regression) {
    output = (card.labels_bases() ? "expected bases of " : "probability of ") + card.classes[scorer.head_output()];
    io::note("DNAMAMBA_DELTA is the change in the " + output + "; --class chooses another");
  }

  io::VariantReader reader(options.variants);
  io::VariantWriter writer(inference.output, reader, info_fields(rules, output));
  const io::Genome genome = io::load_genome(inference.inputs, inference.reference);
  VariantBatch batch(genome, reader, rules);
  writer.write_header(genome, session.producer(), inference.shard.mark());
  std::optional<std::string> first_contig;
  bool any_is_placed = false;
  const io::Stopwatch watch;
  io::Progress progress;
  for (int64_t count = 1; std::optional<io::Variant> variant = reader.next(); ++count) {
    if (!first_contig) first_contig = variant->contig;
    any_is_placed = any_is_placed || batch.is_placed(*variant);
    if (!inference.shard.holds(count - 1)) continue;
    batch.add(std::move(*variant));
    if (!batch.is_full()) continue;
    batch.flush(scorer, writer);
    progress.show(io::count_of(count, "variant"));
  }
  if (first_contig && !any_is_placed) {
    throw Error(fmt::format(
        "{}: none of its contigs, such as '{}', is in the reference, which has {}; use the same names in both",
        reader.name(), *first_contig, genome.some_names()));
  }
  batch.flush(scorer, writer);
  writer.commit();
  log_outcomes(batch, (inference.shard.count > 1 ? "this shard of " : "") + reader.name(), watch.seconds());
}

}  // namespace dnamamba::pipelines
