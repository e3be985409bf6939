#include "pipelines/datasets/class_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"
#include "io/formats/sheet.hpp"
#include "models/format/card.hpp"
#include "pipelines/datasets/genome_sheet.hpp"
#include "pipelines/datasets/ranked_names.hpp"

namespace dnamamba::pipelines {
namespace {

using Row = io::Sheet::Row;

// Numbers names in the order that they first come.
class Numbering {
 public:
  size_t operator()(const std::string& name) {
    const auto [entry, is_new] = numbers_.emplace(name, names.size());
    if (is_new) names.push_back(name);
    return entry->second;
  }

  std::vector<std::string> names;

 private:
  std::map<std::string, size_t> numbers_;
};

// What several rows say of one taxon must agree, but one row is enough to say it.
class TaxonNotes {
 public:
  explicit TaxonNotes(const io::Sheet& sheet) : sheet_(sheet), names_(sheet) {}

  void add(const Row& row) {
    const std::string name = names_.taxon_of(row), parent = names_.parent_of(row);
    if (name.empty()) sheet_.fail(row, "its class is empty; write it on every row");
    const int64_t taxid = taxid_of(sheet_, row);
    if (name == "root" && row.unless_missing("file").empty() && taxid <= 1) return;
    check_name(row, name);
    if (!parent.empty()) check_name(row, parent);
    check_name(row, row.unless_missing("rank"), /*is_taxon=*/false);
    const size_t index = numbers_(name);
    taxa_.resize(numbers_.names.size());
    io::Taxon& taxon = taxa_[index];
    taxon.name = name;
    agree(row, "parent", taxon.parent, parent);
    agree(row, "taxid", taxon.taxid, taxid);
    agree(row, "rank", taxon.rank, io::lower_case(row.unless_missing("rank")));
  }

  [[nodiscard]] std::vector<io::Taxon> taxa() const {
    const bool root_is_theirs = std::find(numbers_.names.begin(), numbers_.names.end(), "root") != numbers_.names.end();
    std::vector<io::Taxon> all = taxa_;
    for (io::Taxon& taxon : all) {
      if (taxon.parent == "root" && !root_is_theirs) taxon.parent.clear();
    }
    return all;
  }

 private:
  void check_name(const Row& row, const std::string& name, bool is_taxon = true) {
    if (const std::string fault = io::fault_in_taxon_name(name); !fault.empty()) sheet_.fail(row, fault);
    if (!is_taxon) return;
    const std::string& spelt = spellings_.emplace(io::label_key(name), name).first->second;
    if (spelt != name)
      sheet_.fail(row,
                  fmt::format("'{}' differs from '{}' only in case or punctuation; spell them alike", name, spelt));
  }

  template <class T>
  void agree(const Row& row, const char* column, T& known, const T& given) const {
    if (given == T{}) return;
    if (known != T{} && known != given) {
      sheet_.fail(row, fmt::format("the {} of '{}' is {} here and {} in an earlier row; a class has one", column,
                                   row["class"], given, known));
    }
    known = given;
  }

  const io::Sheet& sheet_;
  RankedNames names_;
  Numbering numbers_;
  std::vector<io::Taxon> taxa_;
  std::map<std::string, std::string> spellings_;
};

// A misspelt parent would silently start a branch of its own.
void warn_of_stray_parents(const io::Sheet& sheet, const io::Taxonomy& taxonomy,
                           const std::vector<io::Taxon>& described) {
  if (described.size() == taxonomy.class_count()) return;
  std::set<std::string_view> with_rows;
  for (const io::Taxon& taxon : described) with_rows.insert(taxon.name);
  for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) {
    if (!with_rows.contains(taxonomy[taxon].name))
      io::warn(fmt::format("{}: the parent '{}' has no row, unlike others, so it hangs from the root", sheet.name(),
                           taxonomy[taxon].name));
  }
}

// A tenth of a class's genomes, evenly spaced, unless the sheet has split them. With two, half would be lost.
void hold_out_genomes(ClassFiles& listed) {
  constexpr size_t kFewestGenomes = 3;
  std::vector<size_t> counts(listed.classes.size());
  std::vector<bool> is_split(listed.classes.size());
  for (const ClassFiles::File& file : listed.files) {
    counts[file.label] = std::max(counts[file.label], file.genome + 1);
    if (file.part) is_split[file.label] = true;
  }
  for (ClassFiles::File& file : listed.files) {
    const size_t count = counts[file.label], held = std::max<size_t>(1, count / 10);
    if (count < kFewestGenomes || is_split[file.label]) continue;
    if ((file.genome + 1) * held / count > file.genome * held / count) file.part = io::Part::valid;
  }
}

}  // namespace

ClassFiles number_classes(const std::vector<ClassFile>& given) {
  ClassFiles listed;
  Numbering labels;
  std::map<std::string, std::string> spellings;
  for (const auto& [name, path] : given) {
    if (const std::string& spelt = spellings.emplace(io::label_key(name), name).first->second; spelt != name)
      throw UsageError(
          fmt::format("--class: '{}' differs from '{}' only in case or punctuation; spell them alike", name, spelt));
    if (const std::string fault = io::fault_in_taxon_name(name); !fault.empty()) throw UsageError("--class: " + fault);
    listed.files.push_back({path, labels(name)});
  }
  listed.classes = labels.names;
  if (listed.classes.size() < 2 || listed.classes.size() > models::kMostClasses) {
    throw UsageError(fmt::format("give from 2 to {} classes, each as --class NAME=FILE, or give --samples or --table",
                                 models::kMostClasses));
  }
  return listed;
}

ClassFiles read_class_sheet(const std::string& path) { return classes_of(read_genome_sheet(path)); }

ClassFiles classes_of(const io::Sheet& sheet) {
  if (!sheet.has("class")) {
    throw Error(sheet.name() +
                ": expected a header with the columns class and file; file and taxid need --taxonomy, and file and "
                "lineage nothing more");
  }
  ClassFiles listed;
  TaxonNotes notes(sheet);
  Numbering labels;
  std::map<size_t, Numbering> genomes;
  for (const Row& row : sheet.rows()) {
    notes.add(row);
    if (row.unless_missing("file").empty()) continue;
    const std::string file = sheet.file(row, "file"), genome = row.unless_missing("genome");
    const size_t label = labels(row["class"]);
    listed.files.push_back({file, label, genomes[label](genome.empty() ? file : genome), part_of(sheet, row)});
    if (!row.unless_missing("extent").empty())
      sheet.fail(row, "an extent is for genomes in a taxonomy; give --taxonomy, or a lineage in place of the class");
  }
  listed.classes = labels.names;
  listed.taxa = notes.taxa();
  try {
    if (listed.classes.size() < 2 || listed.classes.size() > models::kMostClasses)
      throw Error(fmt::format("it must give files for 2 to {} classes", models::kMostClasses));
    warn_of_stray_parents(sheet, {listed.classes, listed.taxa}, listed.taxa);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", sheet.name(), failure.what()));
  }
  return listed;
}

ClassFiles with_validation(ClassFiles listed, const FinetuneOptions& options) {
  if (options.valid.empty() && !options.training.split.names_validation()) hold_out_genomes(listed);
  for (const std::string& value : options.valid) {
    const auto [name, path] = ClassFile::parse(value);
    const auto found = std::find(listed.classes.begin(), listed.classes.end(), name);
    if (found == listed.classes.end()) throw UsageError(fmt::format("--valid: '{}' is not one of the classes", name));
    listed.files.push_back({path, static_cast<size_t>(found - listed.classes.begin())});
  }
  return listed;
}

}  // namespace dnamamba::pipelines
