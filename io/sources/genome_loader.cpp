#include "io/sources/genome_loader.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "io/base/error.hpp"
#include "io/base/input_file.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sources/sequence_files.hpp"

namespace dnamamba::io {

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
