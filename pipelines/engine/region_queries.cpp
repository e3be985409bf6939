#include "pipelines/engine/region_queries.hpp"

#include <algorithm>

#include "io/base/input_file.hpp"
#include "io/base/log.hpp"
#include "io/sources/genome_loader.hpp"

namespace dnamamba::pipelines {

Regions load_regions(const std::string& bed, const std::vector<std::string>& genomes, const std::string& reference) {
  Regions regions{io::load_genome(genomes, reference)};
  regions.rows = io::read_bed_rows(bed, regions.genome);
  if (regions.rows.empty()) io::warn(io::input_name(bed) + " holds no intervals");
  return regions;
}

QuerySource region_queries(const Regions& regions, std::optional<int64_t> window, std::optional<int64_t> step) {
  return [&regions, window, step, next = size_t{0}, start = int64_t{0}]() mutable -> std::optional<Query> {
    if (next == regions.rows.size()) return std::nullopt;
    const io::BedRow& row = regions.rows[next];
    const SequenceView whole{&regions.genome.bases(row.interval), row.interval.range, row.strand};
    const int64_t rest = whole.length() - start, length = std::min(rest, window.value_or(rest));
    Query query{.mates = {whole.part(start, length)}, .region = next};
    start += step.value_or(length);
    if (length == rest || start >= whole.length()) {
      start = 0;
      ++next;
    }
    return query;
  };
}

}  // namespace dnamamba::pipelines
