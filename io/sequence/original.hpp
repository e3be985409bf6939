#pragma once

#include <htslib/sam.h>

#include <memory>
#include <string>

#include "io/base/owned.hpp"

namespace dnamamba::io {

// A record as its file has it, for copying.
struct Original {
  std::string header;     // of FASTA or FASTQ, without its first character
  std::string letters;    // as sequenced
  std::string qualities;  // as FASTQ writes them; empty if it has none
  bool is_fasta = false;
  Owned<bam1_t, bam_destroy1> alignment;  // null for FASTA and FASTQ
  std::shared_ptr<sam_hdr_t> sam_header;
};

}  // namespace dnamamba::io
