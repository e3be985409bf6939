#include "io/formats/taxdump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/line_reader.hpp"

namespace dnamamba::io {
namespace {

constexpr const char *kNodesFile = "nodes.dmp", *kNamesFile = "names.dmp", *kMergedFile = "merged.dmp";
constexpr int64_t kRootTaxid = 1;
// NCBI has under three million taxa, none of which has a hundred ancestors.
constexpr size_t kMostTaxa = size_t{1} << 25U, kMostAncestors = 1000;

// A line's first fields, which stand between bars.
class DumpRow {
 public:
  DumpRow(LineReader& lines, size_t count) : lines_(lines) {
    std::string_view rest = lines.whole_line();
    for (size_t i = 0; i < count; ++i) {
      if (rest.empty()) lines.fail(fmt::format("expected {} fields between bars, as in NCBI's taxdump", count));
      const std::string_view field = rest.substr(0, rest.find('|'));
      rest.remove_prefix(std::min(rest.size(), field.size() + 1));
      fields_[i] = trim(field);
    }
  }

  [[nodiscard]] std::string_view text(size_t i) const { return fields_[i]; }
  [[nodiscard]] int64_t taxid(size_t i) const {
    const std::optional<int64_t> value = parse_integer(fields_[i]);
    if (!value) lines_.fail(fmt::format("'{}' is not a taxid", fields_[i]));
    return *value;
  }
  [[noreturn]] void fail(std::string_view cause) const { lines_.fail(cause); }

 private:
  const LineReader& lines_;
  std::array<std::string_view, 4> fields_;
};

void visit_dump(const std::filesystem::path& path, size_t fields, const auto& visit) {
  for (LineReader lines{InputFile(path)}; !lines.done(); lines.advance()) visit(DumpRow(lines, fields));
}

class DumpNodes {
 public:
  explicit DumpNodes(const std::filesystem::path& folder) : path_(folder / kNodesFile) {
    visit_dump(path_, 3, [&](const DumpRow& row) {
      nodes_[row.taxid(0)] = {row.taxid(1), &*ranks_.emplace(row.text(2)).first};
      check_size(row);
    });
    if (!std::filesystem::exists(folder / kMergedFile)) return;
    visit_dump(folder / kMergedFile, 2, [&](const DumpRow& row) {
      merged_[row.taxid(0)] = row.taxid(1);
      check_size(row);
    });
  }

  // Without names. Empty for a taxid that it lacks.
  [[nodiscard]] Lineage lineage_of(int64_t taxid) const {
    if (!nodes_.contains(taxid) && merged_.contains(taxid)) taxid = merged_.at(taxid);
    Lineage lineage;
    if (!nodes_.contains(taxid)) return lineage;
    for (size_t steps = 0; taxid != kRootTaxid; ++steps) {
      const auto node = nodes_.find(taxid);
      if (node == nodes_.end() || steps == kMostAncestors)
        throw Error(fmt::format("{}: the ancestors of taxid {} do not lead to the root, 1, within {} steps", path_,
                                taxid, kMostAncestors));
      const std::string& rank = *node->second.rank;
      if (lineage.empty() || main_rank(rank)) lineage.push_back({.taxid = taxid, .rank = rank});
      taxid = node->second.parent;
    }
    std::ranges::reverse(lineage);
    return lineage;
  }

 private:
  struct Node {
    int64_t parent = 0;
    const std::string* rank = nullptr;
  };

  void check_size(const DumpRow& row) const {
    if (nodes_.size() + merged_.size() > kMostTaxa) row.fail(fmt::format("more taxa than the limit of {}", kMostTaxa));
  }

  std::string path_;
  std::set<std::string> ranks_;
  std::unordered_map<int64_t, Node> nodes_;
  std::unordered_map<int64_t, int64_t> merged_;
};

// A strain counts as its species. A virus's species can be as wide as all SARS-related coronaviruses, so a virus stays
// itself, unless that species has a genome of its own.
void fold_into_species(Lineage& lineage, const std::set<int64_t>& taxids) {
  const auto species = std::ranges::find(lineage, kMainRanks.back(), &Taxon::rank);
  if (species != lineage.end() && (lineage[0].taxid != kVirusesTaxid || taxids.contains(species->taxid)))
    lineage.erase(species + 1, lineage.end());
}

}  // namespace

std::vector<std::string> taxdump_files(const std::filesystem::path& folder) {
  std::vector<std::string> files{folder / kNodesFile, folder / kNamesFile};
  if (!std::filesystem::is_directory(folder) || !std::filesystem::exists(files[0]) ||
      !std::filesystem::exists(files[1])) {
    throw Error(fmt::format("{}: expected a folder with {} and {}; unpack NCBI's taxdump.tar.gz, and name its folder",
                            folder.string(), kNodesFile, kNamesFile));
  }
  if (std::filesystem::exists(folder / kMergedFile)) files.push_back(folder / kMergedFile);
  return files;
}

std::map<int64_t, Lineage> read_lineages(const std::filesystem::path& folder, const std::set<int64_t>& taxids) {
  taxdump_files(folder);
  const DumpNodes nodes(folder);
  std::map<int64_t, Lineage> lineages;
  std::unordered_map<int64_t, std::string> names;
  for (const int64_t taxid : taxids) {
    Lineage lineage = nodes.lineage_of(taxid);
    fold_into_species(lineage, taxids);
    for (const Taxon& taxon : lineage) names[taxon.taxid];
    if (!lineage.empty()) lineages[taxid] = std::move(lineage);
  }
  visit_dump(folder / kNamesFile, 4, [&](const DumpRow& row) {
    const auto name = names.find(row.taxid(0));
    if (name != names.end() && row.text(3) == "scientific name") name->second = row.text(1);
  });
  for (auto& [taxid, lineage] : lineages) {
    for (Taxon& taxon : lineage) {
      taxon.name = names.at(taxon.taxid);
      if (taxon.name.empty())
        throw Error(
            fmt::format("{}: it has no scientific name for taxid {}", (folder / kNamesFile).string(), taxon.taxid));
    }
  }
  return lineages;
}

}  // namespace dnamamba::io
