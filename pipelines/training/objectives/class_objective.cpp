#include "pipelines/training/objectives/class_objective.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/metrics/calibrate.hpp"
#include "pipelines/metrics/calibration_fit.hpp"
#include "pipelines/metrics/confusion.hpp"

namespace dnamamba::pipelines {
namespace {

class ClassObjective : public Objective {
 public:
  ClassObjective(const io::Genome& genome, const io::Split& split, ClassTask task)
      : genome_(genome),
        task_(std::move(task)),
        valid_(by_class(split.valid)),
        training_(genome, split.train, task_.files, task_.reads),
        held_out_(genome, split.valid, task_.files, task_.reads) {
    for (size_t label = 0; label < task_.files.classes.size(); ++label) {
      const std::string& name = task_.files.classes[label];
      if (!training_.has_class(label))
        throw Error(fmt::format("the split leaves class '{}' no bases to train on; change the split options", name));
      if (!held_out_.has_class(label)) io::warn(fmt::format("class '{}' has no held-out bases", name));
    }
  }

  [[nodiscard]] Readout readout() const override { return readout_of(task_.pool); }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    const int64_t label = training_.draw_label(random);
    Sample sample = training_.draw(random, label, draw_read_length(random, task_.min_length, length));
    if (readout() == Readout::last) sample.view = sample.view.without_final_ns();
    return sample;
  }

  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const override {
    return activations.class_logits().log_softmax(1).gather(1, labels.unsqueeze(1)).sum().neg();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& /*sample*/) const override { return 1; }

  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    io::Intervals windows;
    std::vector<size_t> labels;
    int64_t skipped = 0;
    for (size_t label = 0; label < valid_.size(); ++label) {
      const auto more =
          io::tile_windows(genome_, valid_[label], length, task_.reads.max_n, most_bases / std::ssize(valid_));
      skipped += more.too_many_ns;
      windows.insert(windows.end(), more.windows.begin(), more.windows.end());
      labels.resize(windows.size(), label);
    }
    Confusion confusion(task_.files.classes);
    size_t done = 0;
    run_engine(runtime.prepare(model), runtime, {.output = Output::class_logits, .pool = task_.pool},
               window_queries(genome_, windows), [&](auto results) {
                 for (const auto& result : results) {
                   confusion.add(labels[done++], likeliest_class(result->class_probabilities(), valid_.size()));
                 }
               });
    Validation validation{{{"valid_accuracy", confusion.accuracy()},
                           {"valid_mean_recall", confusion.mean_recall()},
                           {"valid_windows", done}},
                          fmt::format("accuracy {:.4f}, mean recall {:.4f} on {} held-out windows of up to {} bases{}",
                                      confusion.accuracy(), confusion.mean_recall(), done, length,
                                      skipped == 0 ? "" : fmt::format(" ({} skipped for --max-n)", skipped))};
    validation.learning = assess_learning(std::array{confusion.z_score()}, static_cast<int64_t>(done));
    if (valid_.size() <= kMostConfusionClasses)
      validation.shown.emplace_back(kConfusionFile, validation.reports[kConfusionFile] = confusion.tsv());
    return validation;
  }

  void finish(models::Model& model, const Runtime& runtime, int64_t bases, Validation& validation) const override {
    // A short run's validation can have too few windows to tell a good model from chance.
    constexpr int64_t kTellingWindows = 64, kMostExtraBases = int64_t{1} << 16U;
    if (validation.learning != Learning::shown && validation.metrics.at("valid_windows") < kTellingWindows) {
      const int64_t length = *model.card.context;
      validation =
          validate(model, runtime, length, std::max(bases, std::min(kTellingWindows * length, kMostExtraBases)));
    }
    // With one class, always naming it would pass for perfect.
    if (held_out_.classes_present() > 1) calibrate(model, runtime, held_out_, bases);
    const models::Calibration& calibration = model.card.both_strands;
    if (calibration.lengths.empty()) {
      io::warn("too little was held out to calibrate the model's confidence");
      return;
    }
    if (validation.learning != Learning::shown) {
      model.card.both_strands.forget_precision();
      model.card.forward_strand.forget_precision();
    }
    validation.reports[kCalibrationFile] = calibration_tsv(calibration);
    validation.shown.emplace_back("held-out reads after calibration", calibration_tsv(calibration, kDefaultConfidence));
  }

 private:
  [[nodiscard]] std::vector<io::Intervals> by_class(const io::Intervals& intervals) const {
    std::vector<io::Intervals> result(task_.files.classes.size());
    for (const io::Interval& interval : intervals) {
      result[task_.files.files[genome_.contigs[interval.contig].file].label].push_back(interval);
    }
    return result;
  }

  const io::Genome& genome_;
  ClassTask task_;
  std::vector<io::Intervals> valid_;
  ReadSimulator training_, held_out_;
};

}  // namespace

std::unique_ptr<Objective> make_class_objective(const io::Genome& genome, const io::Split& split, ClassTask task) {
  return std::make_unique<ClassObjective>(genome, split, std::move(task));
}

}  // namespace dnamamba::pipelines
