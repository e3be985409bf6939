#include "pipelines/datasets/stored_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "models/format/model_location.hpp"
#include "pipelines/core/training_record.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

// The name that each file had in the run.
std::vector<std::string> trained_names(const std::string& model, const models::Card& card, const io::Genome& genome) {
  const TrainingRecord record(card.provenance);
  std::vector<std::string> names;
  for (size_t file = 0; file < genome.files.size(); ++file) {
    const TrainingRecord::File* same = record.find(genome.content_checksum(file));
    if (same == nullptr)
      throw Error(
          fmt::format("{}: {} was not trained with it, so --split says nothing of it", genome.files[file], model));
    names.push_back(same->name);
  }
  return names;
}

[[noreturn]] void fail_for_part(const std::string& model, io::Part part) {
  throw Error(
      fmt::format("{}: its run kept no {} part of these files", model, io::kPartNames[static_cast<size_t>(part)]));
}

[[noreturn]] void fail_for_namesakes(const std::pair<std::string, std::string>& file_and_contig) {
  throw Error(fmt::format("two files of the run were named {} and have a '{}', so its split cannot be read back",
                          file_and_contig.first, file_and_contig.second));
}

}  // namespace

void check_has_part(const std::string& model, const models::Card& card, const io::Genome& genome, io::Part part) {
  trained_names(model, card, genome);
  if (!TrainingRecord(card.provenance).has_part(part)) fail_for_part(model, part);
}

io::Intervals stored_part(const std::string& model, const models::Card& card, const io::Genome& genome, io::Part part) {
  fs::path folder = models::find_model(model);
  if (folder.parent_path().filename() == models::kCheckpointsFolder) folder = folder.parent_path().parent_path();
  const std::vector<std::string> names = trained_names(model, card, genome);
  std::map<std::pair<std::string, std::string>, size_t> contigs;
  for (size_t i = 0; i < genome.contigs.size(); ++i) {
    const io::Contig& contig = genome.contigs[i];
    const std::pair place(names[contig.file], contig.name);
    if (!contigs.emplace(place, i).second) fail_for_namesakes(place);
  }
  const std::string_view wanted = io::kPartNames[static_cast<size_t>(part)];
  io::Intervals intervals;
  std::map<size_t, std::string> paths;
  io::LineReader lines{io::InputFile(folder / models::kSplitFile)};
  for (; !lines.done(); lines.advance()) {
    const std::vector<std::string_view> fields = io::split_fields(lines.whole_line(), "\t");
    if (fields.size() != 5) lines.fail("expected contig, start, end, part and file");
    const auto found = contigs.find({io::plain_name(fields[4]), std::string(fields[0])});
    if (found == contigs.end()) continue;
    if (paths.emplace(found->second, fields[4]).first->second != fields[4]) fail_for_namesakes(found->first);
    if (fields[3] != wanted) continue;
    intervals.push_back({found->second, io::parse_interval(lines, fields[1], fields[2])});
    if (intervals.back().range.end > genome.contigs[found->second].bases.size()) lines.fail("it ends past its contig");
  }
  if (genome.known_bases(intervals) == 0) fail_for_part(model, part);
  return intervals;
}

}  // namespace dnamamba::pipelines
