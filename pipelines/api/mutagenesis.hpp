// In-silico mutagenesis: what a model's answer owes to each base.
#pragma once

#include <string>

#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// The work grows with the square of the length.
inline constexpr int64_t kLongestExplained = 16384;

struct Explanation {
  std::string class_name;
  double answer = 0;  // the class's log-odds, a regression's value, or the total of a label for each base
  // [bases, 4]: the answer with A, C, G or T at each place, less the mean of the four. Zeros at an N.
  std::vector<float> contributions;
};

class Mutagenesis {
 public:
  // `output` is a class of the card, or for a model with an index a taxon. Without one, each sequence is explained for
  // the second of two classes, the first label of bases, or else its likeliest class.
  Mutagenesis(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
              std::optional<size_t> output);

  // It needs a base other than N.
  [[nodiscard]] Explanation explain(const io::Bases& sequence) const;

 private:
  // A sequence's letters with one of them replaced.
  struct Mutant {
    int64_t position;
    char letter;
  };
  using MutantSink = std::function<void(size_t index, Result&)>;

  void run_alone(const std::string& letters, std::span<const Mutant> mutants, const MutantSink& sink) const;
  void run_as_forks(const std::string& letters, std::span<const Mutant> mutants, const MutantSink& sink) const;
  [[nodiscard]] size_t usual_output(const Result& result) const;
  [[nodiscard]] double answer_in(Result& result, size_t output) const;

  const models::PreparedModel& model_;
  const Runtime& runtime_;
  EngineSettings settings_;
  std::optional<size_t> output_;
};

}  // namespace dnamamba::pipelines
