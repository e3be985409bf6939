// Simulated reads for a model with an index, each with the hits that it is allowed.
// docs/guides/classifier.md has the recipe.
#pragma once

#include "io/sequence/read_errors.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/core/sample.hpp"
#include "pipelines/datasets/taxon_index.hpp"

namespace dnamamba::pipelines {

// What a read stands for.
enum class ReadKind : uint8_t {
  known,      // an indexed genome or a strain of it
  unsampled,  // a part of a class's genome that the index lacks
  stranger,   // an organism that is no class
  decoy,      // no organism's sequence
};

inline constexpr std::array<std::string_view, 4> kReadKindNames{"known", "unsampled", "stranger", "decoy"};

struct TaxonReadRecipe {
  double max_n = 0;
  std::optional<io::ReadErrors> errors;  // by default, those of the instruments that give such a length
  double decoys = 0;
  bool augments = false;  // for training: with reads and hits that no real sample would give
};

struct TaxonRead {
  Sample sample;  // its label is the lowest taxon that holds it
  ReadKind kind = ReadKind::known;
};

class TaxonReads {
 public:
  // From one part of the split. What it takes by reference must outlive it.
  TaxonReads(const TaxonGenomes& genomes, const io::Intervals& part, const TaxonIndex& index, TaxonReadRecipe recipe);

  [[nodiscard]] bool is_empty() const { return sources_.empty(); }
  // At most `length` bases.
  [[nodiscard]] TaxonRead draw(io::Random& random, int64_t length) const;
  // The share of its reads that has each taxon as its label.
  [[nodiscard]] std::vector<double> label_shares() const;

 private:
  struct Source {
    io::WindowSampler windows;
    size_t file = 0, taxon = 0;
    double weight_through = 0;  // its own and that of those before it
  };

  void weigh_sources(const std::vector<int64_t>& bases);
  [[nodiscard]] const Source& draw_source(io::Random& random) const;
  [[nodiscard]] std::string draw_letters(const Source& source, io::Random& random, int64_t length) const;
  [[nodiscard]] std::string draw_decoy(io::Random& random, int64_t length) const;
  [[nodiscard]] io::Bases sequenced(const std::string& letters, io::Random& random) const;
  ReadKind choose_hiding(const Source& source, io::Random& random, int64_t length, Hiding& hiding, size_t& label) const;

  TaxonGenomes genomes_;
  const TaxonIndex& index_;
  TaxonReadRecipe recipe_;
  std::vector<bool> can_hide_, is_sampled_;
  std::vector<Source> sources_;
};

}  // namespace dnamamba::pipelines
