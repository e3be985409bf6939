#include "pipelines/datasets/trained_share.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/base/line_reader.hpp"
#include "io/sequence/same_sequence.hpp"
#include "io/sequence/sketch.hpp"
#include "models/format/model_location.hpp"
#include "pipelines/core/training_record.hpp"

namespace dnamamba::pipelines {
namespace {

std::string row_checksum(const io::Genome& table, const io::Interval& row) {
  return fmt::format("{:016x}", io::strandless_checksum(table.bases(row)));
}

}  // namespace

std::string trained_rows_text(const io::Genome& table, const io::Intervals& rows) {
  std::set<std::string> checksums;
  for (const io::Interval& row : rows) checksums.insert(row_checksum(table, row));
  return fmt::format("{}\n", fmt::join(checksums, "\n"));
}

std::optional<double> trained_share_of_rows(const std::string& model, const io::Genome& table,
                                            const io::Intervals& rows) {
  const std::filesystem::path path = models::find_model(model) / kTrainedRowsFile;
  if (!std::filesystem::exists(path)) return std::nullopt;
  std::set<std::string> checksums;
  for (io::LineReader lines{io::InputFile(path)}; !lines.done(); lines.advance()) checksums.emplace(lines.whole_line());
  const auto is_trained = [&](const io::Interval& row) { return checksums.contains(row_checksum(table, row)); };
  return static_cast<double>(std::ranges::count_if(rows, is_trained)) / static_cast<double>(rows.size());
}

double trained_share_of_kmers(const std::string& model, const io::Genome& genome, const io::Intervals& intervals) {
  const std::filesystem::path path = models::find_model(model) / kTrainedKmersFile;
  const double share = std::filesystem::exists(path) ? io::Sketch(path).share_of(genome, intervals).value_or(0) : 0;
  return 2 * share >= 1 ? share : 0;
}

double trained_share_of_files(const models::Card& card, const io::Genome& genome) {
  const TrainingRecord record(card.provenance);
  double trained = 0, all = 0;
  for (size_t file = 0; file < genome.files.size(); ++file) {
    if (const auto* same = record.find(genome.content_checksum(file)))
      trained += static_cast<double>(same->bases_in(io::Part::train));
  }
  for (const io::Contig& contig : genome.contigs)
    all += static_cast<double>(contig.bases.known_bases({0, contig.bases.size()}));
  return trained / all;
}

}  // namespace dnamamba::pipelines
