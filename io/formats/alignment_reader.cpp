#include "io/formats/alignment_reader.hpp"

#include <fmt/core.h>
#include <htslib/bgzf.h>
#include <htslib/cram.h>
#include <htslib/sam.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "io/base/ahead.hpp"
#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/units.hpp"
#include "io/formats/bam_blocks.hpp"
#include "io/formats/found_text.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

constexpr int64_t kUnknownLength = std::numeric_limits<int32_t>::max();

void reverse_complement(std::string& letters) {
  static constexpr auto kComplementOf = [] {
    constexpr std::string_view kBases = "ACGTURYKMBDHVacgturykmbdhv";
    constexpr std::string_view kComplements = "TGCAAYRMKVHDBtgcaayrmkvhdb";
    std::array<char, 256> table{};
    std::iota(table.begin(), table.end(), 0);
    for (size_t i = 0; i < kBases.size(); ++i) table[static_cast<uint8_t>(kBases[i])] = kComplements[i];
    return table;
  }();
  std::reverse(letters.begin(), letters.end());
  for (char& letter : letters) letter = kComplementOf[static_cast<uint8_t>(letter)];
}

void spell_sequence(const bam1_t* alignment, std::string& letters) {
  static const auto pairs = [] {
    std::array<std::array<char, 2>, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = {seq_nt16_str[byte / 16], seq_nt16_str[byte % 16]};
    return table;
  }();
  const std::span<const uint8_t> bytes(bam_get_seq(alignment), (size_t{1} + alignment->core.l_qseq) / 2);
  letters.resize(2 * bytes.size());
  char* to = letters.data();
  for (const uint8_t byte : bytes) to = std::ranges::copy(pairs[byte], to).out;
  letters.resize(alignment->core.l_qseq);
}

class AlignmentReader : public RecordReader {
 public:
  std::optional<Record> next() override {
    while (true) {
      ++number_;
      if (!read_alignment()) return std::nullopt;
      if (has_flag(BAM_FSECONDARY)) {
        ++counts_.skipped_secondary;
      } else if (has_flag(BAM_FSUPPLEMENTARY)) {
        ++counts_.skipped_supplementary;
      } else {
        return as_sequenced();
      }
    }
  }

  [[nodiscard]] MateLayout mate_layout() const override {
    const auto stated = [&](const char* key) {
      return found_text([&](kstring_t* to) { return sam_hdr_find_tag_hd(header_.get(), key, to); });
    };
    if (stated("SO") == "coordinate") return MateLayout::flagged_by_coordinate;
    return stated("SO") == "queryname" || stated("GO") == "query" ? MateLayout::flagged_by_name : MateLayout::flagged;
  }

  [[nodiscard]] std::shared_ptr<sam_hdr_t> sam_header() const override { return header_copy_; }

 protected:
  AlignmentReader(std::string name, AlignmentReference* reference, AlignmentCounts& counts, Originals originals)
      : name_(std::move(name)), reference_(reference), counts_(counts), originals_(originals) {}

  [[nodiscard]] bool keeps_originals() const { return originals_ == Originals::kept; }

  // A copy, because the writer reads it on another thread.
  void share_header() {
    if (keeps_originals()) header_copy_.reset(sam_hdr_dup(header_.get()), sam_hdr_destroy);
  }

