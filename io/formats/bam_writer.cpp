#include "io/formats/bam_writer.hpp"

#include <fmt/core.h>
#include <htslib/hfile.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/line_reader.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/sam_text.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {

BamWriter::BamWriter(OutputFile& file, BamOptions options)
    : name_(file.name()),
      options_(std::move(options)),
      header_(name_),
      order_(file.scratch_folder()),
      descriptor_(dup(file.descriptor())),
      file_(hts_hopen(hdopen(descriptor_, "w"), "output", "wb")) {
  check(file_ != nullptr);
}

BamWriter::~BamWriter() {
  if (file_) discard_further_writes(descriptor_);
}

void BamWriter::add(const Record& record, const std::string& name, int mate, const std::optional<CallTags>& tags) {
  const Original& original = *record.original;
  Alignment owned = original.alignment ? copy_alignment(original) : make_unaligned(original, name, mate);
  bam1_t* alignment = owned.get();
  if (tags) {
    for (const char* tag : {"yl", "yt", "yc"}) {
      if (uint8_t* earlier = bam_aux_get(alignment, tag)) bam_aux_del(alignment, earlier);
    }
    check(bam_aux_update_str(alignment, "yl", -1, sam_string(tags->label).c_str()) == 0);
    check(bam_aux_update_int(alignment, "yt", tags->taxid) == 0);
    if (tags->confidence) check(bam_aux_update_float(alignment, "yc", static_cast<float>(*tags->confidence)) == 0);
  }
  order_.add(record.number, std::move(owned));
}

void BamWriter::settle(int64_t number) {
  if (!options_.has_later_files) order_.release(number, [this](const bam1_t* alignment) { write(alignment); });
}

std::string BamWriter::checked_name(std::string_view name) const {
  constexpr size_t kLongestName = 254;
  std::string allowed = sam_read_name(name);
  if (allowed.size() > kLongestName)
    throw Error(
        fmt::format("{}: BAM holds names of up to 254 characters, and '{}' is longer; write FASTQ", name_, allowed));
  return allowed;
}

Alignment BamWriter::copy_alignment(const Original& original) {
  Alignment alignment(bam_dup1(original.alignment.get()));
  check(alignment != nullptr);
  header_.translate(original.sam_header, alignment.get());
  if (const std::string name = checked_name(bam_get_qname(alignment)); name != bam_get_qname(alignment))
    check(bam_set_qname(alignment.get(), name.c_str()) == 0);
  return alignment;
}

Alignment BamWriter::make_unaligned(const Original& original, const std::string& name, int mate) const {
  constexpr char kQualityZero = '!';
  const std::string allowed = checked_name(name);
  std::string letters = original.letters, qualities = original.qualities;
  std::replace_if(letters.begin(), letters.end(), [](char letter) { return letter == 'U' || letter == 'u'; }, 'T');
  for (char& quality : qualities) quality = static_cast<char>(quality - kQualityZero);
  const int paired = BAM_FPAIRED | BAM_FMUNMAP | (mate == 1 ? BAM_FREAD1 : BAM_FREAD2);
  Alignment alignment(bam_init1());
  check(alignment && bam_set1(alignment.get(), allowed.size(), allowed.c_str(), BAM_FUNMAP | (mate == 0 ? 0 : paired),
                              -1, -1, 0, 0, nullptr, -1, -1, 0, letters.size(), letters.c_str(),
                              qualities.empty() ? nullptr : qualities.c_str(), 0) >= 0);
  const size_t id_end = original.header.find_first_of(kBlanks, original.header.find_first_not_of(kBlanks));
  const size_t comment_start = original.header.find_first_not_of(kBlanks, id_end);
  if (comment_start != std::string::npos)
    check(add_comment_as_tags(std::string_view(original.header).substr(comment_start), alignment.get()));
  return alignment;
}

void BamWriter::write_header_once() {
  constexpr int64_t kMostThreads = 8;
  if (std::exchange(has_header_, true)) return;
  sam_hdr_t* header = header_.get();
  if (options_.joins_files && sam_hdr_count_lines(header, "HD") > 0) {
    check(sam_hdr_update_line(header, "HD", nullptr, nullptr, "SO", "unsorted", nullptr) == 0);
    for (const char* finer_order : {"SS", "GO"}) sam_hdr_remove_tag_hd(header, finer_order);
  }
  const Producer& producer = options_.producer;
  check(sam_hdr_add_pg(header, kProgram, "VN", producer.version.c_str(), "DS",
                       plain_field(producer.describe_model()).c_str(), nullptr) == 0);
  check(sam_hdr_write(file_.get(), header) == 0);
  if (options_.threads > 1) hts_set_threads(file_.get(), static_cast<int>(std::min(options_.threads, kMostThreads)));
}

void BamWriter::write(const bam1_t* alignment) {
  write_header_once();
  check(sam_write1(file_.get(), header_.get(), alignment) >= 0);
}

void BamWriter::close(std::span<const std::shared_ptr<sam_hdr_t>> sources) {
  for (const auto& source : sources) header_.add(source);
  write_header_once();
  order_.finish([this](const bam1_t* alignment) { write(alignment); });
  check(hts_close(file_.release()) == 0);
}

void BamWriter::check(bool succeeded) const {
  if (!succeeded) fail_with_errno(name_, "cannot write it");
}

}  // namespace dnamamba::io
