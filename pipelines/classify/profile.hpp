// What a sample is made of.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "io/sequence/taxonomy.hpp"

namespace dnamamba::pipelines {

struct Profile {
  struct Clade {
    size_t taxon = 0;
    int depth = 0;  // 1 below the root
    double share = 0;
    double unknown = 0;  // the part of that which is of no class
    std::optional<std::array<double, 2>> interval;
  };

  std::vector<Clade> clades;  // depth first, and siblings by falling share
  double unclassified = 0;
  // By reason, the share of all bases that was left out of the others.
  std::map<std::string_view, double> set_aside;

  // From each taxon's own share. It lists the clades above `least`.
  static Profile of(const io::Taxonomy& taxonomy, const std::vector<double>& own, double least);
};

// The table of --abundance.
std::string abundance_table(const Profile& profile, const io::Taxonomy& taxonomy);

// `name`, `taxid` and `rank`, which start a row of that.
std::string taxon_fields(const io::Taxonomy& taxonomy, size_t taxon);

}  // namespace dnamamba::pipelines