  // Fills alignment_ and letters_, or returns false at the end.
  virtual bool read_alignment() = 0;

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: record {}: {}", name_, number_, cause));
  }

  [[nodiscard]] const char* contig_name(int contig) const { return sam_hdr_tid2name(header_.get(), contig); }

  // By the header's checksum, or else by its length. A contig that the reference lacks does not differ.
  [[nodiscard]] bool differs_in_reference(int contig) const {
    const int64_t length = reference_->length(contig_name(contig)), stated = sam_hdr_tid2len(header_.get(), contig);
    if (length < 0) return false;
    const std::string md5 =
        found_text([&](kstring_t* to) { return sam_hdr_find_tag_pos(header_.get(), "SQ", contig, "M5", to); });
    if (md5.empty()) return stated != kUnknownLength && stated != length;
    return strcasecmp(md5.c_str(), reference_->checksum(contig_name(contig)).c_str()) != 0;
  }

  [[nodiscard]] std::string wrong_reference(int contig) const {
    return fmt::format(
        "contig '{}' of {} is not the one that its header describes; give the reference that the reads were aligned to",
        contig_name(contig), reference_->name());
  }

  void check_reference_contig(int contig) {
    if (checked_contigs_.insert(contig).second && differs_in_reference(contig)) fail(wrong_reference(contig));
  }

  std::string name_;
  AlignmentReference* reference_;
  Owned<sam_hdr_t, sam_hdr_destroy> header_;
  Owned<bam1_t, bam_destroy1> alignment_{bam_init1()};
  std::string letters_;

 private:
  [[nodiscard]] bool has_flag(unsigned flag) const { return (alignment_->core.flag & flag) != 0; }
  [[nodiscard]] std::span<const uint32_t> cigar() const {
    return {bam_get_cigar(alignment_), alignment_->core.n_cigar};
  }

  [[nodiscard]] MateClues mate_clues() const {
    // A read without a contig has -1, and so comes last.
    const auto place = [](int32_t contig, hts_pos_t start) {
      return uint64_t{static_cast<uint32_t>(contig)} << 32U | static_cast<uint32_t>(start);
    };
    const bam1_core_t& core = alignment_->core;
    MateClues clues{.position = place(core.tid, core.pos), .mate_position = place(core.mtid, core.mpos)};
    if (!has_flag(BAM_FPAIRED) || has_flag(BAM_FREAD1) == has_flag(BAM_FREAD2)) return clues;
    clues.flagged = has_flag(BAM_FREAD1) ? 1 : 2;
    const uint8_t* group = bam_aux_get(alignment_.get(), "RG");
    if (group != nullptr && *group == 'Z') clues.read_group = std::hash<std::string_view>()(bam_aux2Z(group));
    return clues;
  }

  Record as_sequenced() {
    const auto is_hard_clip = [](uint32_t step) { return bam_cigar_op(step) == BAM_CHARD_CLIP; };
    if (has_flag(BAM_FDUP)) ++counts_.duplicates;
    if (has_flag(BAM_FQCFAIL)) ++counts_.failed_qc;
    if (std::any_of(cigar().begin(), cigar().end(), is_hard_clip)) ++counts_.hard_clipped;
    if (letters_.find('=') != std::string::npos) fill_from_reference();
    if (has_flag(BAM_FREVERSE)) reverse_complement(letters_);

    Record record;
    record.id = bam_get_qname(alignment_);
    record.sequence_stored = !letters_.empty();
    record.mate = mate_clues();
    const uint8_t* duplex = bam_aux_get(alignment_.get(), "dx");
    record.is_duplex_parent = duplex != nullptr && bam_aux2i(duplex) == -1;
    const size_t refused = record.bases.append(letters_);
    if (refused != std::string::npos) fail(describe_non_base(letters_[refused]));
    if (keeps_originals()) record.original = original();
    return record;
  }

  [[nodiscard]] std::shared_ptr<Original> original() const {
    constexpr uint8_t kNoQuality = 0xff, kHighestQuality = 93;
    auto copy = std::make_shared<Original>(Original{.letters = letters_, .sam_header = header_copy_});
    copy->alignment.reset(bam_dup1(alignment_.get()));
    const std::span<const uint8_t> qualities(bam_get_qual(alignment_), alignment_->core.l_qseq);
    if (qualities.empty() || qualities[0] == kNoQuality) return copy;
    for (const uint8_t quality : qualities)
      copy->qualities += static_cast<char>('!' + std::min(quality, kHighestQuality));
    if (has_flag(BAM_FREVERSE)) std::reverse(copy->qualities.begin(), copy->qualities.end());
    return copy;
  }

  void fill_from_reference() {
    constexpr unsigned kTakesRead = 1, kTakesReference = 2;
    const char* contig = sam_hdr_tid2name(header_.get(), alignment_->core.tid);
    if (contig != nullptr) {
      if (reference_ == nullptr)
        fail(fmt::format("its bases are written as '='; give --reference with contig '{}'", contig));
      check_reference_contig(alignment_->core.tid);
      const std::string aligned = reference_->fetch(contig, {alignment_->core.pos, bam_endpos(alignment_.get())});
      if (aligned.empty()) {
        fail(
            fmt::format("its bases are written as '=', but contig '{}' of {} is missing or too short; "
                        "give the reference that it was aligned to",
                        contig, reference_->name()));
      }
      size_t in_read = 0, in_reference = 0;
      for (const uint32_t step : cigar()) {
        const unsigned takes = bam_cigar_type(bam_cigar_op(step));
        const size_t length = bam_cigar_oplen(step);
        for (size_t i = 0; takes == (kTakesRead | kTakesReference) && i < length && in_read + i < letters_.size();
             ++i) {
          if (letters_[in_read + i] == '=' && in_reference + i < aligned.size())
            letters_[in_read + i] = aligned[in_reference + i];
        }
        if ((takes & kTakesRead) != 0) in_read += length;
        if ((takes & kTakesReference) != 0) in_reference += length;
      }
    }
    // An '=' that is aligned to nothing names no base.
    std::replace(letters_.begin(), letters_.end(), '=', 'N');
  }

  AlignmentCounts& counts_;
  Originals originals_;
  std::shared_ptr<sam_hdr_t> header_copy_;
  std::set<int> checked_contigs_;
  int64_t number_ = 0;
};

