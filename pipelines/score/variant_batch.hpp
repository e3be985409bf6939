#pragma once

#include <algorithm>
#include <map>

#include "io/formats/variant_writer.hpp"
#include "pipelines/api/allele_scorer.hpp"

namespace dnamamba::pipelines {

struct VariantRules {
  Measure measure = Measure::likelihood;
  int64_t flank = 0;
  bool both_strands = true, skip_mismatches = false;
  size_t variants_at_once = 16384;

  // A window is a site widened to multiples of this, and its flanks. A gene model's are then shared by neighbours.
  [[nodiscard]] int64_t grid() const { return measure == Measure::gene_effect ? std::max<int64_t>(1, flank / 2) : 1; }
};

// `output` names what DNAMAMBA_DELTA compares.
std::vector<io::InfoField> info_fields(const VariantRules& rules, const std::string& output);

// Throws, with the variant's place in its input.
using VariantRefusal = std::function<void(const io::Variant&, std::string_view cause)>;
// The values are those of `info_fields`, and perhaps empty ones after them.
using VariantSink = std::function<void(io::Variant&, const io::InfoValues&)>;

// Variants that wait to be scored together. Each ALT is scored in its normal form, and neighbours at one site share a
// locus.
class VariantBatch {
 public:
  // The genome must outlive it.
  VariantBatch(const io::Genome& genome, const VariantRules& rules, VariantRefusal refuse);

  // Whether the reference has its contig.
  bool is_placed(const io::Variant& variant) { return contig_of(variant) != nullptr; }
  // Throws if its REF is not the reference's.
  void add(io::Variant variant);
  [[nodiscard]] bool is_full() const;
  // Leaves it empty.
  void flush(const AlleleScorer& scorer, const VariantSink& sink);

  // Of all alleles so far, by why they have no score. The empty reason counts those that have one.
  [[nodiscard]] const std::map<std::string_view, int64_t>& outcomes() const { return outcomes_; }

 private:
  struct Allele {
    std::string_view reason;
    size_t locus = 0;
    size_t index = 0;  // among its locus's
  };

  struct Entry {
    io::Variant variant;
    std::vector<Allele> alleles;
  };

  const io::Bases* contig_of(const io::Variant& variant);
  [[nodiscard]] std::string_view fault_in_ref(const io::Variant& variant, const io::Bases* contig) const;
  [[nodiscard]] std::string_view fault_in_edit(const std::string& alt, const Locus& locus) const;
  Allele add_allele(const io::Bases& contig, io::Range site, const std::string& alt);
  [[nodiscard]] io::InfoValues info_values(const Entry& entry) const;

  const io::Genome& genome_;
  io::ContigNames names_;
  VariantRules rules_;
  VariantRefusal refuse_;
  std::vector<Entry> entries_;
  std::vector<Locus> loci_;
  int64_t bytes_ = 0;
  std::map<std::string_view, int64_t> outcomes_;
};

}  // namespace dnamamba::pipelines
