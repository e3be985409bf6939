// GTF and GFF3, as Ensembl, GENCODE, NCBI and gene finders write them.
#pragma once

#include <string>
#include <vector>

#include "io/sequence/transcript.hpp"

namespace dnamamba::io {

struct AnnotatedContig {
  bool has_rows = false;          // of any kind, so that it can be taken to have no other genes
  std::vector<Transcript> genes;  // of each protein-coding gene, the transcript with the longest complete frame
};

// An entry for each contig of the genome, whose names must differ.
std::vector<AnnotatedContig> read_annotation(const std::vector<std::string>& paths, const Genome& genome);

}  // namespace dnamamba::io