class SamReader : public AlignmentReader {
 public:
  SamReader(std::unique_ptr<LineReader> lines, AlignmentReference* reference, AlignmentCounts& counts,
            Originals originals)
      : AlignmentReader(lines->file().name, reference, counts, originals), lines_(std::move(lines)) {
    std::string text;
    for (; lines_->at_line_starting('@'); lines_->advance()) text.append(trimmed_line()) += '\n';
    header_.reset(sam_hdr_init());
    if (!text.empty() && sam_hdr_add_lines(header_.get(), text.data(), text.size()) < 0) {
      throw Error(fmt::format("{}: its SAM header is not valid; `samtools view -H` shows why", name_));
    }
    share_header();
  }

 private:
  static constexpr size_t kLongestLine = (size_t{1} << 28U) - 1;
  static constexpr size_t kContigField = 2, kMateContigField = 6, kSequenceField = 9, kFields = 11;

  std::string_view trimmed_line() { return trim_end(lines_->whole_line(kLongestLine)); }

  bool read_alignment() override {
    if (lines_->done()) return false;
    line_ = trimmed_line();
    const auto fields = split_fields(line_, "\t");
    if (fields.size() < kFields) {
      lines_->fail(
          fmt::format("a SAM record has 11 tab-separated fields, not {}; is the file cut short?", fields.size()));
    }
    declare_contig(std::string(fields[kContigField]));
    declare_contig(std::string(fields[kMateContigField]));
    // From the text, because htslib reads U as N and digits as bases. In SAM, '.' is an unknown base.
    letters_ = fields[kSequenceField] == "*" ? "" : fields[kSequenceField];
    std::replace(letters_.begin(), letters_.end(), '.', 'N');
    kstring_t text{line_.size(), line_.size() + 1, line_.data()};
    if (sam_parse1(&text, header_.get(), alignment_.get()) < 0) {
      lines_->fail("not a valid SAM record; `samtools view` shows why");
    }
    lines_->advance();
    return true;
  }

  // `samtools view` leaves the header out, and htslib refuses contigs that it does not list.
  void declare_contig(const std::string& contig) {
    if (contig == "*" || contig == "=" || sam_hdr_name2tid(header_.get(), contig.c_str()) >= 0) return;
    if (sam_hdr_add_line(header_.get(), "SQ", "SN", contig.c_str(), "LN", std::to_string(kUnknownLength).c_str(),
                         nullptr) < 0) {
      lines_->fail(fmt::format("'{}' is not a valid contig name", contig));
    }
  }

  std::unique_ptr<LineReader> lines_;
  std::string line_;
};

// Decodes without htslib's threads, which hide truncation and can deadlock on it.
class BamOrCramReader : public AlignmentReader {
 public:
  BamOrCramReader(InputFile file, AlignmentReference* reference, AlignmentCounts& counts, Originals originals,
                  int64_t threads)
      : AlignmentReader(file.name, reference, counts, originals), is_cram_(file.format.format == cram) {
    file_.reset(hts_hopen(file.handle.get(), "input", "r"));
    if (file_) {
      std::ignore = file.handle.release();
      header_.reset(sam_hdr_read(file_.get()));
    }
    if (!header_) throw Error(fmt::format("{}: its header is truncated or corrupt; {}", name_, kFetchAgain));
    const int has_end_marker = hts_check_EOF(file_.get());
    if (has_end_marker == 0) fail_truncated();
    // Each inflates about two million short reads a second.
    if (!is_cram_ && has_end_marker == 1 && threads >= kThreadsWorthReadingAhead)
      blocks_.emplace(*file_->fp.bgzf, kThreadsWorthReadingAhead);
    share_header();
    if (is_cram_) use_only_given_reference();
  }

