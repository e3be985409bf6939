#include "pipelines/classify/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/input_file.hpp"
#include "io/base/log.hpp"
#include "io/formats/reads_writer.hpp"
#include "io/formats/sheet.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

constexpr const char* kScansSingleRecords = "--window and --regions give calls along single records, not pairs";

void refuse_if(bool condition, const std::string& message) {
  if (condition) throw UsageError(message);
}

bool is_same_file(const std::string& left, const std::string& right) {
  std::error_code absent;
  return fs::is_regular_file(left, absent) && fs::equivalent(left, right, absent);
}

void check_classify_options(const ClassifyOptions& options) {
  const bool has_files = !options.inference.inputs.empty(), has_sheet = !options.samples.empty();
  refuse_if(!has_files && !has_sheet,
            "give at least one input file (- is stdin), or --samples; see `dnamamba classify --help`");
  refuse_if(has_files && has_sheet, "give input files or --samples, not both");
  refuse_if(has_sheet == options.outdir.empty(), "--samples and --outdir go together");
  refuse_if(options.paired && options.interleaved, "give --paired or --interleaved, not both");
  refuse_if(options.unpaired && (options.paired || options.interleaved || !options.reads_out2.empty()),
            "--unpaired cannot go with --paired, --interleaved or --reads-out2");
  refuse_if(!options.singles_out.empty() && options.reads_out2.empty(), "--singles-out is for --reads-out2");
  refuse_if(options.paired && has_sheet, "a sheet's fastq_2 column says which samples are paired; leave out --paired");
  refuse_if(options.paired && options.inference.inputs.size() != 2,
            fmt::format("--paired takes exactly two files, not {}", options.inference.inputs.size()));
  refuse_if(options.scans() && (options.paired || options.interleaved), kScansSingleRecords);
  refuse_if(options.step && !options.inference.window, "--step is for --window");
  refuse_if(options.scans() && !options.foreign.empty(),
            "--foreign judges the parts of whole records, so it cannot go with --window or --regions");
  refuse_if(!options.abundance.empty() && options.inference.shard.count > 1,
            "--abundance needs all of a sample at once, so it cannot go with --shard");
  refuse_if(options.probabilities && options.format == CallFormat::kraken,
            "--format kraken has no room for --probabilities");

  refuse_if(!options.keep.empty() && !options.drop.empty(), "give --keep or --drop, not both");
  refuse_if(options.keep_ambiguous && !options.filters(), "--ambiguous is for --keep or --drop");
  refuse_if(options.reads_out.empty() && (options.filters() || !options.reads_out2.empty()),
            "--keep, --drop and --reads-out2 need --reads-out");
  refuse_if(options.approximate && options.drop.empty(), "--approximate is for --drop");
  refuse_if(!options.reads_out.empty() && options.scans(),
            "--reads-out copies whole reads, so it cannot go with --window or --regions");
  refuse_if(!options.reads_out.empty() && options.max_reads,
            "--reads-out would lack the reads after --max-reads; leave out either");
}

void check_reads_outputs(const ClassifyOptions& options, const io::ReadsPaths& paths) {
  for (const std::string& path : {paths.first, paths.second}) {
    if (path.empty()) continue;
    const io::ReadsFormat format = io::reads_format(path);
    refuse_if(format == io::ReadsFormat::bam && !paths.second.empty(),
              "a BAM holds both mates; leave out --reads-out2");
    const bool is_text = format == io::ReadsFormat::fasta || format == io::ReadsFormat::fastq;
    refuse_if((is_text || !paths.second.empty()) && !options.filters(),
              "without --keep or --drop, --reads-out tags every read with its call, and must be one BAM");
  }
}

io::ReadsPaths reads_paths(const ClassifyOptions& options, io::ReadsPaths paths) {
  check_reads_outputs(options, paths);
  paths.names_singles = !paths.singles.empty();
  if (!paths.names_singles && !paths.second.empty())
    paths.singles = io::default_singles_path(paths.first, paths.second);
  return paths;
}

io::Pairing pairing_in_one_file(const ClassifyOptions& options) {
  if (options.scans() || options.unpaired) return io::Pairing::none;
  return options.interleaved ? io::Pairing::interleaved : io::Pairing::found;
}

ReadSample given_sample(const ClassifyOptions& options) {
  const std::vector<std::string>& inputs = options.inference.inputs;
  if (options.paired && is_same_file(inputs[0], inputs[1])) io::warn("--paired is given one file twice");
  std::string name = io::plain_name(io::input_name(inputs[0]));
  if (inputs.size() > 1) name += fmt::format(" and {} more", inputs.size() - 1);
  return {name,
          options.paired ? std::vector<io::ReadFiles>{{inputs[0], io::Pairing::two_files, inputs[1]}}
                         : io::each_alone(inputs, pairing_in_one_file(options)),
          options.inference.output,
          options.report,
          options.html,
          options.abundance,
          options.foreign,
          reads_paths(options, {options.reads_out, options.reads_out2, options.singles_out})};
}

