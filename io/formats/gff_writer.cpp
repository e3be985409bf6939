#include "io/formats/gff_writer.hpp"

#include <fmt/format.h>

#include "io/base/tsv.hpp"

namespace dnamamba::io {
namespace {

// Only what would break the file, because gffread and most other readers decode nothing.
std::string as_seqid(const std::string& name) {
  std::string seqid;
  for (const char letter : name) {
    const auto byte = static_cast<uint8_t>(letter);
    const bool breaks =
        byte <= ' ' || byte == 0x7f || letter == '%' || (seqid.empty() && (letter == '#' || letter == '>'));
    seqid += breaks ? fmt::format("%{:02X}", byte) : std::string(1, letter);
  }
  return seqid;
}

// As NCBI marks the ends that a gene goes on past.
std::string partial_attributes(const Transcript& gene) {
  if (gene.has_start && gene.has_stop) return {};
  const bool is_forward = gene.strand == Strand::forward;
  std::string text = ";partial=true";
  if (!(is_forward ? gene.has_start : gene.has_stop)) text += fmt::format(";start_range=.,{}", gene.span().start + 1);
  if (!(is_forward ? gene.has_stop : gene.has_start)) text += fmt::format(";end_range={},.", gene.span().end);
  return text;
}

}  // namespace

GffWriter::GffWriter(const std::string& path, const Producer& producer) : file_(path) {
  file_.write("##gff-version 3\n# " + plain_field(producer.describe()) + '\n');
}

void GffWriter::begin_contig(const std::string& name, int64_t length) {
  seqid_ = as_seqid(name);
  if (length > 0) file_.write(fmt::format("##sequence-region {} 1 {}\n", seqid_, length));
}

void GffWriter::write(const Transcript& gene, double score) {
  const auto write_row = [&](const char* type, Range range, const std::string& value, const std::string& phase,
                             const std::string& attributes) {
    file_.write(fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", seqid_, kProgram, type, range.start + 1, range.end,
                            value, sign_of(gene.strand), phase, attributes));
  };
  const std::string id = fmt::format("g{}", ++genes_), value = fmt::format("{:.3f}", score);
  write_row("gene", gene.span(), value, ".", "ID=" + id + partial_attributes(gene));
  write_row("mRNA", gene.span(), value, ".", fmt::format("ID={0}.t1;Parent={0}{1}", id, partial_attributes(gene)));
  for (const Range& exon : gene.exons) write_row("exon", exon, ".", ".", fmt::format("Parent={}.t1", id));
  const std::vector<int64_t> phases = gene.phases();
  for (size_t i = 0; i < phases.size(); ++i)
    write_row("CDS", gene.coding[i], ".", std::to_string(phases[i]), fmt::format("ID={0}.t1.cds;Parent={0}.t1", id));
}

}  // namespace dnamamba::io
