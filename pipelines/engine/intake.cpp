#include "pipelines/engine/intake.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/base/error.hpp"
#include "io/sequence/artefacts.hpp"
#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {
namespace {

// Cuts off what the sequencer added. A query that holds nothing else stays whole, and says so.
void screen(Query& query, bool windows) {
  size_t kept = 0;
  std::string_view artefact;
  for (const SequenceView& mate : query.mates) {
    const io::Screened result = windows ? io::screen_window(*mate.bases, mate.range) : io::screen_read(*mate.bases);
    if (!result.artefact.empty()) {
      artefact = result.artefact;
    } else if (mate.known_bases() > 0) {
      query.mates[kept++] = {mate.bases, result.kept, mate.strand};
    }
  }
  if (kept == 0) {
    query.artefact = artefact;
  } else {
    query.mates.resize(kept);
  }
}

// It allows for a kept copy of the record, with a letter and a quality for each base.
int64_t bytes_of_query(const Query& query) {
  int64_t bytes = sizeof(Query);
  for (const SequenceView& mate : query.mates) bytes += 2 * mate.length();
  return bytes;
}

}  // namespace

std::optional<int64_t> only_length(const models::Model& model, const EngineSettings& settings) {
  return settings.output == Output::class_logits ? model.card.aligned_length : std::nullopt;
}

void check_length(int64_t length, std::optional<int64_t> only, std::string_view subject) {
  if (!only || length == *only) return;
  throw Error(fmt::format(
      "the model has an aligned head, so it takes exactly {} bases, and {} has {}; for other lengths, train with "
      "--head pooled",
      *only, subject, length));
}

Intake::Intake(QuerySource source, const models::Model& model, const EngineSettings& settings, int64_t batch_rows,
               int64_t threads)
    : source_(std::move(source)),
      screen_(settings.screen),
      strand_count_(settings.both_strands ? 2 : 1),
      orients_(model.index && !settings.both_strands && !settings.bin),
      only_length_(only_length(model, settings)),
      batch_rows_(batch_rows) {
  if (threads < io::kThreadsWorthReadingAhead) return;
  ahead_.emplace(std::move(source_), 4 * batch_rows, bytes_of_query);
  source_ = [this] { return ahead_->next(); };
}

std::shared_ptr<Result> Intake::next() {
  if (given_ == results_.size()) take_more();
  if (results_.empty()) return nullptr;
  std::shared_ptr<Result> result = std::move(results_[given_++]);
  // Here, so that the first in the file is the one that is named.
  if (const Query& query = result->query; only_length_) {
    const std::string subject = query.origin ? "'" + query.origin->first.id + "'" : "a sequence";
    for (const SequenceView& mate : query.mates) check_length(mate.length(), only_length_, subject);
  }
  return result;
}

void Intake::take_more() {
  queries_.clear();
  for (int64_t room = batch_rows_; source_ && room > 0;) {
    if (std::optional<Query> query = source_()) {
      room -= bytes_of_query(*query) / 2;
      queries_.push_back(std::move(*query));
    } else {
      source_ = nullptr;
    }
  }
  results_.resize(queries_.size());
  given_ = 0;
  for_each_stretch(queries_.size(), [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) results_[i] = prepared(std::move(queries_[i]));
  });
}

std::shared_ptr<Result> Intake::prepared(Query query) const {
  if (screen_ != Screen::nothing) screen(query, screen_ == Screen::windows);
  for (SequenceView& mate : query.mates) {
    if (orients_ && !query.supervision) mate.strand = mate.bases->canonical_strand(mate.range);
  }
  auto result = std::make_shared<Result>();
  result->query = std::move(query);
  result->strand_count = strand_count_;
  return result;
}

}  // namespace dnamamba::pipelines
