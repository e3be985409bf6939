#include "pipelines/training/held_out_copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/sketch.hpp"

namespace dnamamba::pipelines {
namespace {

io::Intervals copies_among_held_out(const io::Genome& genome, const io::Split& split) {
  // About 99% identity. Strains that differ more are a fair test of their class.
  constexpr double kSharedKmers = 0.8;
  const io::Sketch trained(genome, split.train, size_t{1} << 20U);
  io::Intervals copies = split.valid;
  std::erase_if(copies,
                [&](const io::Interval& each) { return trained.share_of(genome, {each}).value_or(0) < kSharedKmers; });
  return copies;
}

}  // namespace

void leave_out_held_out_copies(const TrainingOptions& options, const TrainingJob& job, TrainingData& data) {
  const auto class_of_file = [&](size_t file) { return job.file_classes.empty() ? "" : job.file_classes[file]; };
  const auto class_of = [&](const io::Interval& each) { return class_of_file(data.genome.contigs[each.contig].file); };
  std::map<std::string, int64_t> files;
  for (size_t file = 0; file < job.files.size(); ++file) ++files[class_of_file(file)];
  std::map<std::string, io::Split> splits;
  for (const io::Interval& each : data.split.train) splits[class_of(each)].train.push_back(each);
  for (const io::Interval& each : data.split.valid) splits[class_of(each)].valid.push_back(each);

  for (const auto& [name, split] : splits) {
    const io::Intervals copies =
        files[name] > 1 && !split.valid.empty() ? copies_among_held_out(data.genome, split) : io::Intervals();
    if (copies.empty()) continue;
    const int64_t bases = data.genome.known_bases(copies);
    const std::string what = fmt::format("{} of held-out sequence{}", io::format_bases(static_cast<double>(bases)),
                                         name.empty() ? "" : " of '" + name + "'");
    if (options.split.names_validation() || job.valid_files > 0 || bases == data.genome.known_bases(split.valid)) {
      io::warn("a copy of " + what + " is also trained on, so its metrics say nothing of new genomes");
      continue;
    }
    io::note("left out " + what + ", which has a copy in training");
    const auto start_of = [](const io::Interval& each) { return std::pair(each.contig, each.range.start); };
    std::erase_if(data.split.valid, [&](const io::Interval& each) {
      return std::ranges::binary_search(copies, start_of(each), {}, start_of);
    });
  }
}

}  // namespace dnamamba::pipelines
