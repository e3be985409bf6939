#include "io/reads_writer.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "io/error.hpp"
#include "io/log.hpp"
#include "io/original.hpp"
#include "io/text.hpp"
#include "io/units.hpp"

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
  if (ends_in({".gz", ".bgz", ".zst"})) name = name.stem();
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

ReadsWriter::ReadsWriter(const std::string& path, const std::string& mate_path, BamOptions bam_options, bool tagged)
    : first_(path), bam_options_(std::move(bam_options)) {
  if (tagged) first_.format = ReadsFormat::bam;
  if (!mate_path.empty()) second_.emplace(mate_path);
}

void ReadsWriter::write(const Fragment& fragment, const std::optional<CallTags>& tags) {
  if (second_ && !fragment.second) {
    throw Error(
        fmt::format("{}: read '{}' has no mate beside it; give --paired or --interleaved, run `samtools "
                    "collate` on a BAM, or leave out --reads-out2",
                    second_->file.name(), fragment.first.id));
  }
  const auto write_record = [&](const Record& record, int mate) {
    Output& output = second_ && mate == 2 ? *second_ : first_;
    if (output.format == ReadsFormat::as_input) output.format = format_of(*record.original);
    if (output.format != ReadsFormat::bam) {
      write_text(output, record, mate);
      return;
    }
    if (!output.bam)
      output.bam.emplace(output.file, fragment.sam_header ? fragment.sam_header : record.original->sam_header,
                         bam_options_);
    output.bam->write(record, fragment.first.id, mate, tags);
  };
  if (!fragment.second) {
    write_record(fragment.first, fragment.first.mate);
    return;
  }
  const bool swapped = fragment.first.mate == 2 && fragment.second->mate == 1;
  write_record(swapped ? *fragment.second : fragment.first, 1);
  write_record(swapped ? fragment.first : *fragment.second, 2);
}

void ReadsWriter::write_text(Output& output, const Record& record, int mate) {
  constexpr char kQualityOne = '"';
  const Original& original = *record.original;
  std::string text;
  text += output.format == ReadsFormat::fasta ? '>' : '@';
  if (original.alignment) {
    text += bam_get_qname(original.alignment);
    if (mate != 0) text += fmt::format("/{}", mate);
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

void ReadsWriter::commit(const std::shared_ptr<sam_hdr_t>& input_header) {
  for (Output* output : {&first_, second_ ? &*second_ : nullptr}) {
    if (output == nullptr) continue;
    const bool is_bam = output->format == ReadsFormat::bam || (output->format == ReadsFormat::as_input && input_header);
    if (is_bam && !output->bam) output->bam.emplace(output->file, input_header, bam_options_);
    if (is_bam) output->bam->close();
    output->file.commit();
  }
  if (without_qualities_ > 0) {
    warn(fmt::format("{} had no qualities, and got quality 1 in {}; a name ending in .fasta avoids that",
                     count_of(without_qualities_, "read"), first_.file.name()));
  }
}

}  // namespace dnamamba::io