 private:
  static constexpr std::string_view kFetchAgain = "copy or download the file again";

  void use_only_given_reference() {
    // htslib would follow a contig's UR tag, which may be a URL, and look its M5 tag up on a public server.
    sam_hdr_t* decoder_header = cram_fd_get_header(file_->fp.cram);
    std::vector<std::string> contigs;
    for (int contig = 0; contig < sam_hdr_nref(header_.get()); ++contig) {
      contigs.emplace_back(sam_hdr_tid2name(header_.get(), contig));
      for (const char* tag : {"UR", "M5"}) {
        while (sam_hdr_remove_tag_id(decoder_header, "SQ", "SN", contigs.back().c_str(), tag) > 0) continue;
      }
    }
    if (!keeps_originals()) hts_set_opt(file_.get(), CRAM_OPT_DECODE_MD, 0);
    if (reference_ != nullptr && hts_set_fai_filename(file_.get(), reference_->indexed_copy(contigs).c_str()) != 0) {
      throw Error(fmt::format("{}: cannot use {} as its reference", name_, reference_->name()));
    }
  }

  bool read_alignment() override {
    const int status =
        blocks_ ? blocks_->read(*header_, *alignment_) : sam_read1(file_.get(), header_.get(), alignment_.get());
    if (status < -1)
      fail(is_cram_ ? explain_cram_failure() : fmt::format("the data is truncated or corrupt; {}", kFetchAgain));
    if (status == -1) {
      if (end_marker_missing()) fail_truncated();
      return false;
    }
    if (is_cram_ && alignment_->core.tid >= 0) {
      last_contig_ = alignment_->core.tid;
      // htslib checks nothing where a slice mixes contigs, and would return wrong bases.
      if (reference_ != nullptr) check_reference_contig(last_contig_);
    }
    spell_sequence(alignment_.get(), letters_);
    return true;
  }

  // On a pipe, this is all that shows a cut between blocks.
  [[nodiscard]] bool end_marker_missing() const {
    constexpr int kCramEndsEarly = 2;
    return is_cram_ ? cram_eof(file_->fp.cram) == kCramEndsEarly
                    : file_->fp.bgzf->no_eof_block != 0 || file_->fp.bgzf->errcode != 0;
  }

  [[noreturn]] void fail_truncated() const {
    throw Error(fmt::format("{}: the file is truncated: its end marker is missing; {}", name_, kFetchAgain));
  }

  // htslib does not say which contig it wanted, so name one that the reference cannot give.
  [[nodiscard]] std::string explain_cram_failure() const {
    std::vector<int> contigs(sam_hdr_nref(header_.get()));
    std::iota(contigs.begin(), contigs.end(), 0);
    std::rotate(contigs.begin(), contigs.begin() + last_contig_, contigs.end());
    if (reference_ == nullptr && !contigs.empty()) {
      return fmt::format(
          "cannot decode it without contig '{}' and the rest of its reference; give that FASTA with "
          "--reference (if it needs none, the file is truncated or corrupt)",
          contig_name(contigs[0]));
    }
    const auto differing =
        std::find_if(contigs.begin(), contigs.end(), [&](int contig) { return differs_in_reference(contig); });
    if (differing != contigs.end()) return wrong_reference(*differing);
    std::erase_if(contigs, [&](int contig) { return reference_->length(contig_name(contig)) >= 0; });
    if (!contigs.empty()) {
      return fmt::format(
          "cannot decode it: {} lacks {} of its header, starting with contig '{}'; give the reference that the reads "
          "were aligned to",
          reference_->name(), count_of(std::ssize(contigs), "contig"), contig_name(contigs[0]));
    }
    return fmt::format("the data is truncated or corrupt; {}", kFetchAgain);
  }

  bool is_cram_;
  Owned<htsFile, hts_close> file_;
  std::optional<BamBlocks> blocks_;
  int last_contig_ = 0;
};

}  // namespace

std::unique_ptr<RecordReader> make_sam_reader(std::unique_ptr<LineReader> lines, AlignmentReference* reference,
                                              AlignmentCounts& counts, Originals originals) {
  return std::make_unique<SamReader>(std::move(lines), reference, counts, originals);
}

std::unique_ptr<RecordReader> make_bam_or_cram_reader(InputFile file, AlignmentReference* reference,
                                                      AlignmentCounts& counts, Originals originals, int64_t threads) {
  return std::make_unique<BamOrCramReader>(std::move(file), reference, counts, originals, threads);
}

}  // namespace dnamamba::io
