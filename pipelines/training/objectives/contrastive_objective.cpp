#include "pipelines/training/objectives/contrastive_objective.hpp"

#include <ATen/ops/eye.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/engine/genome_windows.hpp"

namespace dnamamba::pipelines {
namespace {

// The windows that are compared with each other, drawn two to a genome.
constexpr int64_t kContrastedWindows = 256;

// Draws genomes by the root of their size, so that a small one is not learnt by heart, nor a large one dwelt on.
class GenomeSampler {
 public:
  GenomeSampler(const io::Genome& genome, const io::Intervals& intervals) {
    std::map<size_t, io::Intervals> by_file;
    for (const io::Interval& interval : intervals) {
      if (genome.known_bases(interval) > 0) by_file[genome.contigs[interval.contig].file].push_back(interval);
    }
    double weight = 0;
    for (const auto& [file, own] : by_file) {
      files_by_weight_[weight += std::sqrt(genome.known_bases(own))] = file;
      samplers_.try_emplace(file, genome, own);
    }
  }

  [[nodiscard]] size_t size() const { return samplers_.size(); }
  [[nodiscard]] const io::WindowSampler& of_file(size_t file) const { return samplers_.at(file); }

  [[nodiscard]] const io::WindowSampler& sample(io::Random& random) const {
    return of_file(files_by_weight_.lower_bound(random.uniform() * files_by_weight_.rbegin()->first)->second);
  }

 private:
  std::map<size_t, io::WindowSampler> samplers_;
  std::map<double, size_t> files_by_weight_;  // by the sum of the weights up to each
};

at::Tensor unit_rows(const at::Tensor& rows) { return rows / rows.norm(2, 1, true).clamp_min(1e-12); }

// What is trained on, and the genomes that are held out whole.
io::Intervals references_of(const TrainingData& data) {
  std::set<size_t> trained;
  for (const io::Interval& interval : data.split.train) trained.insert(data.genome.contigs[interval.contig].file);
  io::Intervals all = data.split.train;
  std::ranges::copy_if(data.split.valid, std::back_inserter(all), [&](const io::Interval& interval) {
    return !trained.contains(data.genome.contigs[interval.contig].file);
  });
  return all;
}

class ContrastiveObjective : public Objective {
 public:
  explicit ContrastiveObjective(const TrainingData& data)
      : genome_(data.genome),
        train_(genome_, data.split.train),
        valid_(genome_, data.split.valid),
        references_(genome_, references_of(data)) {
    if (train_.size() < 2) throw UsageError("--objective contrastive needs two or more genomes, each in its own file");
  }

  [[nodiscard]] Readout readout() const override { return Readout::mean; }
  [[nodiscard]] int64_t group_size() const override { return kContrastedWindows; }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    return window_of(train_.sample(random), random, length);
  }

  [[nodiscard]] std::vector<Sample> draw_group(io::Random& random, int64_t length) const override {
    std::vector<Sample> samples;
    while (std::ssize(samples) < kContrastedWindows) {
      const auto file = static_cast<size_t>(samples.emplace_back(draw(random, length)).label);
      samples.push_back(window_of(train_.of_file(file), random, length));
    }
    return samples;
  }

  // The supervised contrastive loss: a softmax over a window's cosines with the others should pick those of its genome.
  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const override {
    constexpr double kTemperature = 0.05;
    const at::Tensor genomes = labels.view({-1, kContrastedWindows, 1});
    const at::Tensor is_itself = at::eye(kContrastedWindows, labels.options().dtype(at::kBool));
    const at::Tensor belongs = genomes.eq(genomes.transpose(1, 2)).logical_and(~is_itself).to(at::kFloat);
    const at::Tensor units = unit_rows(activations.embeddings()).unflatten(0, {-1, kContrastedWindows});
    const at::Tensor logits = units.bmm(units.transpose(1, 2)) / kTemperature;
    return (logits.masked_fill(is_itself, -INFINITY).logsumexp(2) - (logits * belongs).sum(2) / belongs.sum(2)).sum();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& /*sample*/) const override { return 1; }

  // How often a held-out window's nearest neighbour, among references that do not overlap it, is of its own genome.
  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                    int64_t most_bases) const override {
    const int64_t count = std::clamp<int64_t>(most_bases / length / 2, 64, 4096);
    io::Random random{-3};
    io::Intervals windows;
    for (const GenomeSampler* part : {&valid_, &references_}) {
      for (int64_t i = 0; i < count; ++i) windows.push_back(part->sample(random).sample(random, length));
    }
    std::vector<double> values;
    run_engine(runtime.prepare(model), runtime, {.output = Output::hidden}, window_queries(genome_, windows),
               [&](auto results) {
                 for (const auto& result : results) std::ranges::copy(result->mean(), std::back_inserter(values));
               });
    const at::Tensor units = unit_rows(at::tensor(values).to(at::kFloat).view({2 * count, -1}));
    const at::Tensor cosines = units.slice(0, 0, count).mm(units.slice(0, count).t());
    auto* cosine = cosines.data_ptr<float>();
    for (const io::Interval& window : std::span(windows).first(count)) {
      for (const io::Interval& other : std::span(windows).last(count)) {
        if (window.contig == other.contig && io::overlap(window.range, other.range).length() > 0) *cosine = -INFINITY;
        ++cosine;
      }
    }
    const at::Tensor nearest = cosines.argmax(1);
    std::map<int64_t, double> shares;
    for (int64_t i = 0; i < count; ++i) shares[genome_of(windows[count + i])] += 1 / static_cast<double>(count);
    double right = 0, by_chance = 0, variance = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t own = genome_of(windows[i]);
      right += own == genome_of(windows[count + nearest.data_ptr<int64_t>()[i]]) ? 1 : 0;
      by_chance += shares[own];
      variance += shares[own] * (1 - shares[own]);
    }
    const double accuracy = right / static_cast<double>(count);
    return {.metrics = {{"valid_accuracy", accuracy}, {"valid_windows", count}},
            .summary = fmt::format("{:.1f}% of {} nearest to their own genome", 100 * accuracy,
                                   io::count_of(count, "held-out window")),
            .learning = assess_learning(std::array{(right - by_chance) / std::sqrt(variance)}, count)};
  }

 private:
  [[nodiscard]] Sample window_of(const io::WindowSampler& sampler, io::Random& random, int64_t length) const {
    const io::Interval window = sampler.sample(random, length);
    return {on_random_strand(genome_, window, random), genome_of(window)};
  }

  [[nodiscard]] int64_t genome_of(const io::Interval& window) const {
    return static_cast<int64_t>(genome_.contigs[window.contig].file);
  }

  const io::Genome& genome_;
  GenomeSampler train_, valid_, references_;
};

}  // namespace

std::unique_ptr<Objective> make_contrastive_objective(const TrainingData& data) {
  return std::make_unique<ContrastiveObjective>(data);
}

}  // namespace dnamamba::pipelines
