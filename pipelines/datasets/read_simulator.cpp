#include "pipelines/datasets/read_simulator.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "pipelines/engine/genome_windows.hpp"

namespace dnamamba::pipelines {
namespace {

Sample owning(io::Bases bases, int64_t label) {
  const auto owner = std::make_shared<const io::Bases>(std::move(bases));
  return {{owner.get(), {0, owner->size()}}, label, owner};
}

}  // namespace

int64_t draw_read_length(io::Random& random, int64_t shortest, int64_t longest) {
  const double ratio = static_cast<double>(std::min(shortest, longest)) / static_cast<double>(longest);
  return std::llround(static_cast<double>(longest) * std::pow(ratio, random.uniform()));
}

ReadSimulator::ReadSimulator(const io::Genome& genome, const io::Intervals& part, const ClassFiles& files,
                             ReadRecipe recipe)
    : genome_(genome), recipe_(recipe), genomes_(files.classes.size()) {
  std::map<std::pair<size_t, size_t>, io::Intervals> by_genome;
  for (const io::Interval& interval : part) {
    const ClassFiles::File& file = files.files[genome.contigs[interval.contig].file];
    by_genome[{file.label, file.genome}].push_back(interval);
  }
  for (const auto& [key, intervals] : by_genome) {
    if (genome.known_bases(intervals) == 0) continue;
    if (!has_class(key.first)) labels_.push_back(static_cast<int64_t>(key.first));
    genomes_[key.first].emplace_back(genome, intervals);
  }
}

int64_t ReadSimulator::draw_label(io::Random& random) const {
  if (recipe_.decoys > 0 && random.uniform() < recipe_.decoys) return std::ssize(genomes_);
  return labels_[random.below(std::ssize(labels_))];
}

Sample ReadSimulator::draw(io::Random& random, int64_t label, int64_t length) const {
  if (label == std::ssize(genomes_)) return owning(io::random_bases(length, random), label);
  const std::vector<io::WindowSampler>& genomes = genomes_[label];
  const io::WindowSampler& sampler = genomes[genomes.size() == 1 ? 0 : random.below(std::ssize(genomes))];
  const SequenceView view = on_random_strand(genome_, sampler.sample(random, length, recipe_.max_n), random);
  if (recipe_.errors == io::ReadErrors::none) return {view, label};
  return owning(io::simulate_read(*view.bases, view.range, view.strand, recipe_.errors, random), label);
}

}  // namespace dnamamba::pipelines
