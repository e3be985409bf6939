#include "io/formats/file_format.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/base/fields.hpp"
#include "io/formats/two_bit_reader.hpp"

namespace dnamamba::io {
namespace {

struct ForeignFormat {
  size_t offset;
  std::string_view magic, description, conversion;
};

// What people take for sequence files, and htslib has no name for.
constexpr std::array<ForeignFormat, 7> kForeignFormats{{
    {0, "LOCUS  ", "GenBank", "convert it with `seqret -osformat fasta`, or download the .fna"},
    {0, "ID   ", "EMBL", "convert it with `seqret -osformat fasta`"},
    {0, "PK\x03\x04", "a zip archive",
     "unpack it with `unzip` and give the files inside, or save a spreadsheet as CSV"},
    {257, "ustar", "a tar archive", "unpack it with `tar -xf` and give the files inside"},
    {0, "NCBI.sra", "an SRA archive", "convert it with `fasterq-dump`"},
    {0, "\x8bPOD\r\n", "POD5 signal", "call its bases with `dorado basecaller`"},
    {0, "\x89HDF\r\n", "HDF5, such as FAST5 signal", "call its bases first"},
}};

bool is_sam_header(std::string_view line) {
  const auto types = {"@HD\t", "@SQ\t", "@RG\t", "@PG\t", "@CO\t"};
  return std::any_of(types.begin(), types.end(), [&](const char* type) { return line.starts_with(type); });
}

// The tenth field of a long read can fill the rest of the line's first part. BED12 has a strand for a CIGAR.
bool is_sam_record(std::string_view line) {
  const auto fields = split_fields(line, "\t");
  return fields.size() >= 10 && is_digits(fields[1]) && fields[5].find_first_not_of("+-.") != std::string_view::npos;
}

void identify_text(OpenedFile& file) {
  const std::string_view first = file.lines->part();
  const auto is = [&](Format format, const char* description) {
    file.format = format;
    file.description = description;
  };
  if (file.lines->done()) return is(Format::empty, "nothing");
  if (first.find('\0') != std::string_view::npos) return;
  if (first.starts_with('>')) return is(Format::fasta, "FASTA");
  if (first.starts_with('@') && !is_sam_header(first)) return is(Format::fastq, "FASTQ");
  if (is_sam_header(first) || is_sam_record(first)) return is(Format::sam, "SAM");
  if (first.starts_with("##fileformat=VCF") || first.starts_with("#CHROM\tPOS")) return is(Format::variants, "VCF");
  file.format = Format::other_text;
}

}  // namespace

OpenedFile::OpenedFile(const std::string& path) {
  InputFile file(path);
  name = file.name;
  description = file.format_description();
  if (const htsExactFormat exact = file.format.format; exact == bam || exact == cram || exact == bcf) {
    format = exact == bcf ? Format::variants : Format::bam_or_cram;
    raw = std::move(file);
    return;
  }
  bytes = std::make_unique<DecodedFile>(std::move(file));
  const std::string_view start = bytes->start();
  if (is_two_bit(start)) {
    format = Format::two_bit;
    description = "2bit";
    return;
  }
  // In text, a magic word past the first byte, such as tar's, could be part of a record's name.
  const bool is_binary = start.find('\0') != std::string_view::npos;
  for (const ForeignFormat& foreign : kForeignFormats) {
    if (start.size() < foreign.offset || !start.substr(foreign.offset).starts_with(foreign.magic) ||
        (foreign.offset > 0 && !is_binary))
      continue;
    format = Format::foreign;
    description = foreign.description;
    conversion = foreign.conversion;
    return;
  }
  lines = std::make_unique<LineReader>(std::move(bytes));
  identify_text(*this);
}

}  // namespace dnamamba::io
