#include "io/sources/sequence_files.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/formats/alignment_reader.hpp"
#include "io/formats/fastx_reader.hpp"
#include "io/formats/file_format.hpp"
#include "io/formats/table_reader.hpp"
#include "io/formats/two_bit_reader.hpp"

namespace dnamamba::io {

SequenceFiles::SequenceFiles(const std::string& reference, Originals originals)
    : reference_(reference.empty() ? nullptr : std::make_unique<AlignmentReference>(reference)),
      originals_(originals) {}

SequenceFiles::~SequenceFiles() = default;

std::unique_ptr<RecordReader> SequenceFiles::open(const std::string& path, int64_t threads) {
  constexpr const char* kExpected = "expected FASTA, FASTQ, 2bit, SAM, BAM or CRAM";
  OpenedFile file(path);
  switch (file.format) {
    case Format::empty:
    case Format::fasta:
      return make_fasta_reader(std::move(file.lines), originals_);
    case Format::fastq:
      return make_fastq_reader(std::move(file.lines), originals_);
    case Format::sam:
      return make_sam_reader(std::move(file.lines), reference_.get(), counts_, originals_);
    case Format::bam_or_cram:
      return make_bam_or_cram_reader(std::move(*file.raw), reference_.get(), counts_, originals_, threads);
    case Format::two_bit:
      return make_two_bit_reader(std::move(file.bytes), originals_);
    case Format::variants:
      throw Error(fmt::format("{0}: it is VCF or BCF; score its reference with --variants {0}", file.name));
    case Format::foreign:
      throw Error(fmt::format("{}: {}, but it is {}; {}", file.name, kExpected, file.description, file.conversion));
    case Format::other_text:
      if (auto table = std::make_unique<TableReader>(std::move(file.lines), reference_.get(), Cells(), originals_);
          table->is_table())
        return table;
      break;
    case Format::other_binary:
      break;
  }
  throw Error(
      fmt::format("{}: {}, but it looks like {}; "
                  "a table needs a column named sequence, "
                  "text must be ASCII or UTF-8 and start with a header line, "
                  "and BAM or CRAM must not be compressed again",
                  file.name, kExpected, file.description));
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
