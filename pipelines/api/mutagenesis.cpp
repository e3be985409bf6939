#include "pipelines/api/mutagenesis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipelines/api/owning_query.hpp"
#include "pipelines/engine/head_outputs.hpp"

namespace dnamamba::pipelines {
namespace {

// So many neighbours resume from one prefix, which ends before the first of them.
constexpr size_t kMutantsOfFork = 48;
constexpr size_t kMutantsAtOnce = 32 * kMutantsOfFork;

std::string with_letter(std::string letters, int64_t position, char letter) {
  letters[position] = letter;
  return letters;
}

// A probability near 1 hardly moves, whatever is done to the sequence.
double log_odds(double probability, double least) {
  probability = std::clamp(probability, least, 1 - least);
  return std::log(probability / (1 - probability));
}

}  // namespace

Mutagenesis::Mutagenesis(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
                         std::optional<size_t> output)
    : model_(model), runtime_(runtime), settings_(settings), output_(output) {}

void Mutagenesis::run_alone(const std::string& letters, std::span<const Mutant> mutants, const MutantSink& sink) const {
  const QuerySource source = [&, next = mutants.begin()]() mutable -> std::optional<Query> {
    if (next == mutants.end()) return std::nullopt;
    const auto [position, letter] = *next++;
    return owning_query(io::packed(with_letter(letters, position, letter)));
  };
  size_t index = 0;
  run_engine(model_, runtime_, settings_, source, [&](auto results) {
    for (const auto& result : results) sink(index++, *result);
  });
}

void Mutagenesis::run_as_forks(const std::string& letters, std::span<const Mutant> mutants,
                               const MutantSink& sink) const {
  const int64_t length = std::ssize(letters);
  const size_t strands = settings_.both_strands ? 2 : 1;
  std::vector<io::Bases> readings;
  readings.reserve(strands * mutants.size());
  std::vector<Fork> forks;
  for (size_t strand = 0; strand < strands; ++strand) {
    for (size_t i = 0; i < mutants.size(); ++i) {
      const auto [position, letter] = mutants[i];
      const io::Bases mutant = io::packed(with_letter(letters, position, letter));
      readings.push_back(io::packed(mutant.letters({0, length}, static_cast<io::Strand>(strand))));
      if (i % kMutantsOfFork == 0) forks.push_back({.shared = length});
      forks.back().sequences.push_back({&readings.back(), {0, length}});
      forks.back().shared = std::min(forks.back().shared, strand == 0 ? position : length - 1 - position);
    }
  }
  std::vector<std::shared_ptr<Result>> all;
  run_engine(model_, runtime_, settings_, forks,
             [&](auto results) { all.insert(all.end(), results.begin(), results.end()); });
  for (size_t i = 0; i < mutants.size(); ++i) {
    all[i]->strand_count = strands;
    if (strands == 2) all[i]->strands[1] = all[mutants.size() + i]->strands[0];
    sink(i, *all[i]);
  }
}

size_t Mutagenesis::usual_output(const Result& result) const {
  const models::Card& card = model_.model.card;
  if (card.labels_bases()) return 0;
  if (card.index) {
    const models::Candidates candidates = taxon_candidates(result, model_);
    // Parents come first.
    return std::find_if(candidates.rbegin(), candidates.rend(),
                        [](const auto& each) { return each.probability > 0.5F; })
        ->taxon;
  }
  if (card.task == models::Task::classification && card.classes.size() == 2) return 1;
  const std::vector<double> outputs = head_outputs(result, card);
  return std::max_element(outputs.begin(), outputs.begin() + std::ssize(card.classes)) - outputs.begin();
}

double Mutagenesis::answer_in(Result& result, size_t output) const {
  const models::Card& card = model_.model.card;
  if (card.labels_bases()) return class_totals(result, card)[output];
  if (card.index) {
    const models::Candidates candidates = taxon_candidates(result, model_);
    const auto found = std::ranges::find(candidates, output, &models::Candidate::taxon);
    return log_odds(found == candidates.end() ? 0 : found->probability, 1e-7);
  }
  const double value = head_outputs(result, card)[output];
  return card.task == models::Task::regression ? value : log_odds(value, 1e-15);
}

Explanation Mutagenesis::explain(const io::Bases& sequence) const {
  const models::Model& model = model_.model;
  const std::string letters = sequence.letters({0, sequence.size()});
  Explanation explanation{.contributions = std::vector<float>(letters.size() * io::kBaseCount)};
  size_t output = 0;
  run_alone(letters, std::array{Mutant{0, letters[0]}}, [&](size_t /*index*/, Result& result) {
    output = output_ ? *output_ : usual_output(result);
    explanation.answer = answer_in(result, output);
  });
  explanation.class_name =
      model.card.index ? model.taxon_head()->scorer.taxonomy()[output].name : model.card.classes[output];

  std::vector<Mutant> mutants;
  for (int64_t position = 0; position < sequence.size(); ++position) {
    for (const char letter : io::kBaseLetters) {
      if (letters[position] != 'N' && letters[position] != letter) mutants.push_back({position, letter});
    }
  }
  const bool shares_prefixes = model.backbone().streams() && !model.index && !model.card.aligned_length &&
                               !model.card.labels_bases() &&
                               sequence.size() <= settings_.context.value_or(sequence.size());
  for (size_t first = 0; first < mutants.size(); first += kMutantsAtOnce) {
    const std::span<const Mutant> some =
        std::span(mutants).subspan(first, std::min(kMutantsAtOnce, mutants.size() - first));
    const MutantSink keep = [&](size_t i, Result& result) {
      explanation.contributions[some[i].position * io::kBaseCount + io::kBaseLetters.find(some[i].letter)] =
          static_cast<float>(answer_in(result, output) - explanation.answer);
    };
    shares_prefixes ? run_as_forks(letters, some, keep) : run_alone(letters, some, keep);
  }
  for (auto four = explanation.contributions.begin(); four != explanation.contributions.end(); four += io::kBaseCount) {
    const float mean = std::accumulate(four, four + io::kBaseCount, 0.F) / io::kBaseCount;
    std::for_each(four, four + io::kBaseCount, [&](float& value) { value -= mean; });
  }
  return explanation;
}

}  // namespace dnamamba::pipelines
