#pragma once

#include <string>

#include "io/base/output_file.hpp"
#include "io/base/producer.hpp"
#include "io/sequence/transcript.hpp"

namespace dnamamba::io {

// GFF3 of genes with one transcript each, numbered in the order that they come.
class GffWriter {
 public:
  GffWriter(const std::string& path, const Producer& producer);

  void begin_contig(const std::string& name, int64_t length);
  void write(const Transcript& gene, double score);
  void commit() { file_.commit(); }

  [[nodiscard]] int64_t genes() const { return genes_; }

 private:
  OutputFile file_;
  std::string seqid_;
  int64_t genes_ = 0;
};

}  // namespace dnamamba::io
