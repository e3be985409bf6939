#include "pipelines/datasets/genome_list.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/text.hpp"
#include "io/formats/ncbi_dataset.hpp"
#include "io/formats/taxdump.hpp"
#include "pipelines/datasets/genome_sheet.hpp"
#include "pipelines/datasets/stored_card.hpp"

namespace dnamamba::pipelines {
namespace {

Extent extent_of(const io::Sheet& sheet, const io::Sheet::Row& row) {
  const std::string cell = row.unless_missing("extent"), word = io::lower_case(cell);
  if (word.empty() || word == "whole") return Extent::whole;
  if (word != "sample" && word != "example")
    sheet.fail(row, fmt::format("its extent is '{}'; write whole, sample or example, or leave it empty", cell));
  return word == "sample" ? Extent::sample : Extent::example;
}

std::string unknown_taxid(int64_t taxid, const std::string& taxonomy) {
  return fmt::format("{} has no taxon with the taxid {}; check it, or download a newer taxdump", taxonomy, taxid);
}

io::Lineage written_lineage(const io::Sheet& sheet, const io::Sheet::Row& row) {
  try {
    return io::parse_gtdb_lineage(row.unless_missing("lineage"));
  } catch (const Error& failure) {
    sheet.fail(row, failure.what());
  }
}

TaxonFiles taxa_of(const io::Sheet& sheet, const std::string& taxonomy) {
  std::set<int64_t> taxids;
  for (const io::Sheet::Row& row : sheet.rows()) taxids.insert(taxid_of(sheet, row));
  const auto lineages = taxonomy.empty() ? std::map<int64_t, io::Lineage>() : io::read_lineages(taxonomy, taxids);
  TaxonFiles listed;
  for (const io::Sheet::Row& row : sheet.rows()) {
    // A sheet of classes describes their ancestors in such rows.
    if (row.unless_missing("file").empty() && sheet.has("class")) continue;
    if (row.unless_missing("file").empty()) sheet.fail(row, "its file is empty; name one on every row");
    TaxonFiles::File file{sheet.file(row, "file"), {}, extent_of(sheet, row), part_of(sheet, row)};
    const int64_t taxid = taxid_of(sheet, row);
    if (taxonomy.empty()) {
      file.lineage = written_lineage(sheet, row);
    } else if (lineages.contains(taxid)) {
      file.lineage = lineages.at(taxid);
    } else {
      sheet.fail(row, taxid == 0 ? "its taxid is empty, and --taxonomy needs one on every row"
                                 : unknown_taxid(taxid, taxonomy));
    }
    listed.files.push_back(std::move(file));
  }
  return listed;
}

TaxonFiles taxa_of(const std::vector<io::Assembly>& assemblies, const std::string& taxonomy) {
  std::set<int64_t> taxids;
  for (const io::Assembly& assembly : assemblies) taxids.insert(assembly.taxid);
  const auto lineages = taxonomy.empty() ? std::map<int64_t, io::Lineage>() : io::read_lineages(taxonomy, taxids);
  TaxonFiles listed;
  for (const auto& [accession, organism, taxid, files] : assemblies) {
    if (!taxonomy.empty() && !lineages.contains(taxid)) throw Error(accession + ": " + unknown_taxid(taxid, taxonomy));
    for (const std::string& file : files)
      listed.files.push_back({file, taxonomy.empty() ? io::lineage_from_name(organism, taxid) : lineages.at(taxid)});
  }
  return listed;
}

TaxonFiles taxa_of(const std::vector<ClassFile>& given, const io::Taxonomy& stock) {
  TaxonFiles listed;
  for (const auto& [name, path] : given) {
    const std::optional<size_t> known = stock.find(name);
    const io::Lineage lineage = known ? io::Lineage{stock[*known]} : io::lineage_from_name(name, 0);
    if (known ? !stock.children(*known).empty() : lineage.size() < 2) {
      throw UsageError(
          fmt::format("--class: '{}' is not a species that the model has; give its binomial, such as "
                      "'Zea mays', or a sheet of taxids with --samples and --taxonomy",
                      name));
    }
    listed.files.push_back({path, lineage});
  }
  return listed;
}

}  // namespace

std::optional<models::Card> card_with_index(const std::string& model) {
  const std::optional<models::Card> card = stored_card(model);
  return card && card->index ? card : std::nullopt;
}

std::variant<ClassFiles, TaxonFiles> list_genomes(const FinetuneOptions& options) {
  const GenomeClassOptions& genomes = options.genomes;
  if (!genomes.samples.empty() && !genomes.classes.empty()) throw UsageError("give --class or --samples, not both");
  if (!genomes.folder.empty()) {
    if (!genomes.samples.empty() || !genomes.classes.empty())
      throw UsageError("give one of --genomes, --samples and --class");
    return taxa_of(io::list_assemblies(genomes.folder), genomes.taxonomy);
  }
  if (genomes.samples.empty()) {
    if (!genomes.taxonomy.empty()) throw UsageError("--taxonomy is for --samples or --genomes");
    const std::optional<models::Card> stock = card_with_index(options.training.model);
    if (stock && !genomes.classes.empty()) return taxa_of(genomes.classes, stock->taxonomy());
    return with_validation(number_classes(genomes.classes), options);
  }
  const io::Sheet sheet = read_genome_sheet(genomes.samples);
  if (!genomes.taxonomy.empty() || (sheet.has("lineage") && !sheet.has("class")))
    return taxa_of(sheet, genomes.taxonomy);
  return with_validation(classes_of(sheet), options);
}

}  // namespace dnamamba::pipelines
