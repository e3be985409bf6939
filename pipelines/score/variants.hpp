#pragma once

#include "pipelines/api/session.hpp"
#include "pipelines/score/score.hpp"
#include "pipelines/score/variant_batch.hpp"

namespace dnamamba::pipelines {

// One base changes a sum over a window by less than bf16's rounding does. A gene's sites change far more.
inline bool variants_need_fp32(const models::Card& card) { return card.task != models::Task::genes; }

struct VariantSource {
  std::string name;
  std::function<std::optional<io::Variant>()> next;  // empty at the end
  VariantRefusal refuse;
};

// The reader must outlive it.
VariantSource variants_of(io::VariantReader& reader);

// What a session's model makes of each ALT of some variants, wherever they come from and go to.
class VariantJob {
 public:
  // The session must outlive it.
  VariantJob(const Session& session, const ScoreOptions& options);

  [[nodiscard]] const std::vector<io::InfoField>& fields() const { return fields_; }
  void run(const io::Genome& genome, const VariantSource& source, const VariantSink& sink) const;

 private:
  AlleleScorer scorer_;
  VariantRules rules_;
  Shard shard_;
  std::vector<io::InfoField> fields_;
};

// `score --variants`: the VCF again, with those values.
void score_variants(const ScoreOptions& options);

}  // namespace dnamamba::pipelines
