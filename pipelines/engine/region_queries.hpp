#pragma once

#include "io/formats/bed.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// The intervals of --regions, in the file's order.
struct Regions {
  io::Genome genome;
  std::vector<io::BedRow> rows;
};

Regions load_regions(const std::string& bed, const std::vector<std::string>& genomes, const std::string& reference);

// One query for each region, or for each of its windows, which start at its 5' end. The regions must outlive the
// source.
QuerySource region_queries(const Regions& regions, std::optional<int64_t> window, std::optional<int64_t> step = {});

}  // namespace dnamamba::pipelines
