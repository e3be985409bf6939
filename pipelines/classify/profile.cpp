#include "pipelines/classify/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {

Profile Profile::of(const io::Taxonomy& taxonomy, const std::vector<double>& own, double least) {
  std::vector<double> unknown = own;
  std::fill_n(unknown.begin() + 1, taxonomy.class_count(), 0);
  unknown = taxonomy.clade_sums(std::move(unknown));
  const std::vector<double> shares = taxonomy.clade_sums(own);
  Profile profile{.unclassified = own[io::Taxonomy::kRoot]};
  for (const auto& [taxon, depth] : taxonomy.depth_first(shares, least))
    profile.clades.push_back({taxon, depth, std::min(1.0, shares[taxon]), unknown[taxon]});
  return profile;
}

std::string taxon_fields(const io::Taxonomy& taxonomy, size_t taxon) {
  if (taxon == io::Taxonomy::kRoot) return fmt::format("{}\t0\tNA", io::kUnclassified);
  const auto& [name, parent, taxid, rank] = taxonomy[taxon];
  return fmt::format("{}\t{}\t{}", io::tsv_field(name), taxid == 0 ? "NA" : std::to_string(taxid),
                     rank.empty() ? "NA" : io::tsv_field(rank));
}

std::string abundance_table(const Profile& profile, const io::Taxonomy& taxonomy) {
  std::string text = fmt::format("name\ttaxid\trank\tshare\tlow\thigh\tunknown\n{0}\t{1:.6f}\tNA\tNA\t{1:.6f}\n",
                                 taxon_fields(taxonomy, io::Taxonomy::kRoot), profile.unclassified);
  for (const Profile::Clade& clade : profile.clades) {
    const auto [low, high] = clade.interval.value();
    text += fmt::format("{}\t{:.6f}\t{:.6f}\t{:.6f}\t{:.6f}\n", taxon_fields(taxonomy, clade.taxon), clade.share, low,
                        high, clade.unknown);
  }
  return text;
}

}  // namespace dnamamba::pipelines
