#pragma once

#include <set>

#include "pipelines/datasets/base_labels.hpp"
#include "pipelines/genes/gene_finder.hpp"
#include "pipelines/metrics/metrics.hpp"

namespace dnamamba::pipelines {

// Decodes genes, and counts the coding exons and the whole genes that are exactly the annotated ones.
class GeneMatches {
 public:
  GeneMatches(const BaseLabels& labels, const models::Decoding& weights, bool plus_strand_only)
      : labels_(labels), finder_(weights), plus_strand_only_(plus_strand_only) {}

  void add(size_t contig, const ValueRun& run);

  [[nodiscard]] double exon_f1() const { return exons_.f1(); }
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  // A strand, and the ends of some coding parts.
  using Key = std::vector<int64_t>;

  struct Counts {
    std::set<Key> present;  // in the current query
    int64_t annotated = 0, called = 0, right = 0;

    [[nodiscard]] double f1() const;
    void annotate(Key key) { annotated += present.insert(std::move(key)).second ? 1 : 0; }
    void call(const Key& key);
  };

  static Key key_of(io::Strand strand, std::span<const io::Range> parts);
  [[nodiscard]] bool counts(const io::Transcript& gene) const;
  void begin(const io::Interval& interval);

  const BaseLabels& labels_;
  GeneFinder finder_;
  bool plus_strand_only_;
  Counts exons_, genes_;
};

}  // namespace dnamamba::pipelines
