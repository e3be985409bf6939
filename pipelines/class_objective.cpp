#include "pipelines/class_objective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.hpp"
#include "io/log.hpp"
#include "pipelines/confusion.hpp"
#include "pipelines/engine.hpp"
#include "pipelines/genome_windows.hpp"

namespace dnamamba::pipelines {
namespace {

class ClassObjective : public Objective {
 public:
  ClassObjective(const io::Genome& genome, const io::Split& split, ClassTask task)
      : genome_(genome), task_(std::move(task)), valid_(by_class(split.valid)) {
    const auto train = by_class(split.train);
    for (size_t label = 0; label < task_.classes.size(); ++label) {
      if (genome.known_bases(train[label]) == 0) {
        throw Error(fmt::format("the split leaves class '{}' no bases to train on; change the split options",
                                task_.classes[label]));
      }
      if (genome.known_bases(valid_[label]) == 0)
        io::warn(fmt::format("class '{}' has no held-out bases", task_.classes[label]));
      samplers_.emplace_back(genome, train[label]);
    }
  }

  [[nodiscard]] Readout readout() const override {
    return task_.pool == models::Pool::mean ? Readout::mean : Readout::last;
  }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    const int64_t label = random.below(std::ssize(samplers_));
    const double shortest = static_cast<double>(std::min(task_.min_length, length)) / static_cast<double>(length);
    const int64_t drawn = std::llround(static_cast<double>(length) * std::pow(shortest, random.uniform()));
    const Slice slice = on_random_strand(genome_, samplers_[label].sample(random, drawn, task_.max_n), random);
    return {readout() == Readout::last ? slice.without_final_ns() : slice, label};
  }

  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const override {
    const at::Tensor logits = activations.class_logit_sums() / activations.marked.unsqueeze(1);
    return logits.log_softmax(1).gather(1, labels.unsqueeze(1)).sum().neg();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& /*sample*/) const override { return 1; }

  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    io::Intervals windows;
    std::vector<size_t> labels;
    int64_t skipped = 0;
    for (size_t label = 0; label < valid_.size(); ++label) {
      const auto more = io::tile_windows(genome_, valid_[label], length, task_.max_n, most_bases / std::ssize(valid_));
      skipped += more.too_many_ns;
      windows.insert(windows.end(), more.windows.begin(), more.windows.end());
      labels.resize(windows.size(), label);
    }
    Confusion confusion(task_.classes);
    size_t done = 0;
    run_engine(model, runtime, {.output = Output::class_logits, .pool = task_.pool}, window_queries(genome_, windows),
               [&](auto results) {
                 for (const auto& result : results) {
                   const auto chances = result->class_probabilities();
                   confusion.add(labels[done++], std::max_element(chances.begin(), chances.end()) - chances.begin());
                 }
               });
    return {{{"valid_accuracy", confusion.accuracy()},
             {"valid_mean_recall", confusion.mean_recall()},
             {"valid_windows", done}},
            fmt::format("accuracy {:.4f}, mean recall {:.4f} on {} held-out windows of up to {} bases{}",
                        confusion.accuracy(), confusion.mean_recall(), done, length,
                        skipped == 0 ? "" : fmt::format(" ({} skipped for --max-n)", skipped)),
            {{"confusion.tsv", confusion.tsv()}}};
  }

 private:
  [[nodiscard]] std::vector<io::Intervals> by_class(const io::Intervals& intervals) const {
    std::vector<io::Intervals> result(task_.classes.size());
    for (const io::Interval& interval : intervals) {
      result[task_.file_classes[genome_.contigs[interval.contig].file]].push_back(interval);
    }
    return result;
  }

  const io::Genome& genome_;
  ClassTask task_;
  std::vector<io::Intervals> valid_;
  std::vector<io::WindowSampler> samplers_;
};

}  // namespace

std::unique_ptr<Objective> make_class_objective(const io::Genome& genome, const io::Split& split, ClassTask task) {
  return std::make_unique<ClassObjective>(genome, split, std::move(task));
}

}  // namespace dnamamba::pipelines
