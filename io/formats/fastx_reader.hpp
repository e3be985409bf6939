// FASTA and FASTQ. htslib's own parsers drop or rewrite valid records, so these are ours.
#pragma once

#include <memory>

#include "io/base/line_reader.hpp"
#include "io/sequence/record.hpp"

namespace dnamamba::io {

std::unique_ptr<RecordReader> make_fasta_reader(std::unique_ptr<LineReader> lines, Originals originals);
std::unique_ptr<RecordReader> make_fastq_reader(std::unique_ptr<LineReader> lines, Originals originals);

// Reads the `>` or `@` line under the cursor. The id is its text up to the first blank.
Record take_header(LineReader& lines, const std::shared_ptr<Original>& original = nullptr);

// Throws at the first character that is not a base.
void append_bases(const LineReader& lines, std::string_view text, Bases& bases);

}  // namespace dnamamba::io