void name_outputs(const ClassifyOptions& options, ReadSample& sample) {
  const auto path = [&](const std::string& ending, const std::string& fallback = "") -> std::string {
    refuse_if(
        ending.find('/') != std::string::npos || ending == "-",
        fmt::format("with --samples or in a pipeline, an output's name is only its ending, such as tsv.gz, not '{}'",
                    ending));
    const std::string& chosen = ending.empty() ? fallback : ending;
    if (chosen.empty()) return "";
    const auto [index, count] = options.inference.shard;
    return fs::path(options.outdir) / (sample.name + (count > 1 ? fmt::format(".{}-of-{}", index + 1, count) : "") +
                                       (chosen.starts_with('.') ? "" : ".") + chosen);
  };
  const std::string& calls = options.inference.output;
  sample.calls = path(calls == "-" ? "" : calls, options.format == CallFormat::kraken ? "kraken" : "tsv");
  sample.report = path(options.report, "report");
  sample.html = path(options.html, "html");
  sample.abundance = path(options.abundance, options.inference.shard.count > 1 ? "" : "abundance");
  sample.foreign = path(options.foreign, "foreign.bed");
  sample.reads = reads_paths(options, {path(options.reads_out), path(options.reads_out2), path(options.singles_out)});
}

io::Aliases sample_column_aliases() {
  const auto of_mate = [](char number, const char* direction) {
    io::Cells names{direction, fmt::format("{}_reads", direction), fmt::format("{}_absolute_filepath", direction)};
    for (const char* prefix : {"r", "read", "reads", "fq", "fastq_r", "mate", "file", "short_reads"})
      names.push_back(prefix + std::string(1, number));
    return names;
  };
  io::Cells first = of_mate('1', "forward");
  first.insert(first.end(), {"fastq", "fq", "reads", "file", "path", "absolute_filepath"});
  return {{"sample", {"sample_id", "sample_name", "id", "name"}},
          {"fastq_1", first},
          {"fastq_2", of_mate('2', "reverse")},
          {"bam", {"cram", "sam", "ubam"}},
          {"fasta", {"contigs", "assembly"}}};
}

std::vector<io::ReadFiles> files_of_row(const ClassifyOptions& options, const io::Sheet& sheet,
                                        const io::Sheet::Row& row) {
  const std::string first = sheet.file(row, "fastq_1"), second = sheet.file(row, "fastq_2");
  const std::string bam = sheet.file(row, "bam"), fasta = sheet.file(row, "fasta");
  if (first.empty() && second.empty() && bam.empty() && fasta.empty() && !row["long_reads"].empty()) return {};
  if (std::ranges::count(std::array{first, bam, fasta}, "") != 2 || (first.empty() && !second.empty()))
    sheet.fail(row, "give fastq_1, with fastq_2 for pairs, or else bam, or else fasta");
  const io::Pairing pairing = pairing_in_one_file(options);
  if (!bam.empty()) return {{bam, pairing == io::Pairing::interleaved ? io::Pairing::found : pairing}};
  if (second.empty()) return {{first + fasta, pairing}};
  if (options.scans()) sheet.fail(row, kScansSingleRecords);
  if (options.unpaired) return io::each_alone({first, second});
  return {{first, io::Pairing::two_files, second}};
}

// Rows of one name, such as lanes or runs, are one sample.
std::vector<ReadSample> sheet_samples(const ClassifyOptions& options) {
  const io::Sheet sheet(options.samples, {"sample"}, {"fastq_1", "fastq_2", "bam", "fasta", "long_reads"},
                        sample_column_aliases());
  std::vector<ReadSample> samples;
  std::map<std::string, size_t> by_name;
  for (const io::Sheet::Row& row : sheet.rows()) {
    const std::string name = row["sample"];
    if (name.empty() || std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == '/'; }))
      sheet.fail(row, fmt::format("the sample's name, '{}', must be fit for a file: not empty, and without /", name));
    const auto [entry, is_new] = by_name.emplace(name, samples.size());
    if (is_new) name_outputs(options, samples.emplace_back(ReadSample{.name = name}));
    ReadSample& sample = samples[entry->second];
    const size_t earlier = sample.inputs().size();
    std::ranges::copy(files_of_row(options, sheet, row), std::back_inserter(sample.files));
    if (!row["long_reads"].empty()) sample.files.push_back({sheet.file(row, "long_reads")});
    const std::vector<std::string> inputs = sample.inputs();
    for (auto path = inputs.begin() + static_cast<int64_t>(earlier); path != inputs.end(); ++path) {
      if (std::any_of(inputs.begin(), path, [&](const auto& other) { return is_same_file(*path, other); }))
        sheet.fail(row, fmt::format("sample '{}' has {} twice; give each file once", name, *path));
    }
  }
  return samples;
}

}  // namespace

std::vector<std::string> ReadSample::inputs() const {
  std::vector<std::string> paths;
  for (const io::ReadFiles& each : files) paths.insert(paths.end(), {each.path, each.mate_path});
  std::erase(paths, "");
  return paths;
}

io::Outputs ReadSample::outputs() const {
  return {{calls, report, html, abundance, foreign}, {reads.first, reads.second, reads.singles}};
}

bool ReadSample::has_two_mate_files() const {
  return std::ranges::count(files, io::Pairing::two_files, &io::ReadFiles::pairing) > 0;
}

std::vector<ReadSample> list_samples(const ClassifyOptions& options) {
  check_classify_options(options);
  auto samples = options.samples.empty() ? std::vector{given_sample(options)} : sheet_samples(options);
  for (ReadSample& sample : samples) sample.files = io::with_mate_files_joined(std::move(sample.files));
  return samples;
}

std::vector<ReadSample> list_samples_for_folder(ClassifyOptions options, const std::string& folder) {
  options.outdir = options.samples.empty() ? "" : folder;
  std::vector<ReadSample> samples = list_samples(options);
  if (!options.samples.empty()) return samples;
  options.outdir = folder;
  const std::string file = io::plain_name(samples[0].files[0].path);
  samples[0].name = file.substr(0, file.find('.', 1));
  name_outputs(options, samples[0]);
  return samples;
}

}  // namespace dnamamba::pipelines
