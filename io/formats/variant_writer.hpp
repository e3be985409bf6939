// Writes a reader's variants with our INFO fields added.
#pragma once

#include <string>
#include <vector>

#include "io/base/output_file.hpp"
#include "io/base/producer.hpp"
#include "io/formats/variant_reader.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::io {

struct InfoField {
  std::string id, number, type, description;
};

// For each field, its values as VCF writes them. None leaves it out.
using InfoValues = std::vector<std::vector<std::string>>;

// The header line of a shard's output, before its mark.
inline constexpr const char* kShardKey = "dnamamba_shard";

// BCF if the name ends in .bcf, and otherwise VCF, in which a record from VCF keeps its text.
class VariantWriter {
 public:
  // The fields replace any of their ids that the variants already have. The reader must outlive it.
  VariantWriter(const std::string& path, const VariantReader& reader, std::vector<InfoField> fields);
  VariantWriter(const VariantWriter&) = delete;
  VariantWriter& operator=(const VariantWriter&) = delete;
  ~VariantWriter();

  // Before the reader's first record, because BCF can name only the contigs in its header.
  // `shard` is a shard's mark, or empty.
  void write_header(const Genome& reference, const Producer& producer, const std::string& shard);
  void write(Variant& variant, const InfoValues& values);
  void commit();

 private:
  [[nodiscard]] std::string with_info(const std::string& line, const InfoValues& values) const;
  void set_info(const InfoField& field, const std::vector<std::string>& values, bcf1_t* record) const;
  void check(bool succeeded) const;

  const VariantReader& reader_;
  std::vector<InfoField> fields_;
  OutputFile file_;
  int bcf_descriptor_ = -1;
  Owned<htsFile, hts_close> bcf_;
};

}  // namespace dnamamba::io
