#include "pipelines/merge/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/formats/kraken_report.hpp"
#include "io/formats/output_guard.hpp"
#include "io/formats/variant_writer.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr size_t kLongestRow = size_t{256} << 20U;

// One shard's output, with its header read and its mark taken out.
struct ShardFile {
  enum class Kind : uint8_t { kraken_calls, table, vcf, report };

  std::unique_ptr<io::LineReader> lines;
  Kind kind = Kind::kraken_calls;
  std::optional<Shard> shard;
  std::string header;
  int64_t tabs = 4;  // in each row
  std::vector<io::KrakenReport::Row> report;
  bool has_no_rows_to_mark = lines->done();

  explicit ShardFile(const std::string& path) : lines(std::make_unique<io::LineReader>(io::InputFile(path))) {
    const std::string_view first = lines->part();
    if (lines->done()) return;
    if (first.starts_with("C\t") || first.starts_with("U\t")) {
      shard = Shard::from_mark(first.substr(first.rfind(' ') + 1));
    } else if (first.starts_with("id\t")) {
      read_table_header();
    } else if (first.starts_with("##fileformat=VCF")) {
      read_vcf_header();
    } else if (io::KrakenReport::starts_with(first)) {
      read_report();
    } else {
      lines->fail("merge takes the tables, Kraken files or VCFs that --shard runs wrote, all of one kind");
    }
  }

  [[nodiscard]] const std::string& name() const { return lines->file().name; }

  void read_table_header() {
    kind = Kind::table;
    header = lines->whole_line(kLongestRow);
    lines->advance();
    tabs = std::ranges::count(header, '\t');
    shard = Shard::from_mark(header.substr(header.rfind('\t') + 1));
    if (shard) header.erase(header.rfind('\t'));
    header += '\n';
  }

  void read_vcf_header() {
    kind = Kind::vcf;
    const std::string key = fmt::format("##{}=", io::kShardKey);
    for (; !lines->done() && lines->at_line_starting('#'); lines->advance()) {
      const std::string_view line = lines->whole_line(kLongestRow);
      tabs = std::ranges::count(line, '\t');
      if (line.starts_with(key)) {
        shard = Shard::from_mark(line.substr(key.size()));
      } else {
        header.append(line) += '\n';
      }
    }
  }

  void read_report() {
    kind = Kind::report;
    report = io::KrakenReport::read_rows(*lines);
    std::erase_if(report, [&](const io::KrakenReport::Row& row) {
      if (row.taxid != 0 || row.depth == 0) return false;
      shard = Shard::from_mark(row.name);
      return true;
    });
  }

  // Copies the rows of the input's query with that number, of which only a table can have several. Returns whether
  // there were any.
  bool copy_query(int64_t number, io::OutputFile& output) {
    const bool is_numbered = kind == Kind::table && shard;
    const std::string cell = fmt::format("\t{}", number);
    int64_t copied = 0;
    for (; !lines->done() && (is_numbered || copied == 0); ++copied, lines->advance()) {
      if (!pending_) pending_ = lines->whole_line(kLongestRow);
      std::string_view row = *pending_;
      if (std::ranges::count(row, '\t') != tabs)
        lines->fail(fmt::format("expected {} fields; is the file cut short?", tabs + 1));
      if (is_numbered && !row.ends_with(cell)) break;
      if (is_numbered) row.remove_suffix(cell.size());
      if (kind == Kind::kraken_calls && shard && number == shard->index + 1) row = row.substr(0, row.rfind(' '));
      output.write(row);
      output.write("\n");
      pending_.reset();
    }
    return copied > 0;
  }

 private:
  std::optional<std::string_view> pending_;  // a line can be taken whole only once
};

void check_each_is_given_once(const std::vector<std::string>& paths) {
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (std::filesystem::is_regular_file(path) && !seen.insert(std::filesystem::canonical(path)).second)
      throw UsageError(path + " is given twice; give each shard once");
  }
}

// Puts them in the order of their shards, and throws unless they are all those of one run.
void put_in_order(std::vector<ShardFile>& files) {
  const auto marked = std::ranges::find_if(files, [](const ShardFile& file) { return file.shard.has_value(); });
  const ShardFile& standard = marked == files.end() ? files[0] : *marked;
  for (const ShardFile& file : files) {
    if (file.kind != standard.kind)
      throw Error(fmt::format("{} and {} are different outputs; merge takes files all of one kind", standard.name(),
                              file.name()));
    if (file.header != standard.header)
      throw Error(fmt::format("{} and {} have different headers, so they are not shards of one run", standard.name(),
                              file.name()));
    if (standard.shard && !file.has_no_rows_to_mark && file.shard.value_or(Shard()).count != standard.shard->count)
      throw Error(
          fmt::format("{} is one of {} shards, and {} is not", standard.name(), standard.shard->count, file.name()));
  }
  if (!standard.shard) {
    const auto has_rows = [](const ShardFile& file) { return !file.has_no_rows_to_mark; };
    if (std::ranges::count_if(files, has_rows) > 1)
      io::warn("no --shard run wrote these files, so they are joined as given, and nothing tells if one is missing");
    return;
  }
  const int64_t count = standard.shard->count;
  std::ranges::sort(
      files, {}, [&](const ShardFile& file) { return std::pair(file.shard ? file.shard->index : count, file.name()); });
  for (int64_t index = 0; index < std::max(count, std::ssize(files)); ++index) {
    const std::optional<Shard> shard = index < std::ssize(files) ? files[index].shard : Shard{count, count};
    if (shard && shard->index < index)
      throw Error(
          fmt::format("{} and {} are both shard {} of {}", files[index - 1].name(), files[index].name(), index, count));
    if (shard && shard->index > index)
      throw Error(fmt::format("shard {} of {} is missing; give one file from each shard", index + 1, count));
  }
}

void merge_rows(std::vector<ShardFile>& files, io::OutputFile& output) {
  output.write(files[0].header);
  int64_t done = 0;
  while (files[done % files.size()].copy_query(done + 1, output)) ++done;
  if (std::ranges::all_of(files, [](const ShardFile& file) { return file.lines->done(); })) return;
  throw Error(
      fmt::format("{}: it lacks row {} of the input, though later rows are there; is it cut short, or of another run?",
                  files[done % files.size()].name(), done + 1));
}

}  // namespace

void merge(const MergeOptions& options) {
  io::check_inputs(options.inputs);
  check_each_is_given_once(options.inputs);
  if (options.output.ends_with(".bcf")) throw UsageError("merge writes text; name it .vcf or .vcf.gz");
  std::vector<ShardFile> files(options.inputs.begin(), options.inputs.end());
  put_in_order(files);
  io::Outputs outputs;
  (files[0].kind == ShardFile::Kind::vcf ? outputs.data : outputs.results).push_back(options.output);
  io::guard_outputs(outputs, options.inputs, options.force);

  io::OutputFile output(options.output);
  if (files[0].kind == ShardFile::Kind::report) {
    io::KrakenReport sum;
    for (const ShardFile& file : files) sum.add(file.report);
    output.write(sum.text());
  } else {
    merge_rows(files, output);
  }
  output.commit();
}

}  // namespace dnamamba::pipelines
