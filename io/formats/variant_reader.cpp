#include "io/formats/variant_reader.hpp"

#include <fmt/core.h>
#include <htslib/bgzf.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {
namespace {

constexpr size_t kLongestLine = size_t{256} << 20U;
constexpr size_t kFixedColumns = 8;

void check_columns(const LineReader& lines, std::string_view line, const bcf_hdr_t* header) {
  const std::vector<std::string_view> fields = split_fields(line, "\t");
  const size_t samples = bcf_hdr_nsamples(header), expected = kFixedColumns + (samples > 0 ? 1 + samples : 0);
  if (fields.size() < kFixedColumns || line.starts_with('\t') || line.find("\t\t") != std::string_view::npos)
    lines.fail("a VCF record needs 8 columns or more, separated by tabs, with '.' for an empty one");
  const bool has_idle_format = samples == 0 && fields.size() == kFixedColumns + 1;
  if (fields.size() != expected && !has_idle_format)
    lines.fail(fmt::format("it has {} columns, and the header has {}", fields.size(), expected));
  constexpr size_t kMostDigits = 18;
  if (!is_digits(fields[1]) || fields[1].size() > kMostDigits)
    lines.fail(fmt::format("POS is '{}'; write a plain whole number", fields[1]));
}

}  // namespace

VariantReader::VariantReader(const std::string& path) : name_(input_name(path)) {
  InputFile file(path);
  if (file.format.format == bcf) {
    open_bcf(std::move(file));
  } else {
    lines_ = std::make_unique<LineReader>(std::move(file));
    read_text_header();
  }
}

void VariantReader::open_bcf(InputFile file) {
  bcf_.reset(hts_hopen(file.handle.get(), "input", "r"));
  if (bcf_) std::ignore = file.handle.release();
  if (bcf_) header_.reset(bcf_hdr_read(bcf_.get()));
  if (!header_) throw Error(name_ + ": its BCF header is truncated or damaged; copy it again");
}

void VariantReader::read_text_header() {
  if (lines_->done()) {
    header_.reset(bcf_hdr_init("w"));
    return;
  }
  std::string text;
  bool has_columns = false;
  for (; !has_columns && !lines_->done() && lines_->at_line_starting('#'); lines_->advance()) {
    const std::string_view line = lines_->whole_line(kLongestLine);
    has_columns = line.starts_with("#CHROM");
    text.append(trim_end(line)) += '\n';
  }
  if (!has_columns) {
    throw Error(fmt::format("{}: expected BCF, or VCF with a #CHROM line above its records, but it looks like {}",
                            name_, lines_->file().format_description()));
  }
  if (!text.starts_with("##fileformat")) text.insert(0, "##fileformat=VCFv4.2\n");
  header_.reset(bcf_hdr_init("r"));
  if (bcf_hdr_parse(header_.get(), text.data()) != 0) {
    throw Error(name_ +
                ": its header is not valid VCF; the #CHROM line needs the 8 columns between tabs, and no sample twice");
  }
}

bool VariantReader::read_bcf(Variant& variant) {
  variant.number = ++records_;
  const int status = bcf_read(bcf_.get(), header_.get(), variant.record.get());
  const bool lacks_end = status == -1 && bcf_->format.compression == bgzf && bcf_->fp.bgzf->no_eof_block != 0;
  if (status < -1 || lacks_end || bcf_->fp.bgzf->errcode != 0)
    fail(variant, "the file is truncated or damaged; copy it again");
  return status == 0;
}

bool VariantReader::read_text(Variant& variant) {
  if (lines_->done()) return false;
  variant.number = lines_->line_number();
  variant.line = trim_end(lines_->whole_line(kLongestLine));
  check_columns(*lines_, variant.line, header_.get());
  // The samples are only copied, so it does not matter whether htslib knows their version of VCF.
  const std::string_view info = split_fields(variant.line, "\t")[kFixedColumns - 1];
  parse(variant, variant.line.substr(0, info.data() + info.size() - variant.line.data()));
  lines_->advance();
  return true;
}

void VariantReader::parse(Variant& variant, std::string line) const {
  kstring_t text{line.size(), line.size() + 1, line.data()};
  if (vcf_parse(&text, header_.get(), variant.record.get()) != 0)
    fail(variant, "it is not a valid VCF record; `bcftools view` says why");
}

// Since VCF 4.4 a genotype may start with the phase of its first allele, which htslib 1.16 cannot parse.
void VariantReader::parse_samples(Variant& variant) const {
  const std::vector<std::string_view> fields = split_fields(variant.line, "\t");
  if (fields.size() <= kFixedColumns + 1) return;
  const bool has_genotypes = fields[kFixedColumns].substr(0, fields[kFixedColumns].find(':')) == "GT";
  std::string line(fields[0]);
  std::vector<bool> is_phased;
  for (size_t column = 1; column < fields.size(); ++column) {
    std::string_view field = fields[column];
    if (has_genotypes && column > kFixedColumns) {
      const std::string_view genotype = field.substr(0, field.find(':'));
      is_phased.push_back(field.starts_with('|') || genotype.find('/') == std::string_view::npos);
      if (field.starts_with('|') || field.starts_with('/')) field.remove_prefix(1);
    }
    line.append("\t").append(field);
  }
  parse(variant, line);
  const bcf_fmt_t* genotypes = bcf_get_fmt(header_.get(), variant.record.get(), "GT");
  if (genotypes == nullptr || strverscmp(bcf_hdr_get_version(header_.get()), "VCFv4.4") < 0) return;
  for (size_t sample = 0; sample < is_phased.size(); ++sample) {
    if (is_phased[sample]) genotypes->p[sample * genotypes->size] |= 1U;
  }
}

std::string VariantReader::next_contig() const {
  return lines_ && !lines_->done() ? std::string(lines_->part().substr(0, lines_->part().find('\t'))) : "";
}

std::optional<Variant> VariantReader::next() {
  Variant variant;
  if (!(bcf_ ? read_bcf(variant) : read_text(variant))) return std::nullopt;
  bcf1_t* record = variant.record.get();
  if (bcf_unpack(record, BCF_UN_STR) != 0 || record->n_allele == 0) fail(variant, "it has no REF allele");
  variant.contig = bcf_seqname_safe(header_.get(), record);
  variant.start = record->pos;
  for (const char* allele : std::span(record->d.allele, record->n_allele))
    variant.alleles.push_back(upper_case(allele));
  return variant;
}

void VariantReader::fail(const Variant& variant, std::string_view cause) const {
  throw Error(fmt::format("{}: {} {}: {}", name_, bcf_ ? "record" : "line", variant.number, cause));
}

}  // namespace dnamamba::io
