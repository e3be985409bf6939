#include "pipelines/training/objectives/taxon_objective.hpp"

#include <algorithm>

#include "io/base/error.hpp"
#include "pipelines/datasets/read_simulator.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/engine/head_outputs.hpp"
#include "pipelines/metrics/taxon_rates.hpp"
#include "pipelines/metrics/taxon_scores.hpp"

namespace dnamamba::pipelines {
namespace {

class TaxonObjective : public Objective {
 public:
  TaxonObjective(const TaxonGenomes& genomes, const TaxonIndex& index, TaxonReadRecipe recipe, int64_t min_length)
      : taxonomy_(index.taxonomy()),
        min_length_(min_length),
        training_(genomes, genomes.split.train, index, {recipe.max_n, recipe.errors, recipe.decoys, /*augments=*/true}),
        held_out_(genomes, genomes.split.valid, index, recipe) {
    if (training_.is_empty() || held_out_.is_empty())
      throw Error("the split leaves no bases to train on, or none to validate on; change the split options");
  }

  [[nodiscard]] Readout readout() const override { return Readout::mean; }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    return training_.draw(random, draw_read_length(random, min_length_, length)).sample;
  }

  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const override {
    return activations.taxon_loss(labels);
  }

  [[nodiscard]] int64_t loss_terms(const Sample& /*sample*/) const override { return 1; }

  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    TaxonScores scores(taxonomy_);
    call_held_out(model, runtime, length, most_bases,
                  [&](const auto& read, const auto& taxa) { scores.add(read, taxa); });
    return {.metrics = scores.metrics(), .summary = scores.summary()};
  }

  void finish(models::Model& model, const Runtime& runtime, int64_t bases, Validation& validation) const override {
    // Reads enough for each row of the tables, where a base costs little.
    const int64_t fewest = model.backbone().patch() << 18U, most = model.backbone().patch() << 21U;
    TaxonScores scores(taxonomy_);
    // A graft keeps the rates of the model that it starts from.
    std::optional<TaxonRates> rates;
    if (model.card.index->rates.empty()) rates.emplace(taxonomy_, *model.card.index);
    call_held_out(model, runtime, *model.card.context, std::clamp(bases, fewest, most),
                  [&](const auto& read, const auto& taxa) {
                    scores.add(read, taxa);
                    if (rates) rates->add(read, taxa);
                  });
    if (rates) rates->write_to_card(training_.label_shares());
    validation = {.metrics = scores.metrics(), .summary = scores.summary(), .learning = scores.learning()};
    validation.shown = {{"calls on simulated reads", validation.reports[kValidationFile] = scores.calls_tsv()},
                        {"how often a taxon of each probability is right",
                         validation.reports[kCalibrationFile] = scores.calibration_tsv()}};
  }

 private:
  // On the same reads whatever the run's seed.
  void call_held_out(const models::Model& model, const Runtime& runtime, int64_t length, int64_t most_bases,
                     const std::function<void(const TaxonRead&, const models::Candidates&)>& take) const {
    std::vector<TaxonRead> reads;
    for (int64_t bases = 0; bases < most_bases; bases += reads.back().sample.view.length()) {
      io::Random random{-1, std::ssize(reads)};
      reads.push_back(held_out_.draw(random, draw_read_length(random, min_length_, length)));
    }
    const models::PreparedModel prepared = runtime.prepare(model);
    size_t done = 0;
    run_engine(
        prepared, runtime, {.output = Output::class_logits, .both_strands = false},
        [&, next = size_t{0}]() mutable -> std::optional<Query> {
          if (next == reads.size()) return std::nullopt;
          const Sample& sample = reads[next++].sample;
          return Query{.mates = {sample.view}, .supervision = sample.supervision};
        },
        [&](auto results) {
          for (const auto& result : results) take(reads[done++], taxon_candidates(*result, prepared));
        });
  }

  const io::Taxonomy& taxonomy_;
  int64_t min_length_;
  TaxonReads training_, held_out_;
};

}  // namespace

std::unique_ptr<Objective> make_taxon_objective(const TaxonGenomes& genomes, const TaxonIndex& index,
                                                TaxonReadRecipe recipe, int64_t min_length) {
  return std::make_unique<TaxonObjective>(genomes, index, recipe, min_length);
}

}  // namespace dnamamba::pipelines
