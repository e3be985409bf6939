#include "pipelines/training/objectives/label_objective.hpp"

#include <ATen/ops/log_sigmoid.h>
#include <fmt/format.h>

#include <cmath>

#include "io/base/units.hpp"
#include "pipelines/datasets/labelled_windows.hpp"
#include "pipelines/metrics/base_metrics.hpp"

namespace dnamamba::pipelines {
namespace {

// Sites are so rare that the regions would otherwise take all of the model.
constexpr double kSiteWeight = 100;
// Which kind of noncoding sequence a base is in can hardly be told, and is the same for most of a window. At full
// weight, that gradient's noise drowns the rest.
constexpr double kNoncodingWeight = 0.03;

// The defaults come first, so they win a tie.
std::vector<models::Decoding> decodings_to_try() {
  std::vector<models::Decoding> all;
  const models::Decoding usual;
  for (const double coding : {1., 0.5, 2., 4.}) {
    for (const double intron : {1., 0.25, 5., 25.}) {
      for (const double splice : {0., 1., -1.})
        all.push_back({coding * usual.coding_weight, intron * usual.intron_weight, splice + usual.splice_bonus});
    }
  }
  return all;
}

Validation validation_of(const BaseMetrics& measured) {
  Validation validation{.metrics = io::Json::object(), .learning = measured.learning};
  for (const auto& [name, of_class, value, count] : measured.metrics) {
    const bool is_headline = of_class.empty() || (name == "top_k" && (of_class == "donor" || of_class == "acceptor")) ||
                             (name == "f1" && of_class == "exon");
    if (!is_headline) continue;
    validation.metrics[fmt::format("valid_{}{}", of_class.empty() ? "" : of_class + '_', name)] = value;
    validation.summary += fmt::format("{}{} {:.4f}, ", of_class.empty() ? "" : of_class + ' ', name, value);
  }
  validation.summary += "on " + io::format_bases(static_cast<double>(measured.metrics[0].count)) + " held out";
  validation.reports[kValidationFile] = metrics_tsv(measured.metrics);
  return validation;
}

class LabelObjective : public Objective {
 public:
  LabelObjective(models::Card card, const BaseLabels& labels, const io::Split& split)
      : card_(std::move(card)), labels_(labels), windows_(labels, split.train), valid_(split.valid) {}

  [[nodiscard]] Readout readout() const override { return Readout::mean; }
  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override { return windows_.draw(random, length); }

  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& /*labels*/) const override {
    const at::Tensor logits = activations.base_logits(), given = activations.base_targets();
    const at::Tensor targets = given.narrow(1, 0, logits.size(1)), weights = given.narrow(1, logits.size(1), 1);
    if (card_.task == models::Task::signal)
      return (weights * (logits - (targets - card_.value_mean) / card_.value_deviation).square()).sum();
    if (card_.task == models::Task::intervals)
      return (weights * ((1 - targets) * logits - at::log_sigmoid(logits))).sum();
    const auto by_kind = [](const at::Tensor& rows) {
      return rows.reshape({-1, models::kGeneColumns})
          .split({models::kNoSite, models::kGeneColumns - models::kNoSite}, 1);
    };
    const std::vector<at::Tensor> predicted = by_kind(logits), truths = by_kind(targets * weights);
    const std::vector<at::Tensor> regions = predicted[0].log_softmax(1).split(models::kCodon, 1),
                                  true_regions = truths[0].split(models::kCodon, 1);
    const at::Tensor noncoding = regions[0].logsumexp(1, /*keepdim=*/true);
    return -(true_regions[1] * regions[1]).sum() -
           (true_regions[0] * (noncoding + kNoncodingWeight * (regions[0] - noncoding))).sum() -
           kSiteWeight * (truths[1] * predicted[1].log_softmax(1)).sum();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& sample) const override { return sample.view.known_bases(); }

  // Always at the full length, so that any two can be compared.
  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t /*length*/,
                                    int64_t most_bases) const override {
    constexpr int64_t kFewestTellingBases = int64_t{256} << 10U;
    const BaseMetrics measured = measure(model, runtime, most_bases, {});
    Validation validation = validation_of(measured);
    // A handful of sites would choose a model by luck.
    if (most_bases >= std::min(kFewestTellingBases, labels_.genome->known_bases(valid_)) &&
        !std::isnan(measured.metrics[0].value))
      validation.selection_metric = measured.metrics[0].value;
    return validation;
  }

  void finish(models::Model& model, const Runtime& runtime, int64_t bases, Validation& validation) const override {
    constexpr int64_t kMostDecodedBases = int64_t{16} << 20U;
    if (card_.task == models::Task::genes) {
      const BaseMetrics measured = measure(model, runtime, std::min(bases, kMostDecodedBases), decodings_to_try());
      model.card.decoding = measured.decoding;
      validation = validation_of(measured);
    }
    validation.shown.emplace_back("held-out bases", validation.reports[kValidationFile]);
  }

 private:
  [[nodiscard]] BaseMetrics measure(const models::Model& model, const Runtime& runtime, int64_t most_bases,
                                    std::vector<models::Decoding> decodings) const {
    // Long stretches cut few genes, and several are less alike than one.
    constexpr int64_t kFewestStretches = 16;
    const io::Genome& genome = *labels_.genome;
    const int64_t stretch = std::max(most_bases / kFewestStretches, std::min(most_bases, *card_.context));
    const io::Intervals intervals = genome.known_bases(valid_) <= most_bases
                                        ? valid_
                                        : io::tile_windows(genome, valid_, stretch, 1, most_bases).windows;
    const EngineSettings settings{.output = Output::base_logits, .context = card_.context, .bin = 1};
    return measure_bases(runtime.prepare(model), runtime, settings, {labels_, intervals, std::move(decodings)});
  }

  models::Card card_;
  const BaseLabels& labels_;
  LabelledWindows windows_;
  io::Intervals valid_;
};

}  // namespace

std::unique_ptr<Objective> make_label_objective(const models::Card& card, const BaseLabels& labels,
                                                const io::Split& split) {
  return std::make_unique<LabelObjective>(card, labels, split);
}

}  // namespace dnamamba::pipelines
