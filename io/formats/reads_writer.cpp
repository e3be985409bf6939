#include "io/formats/reads_writer.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"
#include "io/base/units.hpp"
#include "io/sequence/mate_names.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

// As SAM has them, each after a tab.
std::string tags_text(const bam1_t* alignment) {
  constexpr int kKeyAndType = 3;
  kstring_t text = KS_INITIALIZE;
  const uint8_t* const end = alignment->data + alignment->l_data;
  const uint8_t* tag = bam_get_aux(alignment);
  while (tag != nullptr && end - tag > kKeyAndType) {
    kputc('\t', &text);
    tag = sam_format_aux1(tag, tag[2], tag + kKeyAndType, end, &text);
  }
  const Owned<char, std::free> owner(text.s);
  if (tag == nullptr) throw Error(fmt::format("the tags of read '{}' are corrupt", bam_get_qname(alignment)));
  return {ks_c_str(&text), text.l};
}

bool is_compressed(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".gz" || extension == ".bgz" || extension == ".zst";
}

ReadsFormat format_of(const Original& original) {
  if (original.alignment) return ReadsFormat::bam;
  return original.is_fasta ? ReadsFormat::fasta : ReadsFormat::fastq;
}

}  // namespace

ReadsFormat reads_format(const std::string& path) {
  std::filesystem::path name = lower_case(path);
  const auto ends_in = [&](std::initializer_list<const char*> extensions) {
    return std::find(extensions.begin(), extensions.end(), name.extension()) != extensions.end();
  };
  if (ends_in({".bam"})) return ReadsFormat::bam;
  if (is_compressed(name)) name.replace_extension();
  if (ends_in({".fa", ".fasta", ".fna"})) return ReadsFormat::fasta;
  if (ends_in({".fq", ".fastq"})) return ReadsFormat::fastq;
  if (ends_in({".bam", ".sam", ".cram", ".bz2", ".xz", ".gzip", ".zstd", ".zip"}) || name != lower_case(path))
    throw UsageError(fmt::format("{}: name reads .bam, or .fastq or .fasta, perhaps with .gz or .zst", path));
  return ReadsFormat::as_input;
}

ReadsWriter::Output::Output(const std::string& path)
    : format(reads_format(path)),
      file(path, format == ReadsFormat::fasta || format == ReadsFormat::fastq ? OutputFile::Encoding::by_name
                                                                              : OutputFile::Encoding::none) {}

std::string default_singles_path(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  for (fs::path path : {first, second}) {
    std::error_code absent;
    if (names_stream(path) || (fs::exists(path, absent) && !fs::is_regular_file(path, absent))) continue;
    std::string ending;
    const auto take_extension = [&] {
      ending.insert(0, path.extension());
      path.replace_extension();
    };
    if (is_compressed(path)) take_extension();
    if (reads_format(path) != ReadsFormat::as_input) take_extension();
    return path.string() + ".singles" + ending;
  }
  return first == "/dev/null" && second == first ? first : "";
}

// An earlier run's singles must not stay beside this run's pairs.
ReadsWriter::ReadsWriter(const ReadsPaths& paths, BamOptions bam_options, bool tagged)
    : first_(paths.first),
      bam_options_(std::move(bam_options)),
      names_singles_(paths.names_singles),
      keeps_empty_singles_(paths.names_singles || std::filesystem::exists(paths.singles)) {
  if (tagged) first_.format = ReadsFormat::bam;
  if (!paths.second.empty()) second_.emplace(paths.second);
  if (!paths.singles.empty()) singles_.emplace(paths.singles);
}

void ReadsWriter::use_one_file() {
  if (!second_ || names_singles_) return;
  second_.reset();
  singles_come_first_ = singles_written_ > 0;
  singles_written_ = 0;
  if (!singles_come_first_) singles_.reset();
}

ReadsWriter::Output& ReadsWriter::output_for_single(const Record& record) {
  if (!second_) return first_;
  if (!singles_) {
    throw Error(fmt::format(
        "read '{}' has no mate, and would put {} and {} out of step; name a file for such reads with --singles-out",
        record.id, first_.file.name(), second_->file.name()));
  }
  ++singles_written_;
  return *singles_;
}

void ReadsWriter::write(const Fragment& fragment, const std::optional<CallTags>& tags) {
  const Record& first = fragment.first;
  if (fragment.second) {
    write_record(first_, first, first.id, 1, tags);
    write_record(second_ ? *second_ : first_, *fragment.second, first.id, 2, tags);
  } else {
    write_record(output_for_single(first), first, first.id, first.mate.flagged, tags);
  }
  for (Output* output : outputs()) {
    if (output != nullptr && output->bam) output->bam->settle(fragment.settled);
  }
}

void ReadsWriter::write_record(Output& output, const Record& record, const std::string& name, int mate,
                               const std::optional<CallTags>& tags) {
  if (output.format == ReadsFormat::as_input) output.format = format_of(*record.original);
  if (output.format != ReadsFormat::bam) return write_text(output, record, mate);
  if (!output.bam) output.bam.emplace(output.file, bam_options_);
  output.bam->add(record, name, mate, tags);
}

std::array<ReadsWriter::Output*, 3> ReadsWriter::outputs() {
  return {&first_, second_ ? &*second_ : nullptr, singles_ ? &*singles_ : nullptr};
}

void ReadsWriter::write_text(Output& output, const Record& record, int mate) {
  constexpr char kQualityOne = '"';
  const Original& original = *record.original;
  std::string text;
  text += output.format == ReadsFormat::fasta ? '>' : '@';
  if (original.alignment) {
    const std::string_view name = bam_get_qname(original.alignment);
    text += mate == 0 ? std::string(name) : fmt::format("{}/{}", without_mate_suffix(name), mate);
    text += tags_text(original.alignment.get());
  }
  text.append(original.header).append("\n").append(original.letters) += '\n';
  if (output.format == ReadsFormat::fastq) {
    const size_t missing = original.letters.size() - original.qualities.size();
    if (missing > 0) ++without_qualities_;
    text.append("+\n").append(original.qualities).append(missing, kQualityOne) += '\n';
  }
  output.file.write(text);
}

void ReadsWriter::commit(std::span<const std::shared_ptr<sam_hdr_t>> input_headers) {
  if (singles_written_ == 0 && !keeps_empty_singles_ && !singles_come_first_) singles_.reset();
  for (Output* output : outputs()) {
    if (output == nullptr || (singles_come_first_ && output == &first_)) continue;
    const bool is_bam =
        output->format == ReadsFormat::bam || (output->format == ReadsFormat::as_input && !input_headers.empty());
    if (is_bam && !output->bam) output->bam.emplace(output->file, bam_options_);
    if (is_bam) output->bam->close(input_headers);
    singles_come_first_ ? output->file.commit_as(first_.file) : output->file.commit();
  }
  if (singles_written_ > 0)
    note(fmt::format("{} without a mate went to {}", count_of(singles_written_, "singleton read"),
                     singles_->file.name()));
  if (without_qualities_ > 0) {
    warn(fmt::format("{} had no qualities, and got quality 1 in {}; a name ending in .fasta avoids that",
                     count_of(without_qualities_, "read"), first_.file.name()));
  }
}

}  // namespace dnamamba::io
