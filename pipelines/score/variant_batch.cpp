#include "pipelines/score/variant_batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/sequence/allele.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/genes/variant_effect.hpp"

namespace dnamamba::pipelines {
namespace {

// The order of info_fields.
enum Field : uint8_t { kScore, kReason, kFlanks, kIndelScore, kChange = kIndelScore, kChangePosition, kChangeStrand };

// Below it, no change is named.
constexpr float kLeastNamedChange = 0.05F;

bool is_plain(std::string_view allele) {
  return !allele.empty() && allele.find_first_not_of(io::kBaseLetters) == std::string_view::npos;
}

// The reference reads every other code as N.
std::string as_stored(std::string_view allele) {
  io::Bases bases;
  return bases.append(allele) == std::string_view::npos ? bases.letters({0, bases.size()}) : std::string();
}

io::Range site_of(const io::Variant& variant) {
  return {variant.start, variant.start + std::ssize(variant.alleles[0])};
}

// Empty if it is made of bases.
std::string_view fault_in_alt(const std::string& alt) {
  if (alt == ".") return "no_alt";
  if (alt == "*") return "spanning_deletion";
  if (alt.find_first_of("[]") != std::string::npos || alt.starts_with('.') || alt.ends_with('.')) return "breakend";
  if (alt.find('<') != std::string::npos) return "symbolic";
  return as_stored(alt).empty() ? "ambiguous_base" : "";
}

std::string shortened(const std::string& allele) {
  constexpr size_t kLongest = 40;
  return allele.size() > kLongest ? allele.substr(0, kLongest) + "..." : allele;
}

}  // namespace

std::vector<io::InfoField> info_fields(const VariantRules& rules, const std::string& output) {
  const std::string window = fmt::format(", with {} bases on each side", rules.flank);
  std::vector<io::InfoField> fields{
      {"DNAMAMBA_LLR", "A", "Float",
       "Log-likelihood with ALT minus that with REF" + window + "; not a prediction of effect"},
      {"DNAMAMBA_REASON", "A", "String", "Why the allele has no score"},
      {"DNAMAMBA_FLANKS", "2", "Integer", "The bases before and after REF, where the contig ends too soon"}};
  if (rules.measure == Measure::head_output)
    fields[kScore] = {"DNAMAMBA_DELTA", "A", "Float",
                      fmt::format("The model's {} with ALT minus that with REF{}", output, window)};
  if (rules.measure == Measure::masked_site)
    fields[kScore].description = "ln(p(ALT) / p(REF)) at the masked site" + window;
  if (rules.measure == Measure::gene_effect) {
    fields[kScore] = {
        "DNAMAMBA_EFFECT", "A", "Float",
        fmt::format("From 0 to 1: the largest change that ALT makes to a gene's splice sites, start, stop or frame. "
                    "Missense effects are not modelled: any change of amino acids adds at most {}, so a low value "
                    "does not mean benign. Not for clinical use",
                    kInFrameEffect)};
    fields.insert(
        fields.end(),
        {{"DNAMAMBA_CHANGE", "A", "String",
          "That change, from an effect of 0.05: donor_lost, donor_gained, acceptor_lost, acceptor_gained, start_lost, "
          "stop_lost, stop_gained, frameshift, inframe_indel or missense"},
         {"DNAMAMBA_CHANGE_POS", "A", "Integer", "Where on the reference it is, from 1"},
         {"DNAMAMBA_CHANGE_STRAND", "A", "String", "The strand of the gene that it changes"}});
    return fields;
  }
  // A masked model scores no indel, but declares the field so that an earlier run's values are removed.
  if (rules.measure != Measure::head_output) {
    fields.push_back(
        {"DNAMAMBA_INDEL_LLR", "A", "Float",
         "Log-likelihood of the flank that follows ALT minus that after REF; not comparable with DNAMAMBA_LLR"});
  }
  return fields;
}

VariantBatch::VariantBatch(const io::Genome& genome, const VariantRules& rules, VariantRefusal refuse)
    : genome_(genome), names_(genome.names()), rules_(rules), refuse_(std::move(refuse)) {
  genome.require_distinct_names();
}

const io::Bases* VariantBatch::contig_of(const io::Variant& variant) {
  const std::optional<size_t> index = names_.find_index(variant.contig);
  return index ? &genome_.contigs[*index].bases : nullptr;
}

std::string_view VariantBatch::fault_in_ref(const io::Variant& variant, const io::Bases* contig) const {
  if (contig == nullptr) return "unknown_contig";
  const std::string& ref = variant.alleles[0];
  const io::Range site = site_of(variant);
  const int64_t size = contig->size();
  if (site.start < 0 || (site.start == size && !is_plain(ref))) return "telomere";
  const bool is_inside = site.end <= size;
  const std::string there = is_inside ? contig->letters(site) : "";
  if (!is_inside || there != as_stored(ref)) {
    // Callers of structural variants often write N for any base.
    if (is_inside && ref == "N") return "ambiguous_base";
    if (rules_.skip_mismatches) return "ref_mismatch";
    refuse_(variant, fmt::format("REF at {}:{} is {}, but the reference has {}; is it another assembly? "
                                 "--skip-mismatches leaves such records unscored",
                                 variant.contig, variant.start + 1, shortened(ref),
                                 is_inside ? shortened(there) : fmt::format("only {} bases", size)));
  }
  return {};
}

std::string_view VariantBatch::fault_in_edit(const std::string& alt, const Locus& locus) const {
  if (!is_plain(alt) || locus.contig->known_bases(locus.site) < locus.site.length()) return "ambiguous_base";
  // A gene model holds the whole window's activations at once.
  constexpr int64_t kLongestForGenes = 65536;
  const int64_t longest = rules_.measure == Measure::gene_effect ? kLongestForGenes : io::kLongestWindow;
  if (std::max(locus.site.length(), std::ssize(alt)) > longest) return "too_long";
  if (rules_.measure == Measure::masked_site && (alt.size() != 1 || locus.site.length() != 1)) return "not_snv";
  const int64_t following =
      locus.contig->known_bases({locus.site.end, locus.window.end}) +
      (rules_.both_strands ? locus.contig->known_bases({locus.window.start, locus.site.start}) : 0);
  if (rules_.measure == Measure::likelihood && std::ssize(alt) != locus.site.length() && following == 0)
    return "no_flank";
  return {};
}

VariantBatch::Allele VariantBatch::add_allele(const io::Bases& contig, io::Range site, const std::string& alt) {
  const io::Allele edit = io::normal_form(contig, {site, as_stored(alt)});
  const auto inside = [&](int64_t position) { return std::clamp<int64_t>(position, 0, contig.size()); };
  const int64_t grid = rules_.grid();
  const io::Range cells{edit.site.start / grid * grid, kernels::ceil_div(edit.site.end, grid) * grid};
  const Locus locus{&contig, edit.site, {inside(cells.start - rules_.flank), inside(cells.end + rules_.flank)}};
  if (const std::string_view fault = fault_in_edit(edit.letters, locus); !fault.empty()) return {fault};
  if (loci_.empty() || loci_.back().contig != &contig || loci_.back().site != edit.site) loci_.push_back(locus);
  loci_.back().alts.push_back(edit.letters);
  // The windows of ALT and REF on both strands, at four bases to a byte.
  bytes_ += locus.window.length() + std::ssize(edit.letters);
  return {{}, loci_.size() - 1, loci_.back().alts.size() - 1};
}

void VariantBatch::add(io::Variant variant) {
  const io::Bases* contig = contig_of(variant);
  const std::string_view ref_fault = fault_in_ref(variant, contig);
  if (variant.alleles.size() == 1) variant.alleles.emplace_back(".");
  Entry entry;
  for (const std::string& alt : std::span(variant.alleles).subspan(1)) {
    const std::string_view alt_fault = fault_in_alt(alt);
    const std::string_view fault =
        ref_fault.empty() || (ref_fault == "ambiguous_base" && !alt_fault.empty()) ? alt_fault : ref_fault;
    entry.alleles.push_back(fault.empty() ? add_allele(*contig, site_of(variant), alt) : Allele{fault});
    ++outcomes_[entry.alleles.back().reason];
  }
  bytes_ += std::ssize(variant.line) + static_cast<int64_t>(variant.record->shared.m + variant.record->indiv.m);
  entry.variant = std::move(variant);
  entries_.push_back(std::move(entry));
}

bool VariantBatch::is_full() const {
  constexpr int64_t kMostBytes = int64_t{64} << 20U;
  return bytes_ >= kMostBytes || entries_.size() >= rules_.variants_at_once;
}

io::InfoValues VariantBatch::info_values(const Entry& entry) const {
  io::InfoValues values(kChangeStrand + 1);
  const auto set = [&](Field field, size_t alt, std::string value) {
    values[field].resize(entry.alleles.size(), ".");
    values[field][alt] = std::move(value);
  };
  int64_t before = rules_.flank, after = rules_.flank;
  for (size_t alt = 0; alt < entry.alleles.size(); ++alt) {
    const auto [reason, locus_index, index] = entry.alleles[alt];
    if (!reason.empty()) {
      set(kScore, alt, ".");
      set(kReason, alt, std::string(reason));
      continue;
    }
    const Locus& locus = loci_[locus_index];
    const bool is_indel = rules_.measure == Measure::likelihood && std::ssize(locus.alts[index]) != locus.site.length();
    set(is_indel ? kIndelScore : kScore, alt, fmt::format("{:.6g}", locus.scores[index]));
    if (rules_.measure == Measure::gene_effect && locus.effects[index].size >= kLeastNamedChange) {
      const VariantEffect& effect = locus.effects[index];
      set(kChange, alt, std::string(effect.change));
      set(kChangePosition, alt, std::to_string(effect.position + 1));
      set(kChangeStrand, alt, {sign_of(effect.strand)});
    }
    before = std::min(before, locus.site.start - locus.window.start);
    after = std::min(after, locus.window.end - locus.site.end);
  }
  if (std::min(before, after) < rules_.flank) values[kFlanks] = {std::to_string(before), std::to_string(after)};
  return values;
}

void VariantBatch::flush(const AlleleScorer& scorer, const VariantSink& sink) {
  scorer.score(loci_);
  for (Entry& entry : entries_) sink(entry.variant, info_values(entry));
  entries_.clear();
  loci_.clear();
  bytes_ = 0;
}

}  // namespace dnamamba::pipelines
