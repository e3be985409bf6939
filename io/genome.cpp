#include "io/genome.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "io/checksum.hpp"
#include "io/error.hpp"
#include "io/input_file.hpp"
#include "io/log.hpp"
#include "io/sequence_files.hpp"
#include "io/units.hpp"

namespace dnamamba::io {

int64_t Genome::known_bases(const Interval& interval) const { return bases(interval).known_bases(interval.range); }

int64_t Genome::known_bases(const Intervals& intervals) const {
  int64_t count = 0;
  for (const Interval& interval : intervals) count += known_bases(interval);
  return count;
}

int64_t Genome::total_bases() const {
  int64_t count = 0;
  for (const Contig& contig : contigs) count += contig.bases.size();
  return count;
}

std::string Genome::content_checksum(size_t file) const {
  Checksum checksum;
  for (const Contig& contig : contigs) {
    if (contig.file == file) contig.bases.add_to(checksum.add(contig.name).add("\n"));
  }
  return checksum.finish();
}

ContigNames Genome::names() const {
  ContigNames all;
  for (const Contig& contig : contigs) all.add(contig.name);
  return all;
}

std::string Genome::some_names() const {
  constexpr size_t kShown = 3;
  std::string names;
  for (size_t i = 0; i < contigs.size() && i < kShown; ++i) names += (i == 0 ? "" : ", ") + contigs[i].name;
  return contigs.size() > kShown ? names + ", ..." : names;
}

Genome load_genome(const std::vector<std::string>& paths, const std::string& reference) {
  Genome genome;
  SequenceFiles files(reference);
  Progress progress;
  int64_t loaded = 0;
  for (const std::string& path : paths) {
    const std::string name = input_name(path);
    const auto reader = files.open(path);
    std::unordered_set<std::string> names;
    int64_t known = 0;
    while (auto record = reader->next()) {
      if (!names.insert(record->id).second) {
        throw Error(fmt::format("{}: two contigs are named '{}'; rename or remove one", name, record->id));
      }
      record->bases.shrink_to_fit();
      known += record->bases.known_bases({0, record->bases.size()});
      loaded += record->bases.size();
      genome.contigs.push_back({std::move(record->id), std::move(record->bases), genome.files.size()});
      progress.show("loading: " + format_bases(static_cast<double>(loaded)));
    }
    if (known == 0) throw Error(fmt::format("{}: it holds no A, C, G or T", name));
    genome.files.push_back(name);
  }
  files.log_counts();
  return genome;
}

}  // namespace dnamamba::io
