#include "io/bam_writer.hpp"

#include <fmt/core.h>
#include <htslib/hfile.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "io/error.hpp"
#include "io/files.hpp"
#include "io/found_text.hpp"
#include "io/line_reader.hpp"
#include "io/original.hpp"
#include "io/tsv.hpp"

namespace dnamamba::io {
namespace {

// Whether records written against `theirs` mean the same under `ours`.
bool covers(sam_hdr_t* ours, sam_hdr_t* theirs) {
  for (int contig = 0; contig < sam_hdr_nref(theirs); ++contig) {
    if (sam_hdr_name2tid(ours, sam_hdr_tid2name(theirs, contig)) != contig ||
        sam_hdr_tid2len(ours, contig) != sam_hdr_tid2len(theirs, contig)) {
      return false;
    }
  }
  for (int group = 0; group < sam_hdr_count_lines(theirs, "RG"); ++group) {
    const char* id = sam_hdr_line_name(theirs, "RG", group);
    const auto line_in = [&](sam_hdr_t* header) {
      return found_text([&](kstring_t* to) { return sam_hdr_find_line_id(header, "RG", "ID", id, to); });
    };
    if (line_in(ours) != line_in(theirs)) return false;
  }
  return true;
}

}  // namespace

BamWriter::BamWriter(OutputFile& file, std::shared_ptr<sam_hdr_t> source, const BamOptions& options)
    : name_(file.name()),
      source_(std::move(source)),
      header_(source_ ? sam_hdr_dup(source_.get()) : sam_hdr_init()),
      descriptor_(dup(file.descriptor())),
      file_(hts_hopen(hdopen(descriptor_, "w"), "output", "wb")) {
  constexpr int64_t kMostThreads = 8;
  check(header_ && file_);
  if (!source_) check(sam_hdr_add_line(header_.get(), "HD", "VN", "1.6", "SO", "unsorted", nullptr) == 0);
  if (options.joins_files && sam_hdr_count_lines(header_.get(), "HD") > 0)
    check(sam_hdr_update_line(header_.get(), "HD", nullptr, nullptr, "SO", "unsorted", nullptr) == 0);
  check(sam_hdr_add_pg(header_.get(), kProgram, "VN", options.producer.version.c_str(), "DS",
                       plain_field(options.producer.describe_model()).c_str(), nullptr) == 0);
  check(sam_hdr_write(file_.get(), header_.get()) == 0);
  if (options.threads > 1) hts_set_threads(file_.get(), static_cast<int>(std::min(options.threads, kMostThreads)));
}

BamWriter::~BamWriter() {
  if (file_) discard_further_writes(descriptor_);
}

void BamWriter::write(const Record& record, const std::string& name, int mate, const std::optional<CallTags>& tags) {
  if (record.original->alignment) {
    copy_alignment(record);
  } else {
    make_unaligned(record, name, mate);
  }
  bam1_t* alignment = alignment_.get();
  if (tags) {
    for (const char* tag : {"yl", "yt", "yc"}) {
      if (uint8_t* earlier = bam_aux_get(alignment, tag)) bam_aux_del(alignment, earlier);
    }
    check(bam_aux_update_str(alignment, "yl", -1, tags->label.c_str()) == 0);
    check(bam_aux_update_int(alignment, "yt", tags->taxid) == 0);
    if (tags->confidence) check(bam_aux_update_float(alignment, "yc", static_cast<float>(*tags->confidence)) == 0);
  }
  check(sam_write1(file_.get(), header_.get(), alignment) >= 0);
}

void BamWriter::copy_alignment(const Record& record) {
  const Original& original = *record.original;
  if (original.sam_header != source_ && !covers(header_.get(), original.sam_header.get())) {
    throw Error(
        fmt::format("{}: the file of read '{}' has contigs or read groups that the first file lacks; join them "
                    "with `samtools merge`, or write FASTQ",
                    name_, record.id));
  }
  source_ = original.sam_header;
  if (std::max(original.alignment->core.tid, original.alignment->core.mtid) >= sam_hdr_nref(source_.get())) {
    throw Error(
        fmt::format("{}: read '{}' is aligned to a contig with no @SQ line; keep the header with `samtools view "
                    "-h`, or write FASTQ",
                    name_, record.id));
  }
  check(bam_copy1(alignment_.get(), original.alignment.get()) != nullptr);
}

void BamWriter::make_unaligned(const Record& record, const std::string& name, int mate) {
  constexpr size_t kLongestName = 254;
  constexpr char kQualityZero = '!';
  const Original& original = *record.original;
  if (name.size() > kLongestName)
    throw Error(
        fmt::format("{}: BAM holds names of up to 254 characters, and '{}' is longer; write FASTQ", name_, name));
  std::string letters = original.letters, qualities = original.qualities;
  std::replace_if(letters.begin(), letters.end(), [](char letter) { return letter == 'U' || letter == 'u'; }, 'T');
  for (char& quality : qualities) quality = static_cast<char>(quality - kQualityZero);
  const int paired = BAM_FPAIRED | BAM_FMUNMAP | (mate == 1 ? BAM_FREAD1 : BAM_FREAD2);
  check(bam_set1(alignment_.get(), name.size(), name.c_str(), BAM_FUNMAP | (mate == 0 ? 0 : paired), -1, -1, 0, 0,
                 nullptr, -1, -1, 0, letters.size(), letters.c_str(), qualities.empty() ? nullptr : qualities.c_str(),
                 0) >= 0);

  const size_t id_end = original.header.find_first_of(kBlanks, original.header.find_first_not_of(kBlanks));
  const size_t comment_start = original.header.find_first_not_of(kBlanks, id_end);
  if (comment_start == std::string::npos) return;
  // A tab would end the tag in SAM.
  std::string comment = original.header.substr(comment_start);
  std::replace(comment.begin(), comment.end(), '\t', ' ');
  check(bam_aux_update_str(alignment_.get(), "CO", -1, comment.c_str()) == 0);
}

void BamWriter::close() { check(hts_close(file_.release()) == 0); }

void BamWriter::check(bool succeeded) const {
  if (!succeeded) fail_with_errno(name_, "cannot write it");
}

}  // namespace dnamamba::io
