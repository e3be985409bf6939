#include "io/formats/ncbi_dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

#include "io/base/error.hpp"
#include "io/base/json.hpp"
#include "io/base/line_reader.hpp"

namespace dnamamba::io {
namespace {

constexpr const char* kAssemblyReport = "assembly_data_report.jsonl";

std::filesystem::path find_assembly_report(const std::filesystem::path& folder) {
  for (const char* below : {"ncbi_dataset/data", "data", ""}) {
    if (std::error_code absent; exists(folder / below / kAssemblyReport, absent))
      return folder / below / kAssemblyReport;
  }
  throw Error(fmt::format("{}: it holds no {}; unzip what `datasets download genome` wrote, and name that folder",
                          folder.string(), kAssemblyReport));
}

// Transcripts and coding sequences have the same ending.
std::vector<std::string> genome_files(const std::filesystem::path& folder) {
  static const std::regex fasta(R"(.*\.fna(\.gz)?)"), of_genes(R"((.*_)?(cds|rna)(_from_genomic)?\.fna(\.gz)?)");
  std::vector<std::string> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name[0] != '.' && std::regex_match(name, fasta) && !std::regex_match(name, of_genes))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<Assembly> list_assemblies(const std::filesystem::path& folder) {
  const std::filesystem::path report = find_assembly_report(folder);
  std::vector<Assembly> assemblies;
  std::set<std::string> copies;
  for (LineReader lines{InputFile(report)}; !lines.done(); lines.advance()) {
    const Json entry = parse_json(lines.whole_line(kLongestJson), report);
    try {
      const Json& organism = entry.at("organism");
      assemblies.push_back({entry.at("accession"), organism.at("organismName"), whole_number(organism.at("taxId"))});
      if (assemblies.back().accession.starts_with("GCF_")) copies.insert(entry.value("pairedAccession", ""));
    } catch (const Json::exception&) {
      lines.fail("expected an accession, and an organism with its organismName and taxId, as `datasets` writes them");
    }
  }
  std::erase_if(assemblies, [&](const Assembly& assembly) { return !copies.insert(assembly.accession).second; });
  if (assemblies.empty()) throw Error(report.string() + ": it lists no assembly");
  for (Assembly& assembly : assemblies) {
    const std::filesystem::path own = report.parent_path() / assembly.accession;
    assembly.files = genome_files(own);
    if (assembly.files.empty())
      throw Error(own.string() + ": it holds no genome; run `datasets rehydrate`, or download with --include genome");
  }
  return assemblies;
}

}  // namespace dnamamba::io
