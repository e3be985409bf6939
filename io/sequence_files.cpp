#include "io/sequence_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/alignment_reader.hpp"
#include "io/error.hpp"
#include "io/fastx_reader.hpp"
#include "io/log.hpp"
#include "io/table_reader.hpp"
#include "io/units.hpp"

namespace dnamamba::io {
namespace {

bool is_sam_header(std::string_view line) {
  const auto types = {"@HD\t", "@SQ\t", "@RG\t", "@PG\t", "@CO\t"};
  return std::any_of(types.begin(), types.end(), [&](const char* type) { return line.starts_with(type); });
}

// The tenth field of a long read can fill the rest of the line's first part. BED12 has a strand for a CIGAR.
bool is_sam_record(std::string_view line) {
  const auto fields = split_fields(line, "\t");
  return fields.size() >= 10 && fields[1].find_first_not_of("0123456789") == std::string_view::npos &&
         fields[5].find_first_not_of("+-.") != std::string_view::npos;
}

}  // namespace

SequenceFiles::SequenceFiles(const std::string& reference, Originals originals)
    : reference_(reference.empty() ? nullptr : std::make_unique<AlignmentReference>(reference)),
      originals_(originals) {}

SequenceFiles::~SequenceFiles() = default;

std::unique_ptr<RecordReader> SequenceFiles::open(const std::string& path) {
  InputFile file(path);
  if (file.format.format == bam || file.format.format == cram) {
    return make_bam_or_cram_reader(std::move(file), reference_.get(), counts_, originals_);
  }
  auto lines = std::make_unique<LineReader>(std::move(file));
  const std::string_view first = lines->part();
  const std::string name = lines->file().name, looks = lines->file().format_description();
  if (first.find('\0') == std::string_view::npos) {
    if (lines->done() || first.starts_with('>')) return make_fasta_reader(std::move(lines), originals_);
    if (first.starts_with('@') && !is_sam_header(first)) return make_fastq_reader(std::move(lines), originals_);
    if (is_sam_header(first) || is_sam_record(first))
      return make_sam_reader(std::move(lines), reference_.get(), counts_, originals_);
    if (lines->file().format.format == vcf)
      throw Error(name + ": it is VCF; score its reference with --variants " + name);
    auto table = std::make_unique<TableReader>(std::move(lines), reference_.get(), Cells(), originals_);
    if (table->is_table()) return table;
  }
  throw Error(
      fmt::format("{}: expected FASTA, FASTQ, SAM, BAM or CRAM, but it looks like {}; "
                  "a table needs a column named sequence, "
                  "text must be ASCII or UTF-8 and start with a header line, "
                  "and BAM or CRAM must not be compressed again",
                  name, looks));
}

void SequenceFiles::log_counts() const {
  const auto log = [](std::string_view action, int64_t count, std::string_view what) {
    if (count > 0) note(fmt::format("{} {}", action, count_of(count, what)));
  };
  log("skipped", counts_.skipped_secondary, "secondary alignment");
  log("skipped", counts_.skipped_supplementary, "supplementary alignment");
  log("kept", counts_.duplicates, "duplicate read");
  log("kept", counts_.failed_qc, "QC-failed read");
  log("kept", counts_.hard_clipped, "hard-clipped read");
}

}  // namespace dnamamba::io
