#include "pipelines/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <set>

#include "io/error.hpp"
#include "io/files.hpp"
#include "io/kraken_report.hpp"
#include "io/log.hpp"
#include "io/output_file.hpp"

namespace dnamamba::pipelines {
namespace {

using Shards = std::deque<io::LineReader>;

constexpr size_t kLongestRow = size_t{256} << 20U;

void check_shard_names(const std::vector<std::string>& paths) {
  const auto by_number = [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  };
  if (std::ranges::is_sorted(paths) && !std::ranges::is_sorted(paths, by_number))
    io::warn("the files come as * lists them, with 10 before 2; write {1..N} to keep the input's order");
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (std::filesystem::is_regular_file(path) && !seen.insert(std::filesystem::canonical(path)).second)
      throw UsageError(path + " is given twice; give each shard once");
  }
}

// A table has one line of it, a VCF many, and Kraken's calls none.
std::string take_header(io::LineReader& lines) {
  if (lines.done() || lines.part().starts_with("C\t") || lines.part().starts_with("U\t")) return {};
  if (!lines.part().starts_with("id\t") && !lines.part().starts_with("##fileformat=VCF"))
    lines.fail("merge takes the tables, Kraken files or VCFs that --shard runs wrote, all of one kind");
  const bool is_vcf = lines.at_line_starting('#');
  std::string header;
  do {
    header.append(lines.whole_line(kLongestRow)) += '\n';
    lines.advance();
  } while (is_vcf && !lines.done() && lines.at_line_starting('#'));
  return header;
}

void merge_rows(Shards& shards, io::OutputFile& output) {
  const std::string text = take_header(shards[0]);
  for (size_t i = 1; i < shards.size(); ++i) {
    if (take_header(shards[i]) != text)
      throw Error(fmt::format("{} and {} have different headers, so they are not shards of one run",
                              shards[0].file().name, shards[i].file().name));
  }
  constexpr int64_t kKrakenTabs = 4;
  const std::string_view columns = std::string_view(text).substr(text.rfind("#CHROM") + 1);
  const int64_t tabs = text.empty() ? kKrakenTabs : std::ranges::count(columns, '\t');
  output.write(text);
  std::set<std::string> first_rows;
  bool has_gap = false, is_uneven = false, is_first_round = true;
  while (!std::all_of(shards.begin(), shards.end(), [](const io::LineReader& lines) { return lines.done(); })) {
    for (io::LineReader& lines : shards) {
      has_gap |= lines.done();
      if (lines.done()) continue;
      is_uneven |= has_gap;
      const std::string_view row = lines.whole_line(kLongestRow);
      if (std::ranges::count(row, '\t') != tabs)
        lines.fail(fmt::format("expected {} fields; is the file cut short?", tabs + 1));
      if (is_first_round && !first_rows.emplace(row).second)
        io::warn(lines.file().name + " starts with the same row as an earlier file; is it a copy?");
      output.write(row);
      output.write("\n");
      lines.advance();
    }
    is_first_round = false;
  }
  if (is_uneven) io::warn("the files' lengths do not fit shards 1 to N in turn, so rows are not in the input's order");
}

}  // namespace

void merge(const MergeOptions& options) {
  io::check_inputs(options.inputs);
  check_shard_names(options.inputs);
  io::check_output_is_no_input(options.output, options.inputs);
  if (options.output.ends_with(".bcf")) throw UsageError("merge writes text; name it .vcf or .vcf.gz");
  Shards shards;
  for (const std::string& path : options.inputs) shards.emplace_back(io::InputFile(path));
  io::OutputFile output(options.output);
  if (!shards[0].done() && io::KrakenReport::starts_with(shards[0].part())) {
    io::KrakenReport sum;
    for (io::LineReader& lines : shards) sum.add(lines);
    output.write(sum.text());
  } else {
    merge_rows(shards, output);
  }
  output.commit();
}

}  // namespace dnamamba::pipelines
