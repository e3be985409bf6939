// Reads VCF and BCF. htslib parses them, but takes broken text for something else, so each line is checked first.
#pragma once

#include <htslib/vcf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {

struct Variant {
  std::string contig;
  int64_t start = 0;                 // 0-based, so -1 at a telomere
  std::vector<std::string> alleles;  // REF and then each ALT, in upper case
  int64_t number = 0;                // of its line, or in BCF of the record
  std::string line;                  // empty from BCF
  Owned<bcf1_t, bcf_destroy> record{bcf_init()};
};

class VariantReader {
 public:
  explicit VariantReader(const std::string& path);

  // Empty at the end of an intact file; a damaged one throws.
  std::optional<Variant> next();
  // A record from VCF holds only the eight fixed columns until this adds the rest.
  void parse_samples(Variant& variant) const;
  // Of the record that `next` will give. Empty at the end, and for BCF, whose header lists every contig.
  [[nodiscard]] std::string next_contig() const;

  // It gains a line for each contig or tag that a record uses without one.
  [[nodiscard]] bcf_hdr_t* header() const { return header_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[noreturn]] void fail(const Variant& variant, std::string_view cause) const;

 private:
  void open_bcf(InputFile file);
  void read_text_header();
  bool read_bcf(Variant& variant);
  bool read_text(Variant& variant);
  void parse(Variant& variant, std::string line) const;

  std::string name_;
  std::unique_ptr<LineReader> lines_;
  Owned<htsFile, hts_close> bcf_;
  Owned<bcf_hdr_t, bcf_hdr_destroy> header_;
  int64_t records_ = 0;
};

}  // namespace dnamamba::io
