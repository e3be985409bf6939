#include "pipelines/metrics/calibrate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/base/log.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/metrics/calibration_fit.hpp"
#include "pipelines/metrics/confusion.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kShortest = 16, kMostContexts = 32;
constexpr int64_t kFewestReads = 64, kMostReads = 16384, kMostProbabilities = int64_t{1} << 24U;

// The same whatever the run's seed. Empty if the held-out stretches are too short for that length.
std::vector<Sample> draw_reads(const ReadSimulator& held_out, int64_t length, int64_t count) {
  std::vector<Sample> reads;
  int64_t bases = 0;
  for (int64_t index = 0; index < count; ++index) {
    io::Random random{-1, length, index};
    const int64_t label = held_out.draw_label(random);
    bases += reads.emplace_back(held_out.draw(random, label, length)).view.length();
  }
  if (4 * bases < 3 * length * count) reads.clear();
  return reads;
}

// One such class's mistakes flatten the probabilities of every class.
void warn_of_unrecognised_class(const std::vector<Prediction>& reads, const std::vector<std::string>& classes) {
  constexpr int64_t kFewestToTell = 20;
  Confusion confusion(classes);
  for (const auto& [label, probabilities] : reads) {
    if (label < classes.size()) confusion.add(label, likeliest_class(probabilities, classes.size()));
  }
  for (size_t label = 0; label < classes.size(); ++label) {
    if (confusion.total(label) < kFewestToTell ||
        confusion.recall(label) >= 1 / static_cast<double>(2 * classes.size()))
      continue;
    io::warn(fmt::format(
        "the held-out part of '{}' is hardly ever recognised, which lowers every confidence; train longer, or "
        "give it the split `train` in a sheet to calibrate without it",
        classes[label]));
  }
}

void add_length(const models::PreparedModel& model, const Runtime& runtime, const std::vector<Sample>& reads,
                int64_t length, models::Card& card) {
  std::vector<Prediction> both, forward;
  run_engine(
      model, runtime, {.output = Output::class_logits, .pool = card.pool, .context = card.context},
      [&, next = size_t{0}]() mutable -> std::optional<Query> {
        if (next == reads.size()) return std::nullopt;
        // The engine starts from the forward strand, and takes the other itself.
        const SequenceView& view = reads[next++].view;
        return Query{{{view.bases, view.range}}};
      },
      [&](auto results) {
        for (const auto& result : results) {
          const Sample& read = reads[both.size()];
          both.push_back({static_cast<size_t>(read.label), result->class_probabilities()});
          if (read.view.strand == io::Strand::reverse) result->strands[0] = result->strands[1];
          result->strand_count = 1;
          forward.push_back({static_cast<size_t>(read.label), result->class_probabilities()});
        }
      });
  if (length <= card.context && 2 * length > card.context) warn_of_unrecognised_class(both, card.classes);
  const io::Taxonomy taxonomy = card.taxonomy();
  card.both_strands.lengths.push_back(fit_calibration(both, length, taxonomy));
  card.forward_strand.lengths.push_back(fit_calibration(forward, length, taxonomy));
}

}  // namespace

void calibrate(models::Model& model, const Runtime& runtime, const ReadSimulator& held_out, int64_t bases) {
  const int64_t context = *model.card.context, longest = std::max(kShortest, kMostContexts * context);
  const int64_t share = bases / static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(longest / kShortest)));
  const int64_t most_reads = std::min(kMostReads, kMostProbabilities / std::ssize(model.card.classes));
  const models::PreparedModel prepared = runtime.prepare(model);
  for (int64_t length = kShortest; length <= longest; length *= 2) {
    // Lengths up to the context are always measured, and longer ones if the budget allows.
    if (length > context && share / length < kFewestReads) break;
    const std::vector<Sample> reads =
        draw_reads(held_out, length, std::clamp(share / length, kFewestReads, most_reads));
    if (reads.empty()) break;
    add_length(prepared, runtime, reads, length, model.card);
  }
}

}  // namespace dnamamba::pipelines
