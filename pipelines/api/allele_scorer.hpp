// What a model makes of other alleles than the reference's.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipelines/engine/engine.hpp"
#include "pipelines/genes/variant_effect.hpp"

namespace dnamamba::pipelines {

// The alleles that replace one stretch of a contig.
struct Locus {
  const io::Bases* contig = nullptr;
  io::Range site, window;  // the window is the site with its flanks
  std::vector<std::string> alts;
  std::vector<double> scores;          // one for each, once it is scored
  std::vector<VariantEffect> effects;  // the same, by a gene model, with positions on the contig
};

enum class Measure : uint8_t {
  likelihood,   // ALT less REF: over the window, or for another length over the flank that follows
  masked_site,  // ln(p(ALT) / p(REF)) with the one base masked
  head_output,  // ALT less REF; of labels for each base, their total over the window
  gene_effect,  // from 0 to 1
};

class AlleleScorer {
 public:
  // `head_output` is the index of the output that Measure::head_output compares.
  AlleleScorer(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
               size_t head_output);

  [[nodiscard]] Measure measure() const;
  [[nodiscard]] bool both_strands() const { return settings_.both_strands; }
  [[nodiscard]] size_t head_output() const { return head_output_; }

  void score(std::span<Locus> loci) const;

 private:
  const models::PreparedModel& model_;
  const Runtime& runtime_;
  EngineSettings settings_;
  size_t head_output_;
};

}  // namespace dnamamba::pipelines
