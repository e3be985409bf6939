// A BAM's records, from blocks that are inflated on several threads. htslib's own threads hide truncation, and can
// deadlock on it.
#pragma once

#include <htslib/bgzf.h>
#include <htslib/sam.h>

#include <deque>
#include <future>
#include <string>

#include "io/base/owned.hpp"

namespace dnamamba::io {

class BamBlocks {
 public:
  // Goes on from the end of the header. The file must be BGZF with its end marker, and outlive this.
  BamBlocks(BGZF& file, int64_t threads);

  // Returns what `sam_read1` does: -1 at the end, and less for damage.
  int read(const sam_hdr_t& header, bam1_t& alignment);

 private:
  // Some blocks in a row, up to any that is damaged.
  struct Run {
    std::string bytes;
    bool is_damaged = false;
  };

  Run read_compressed();
  static Run inflated(Run compressed);
  bool open_more_records();

  BGZF& file_;
  size_t threads_;
  bool has_read_all_ = false;
  std::deque<std::future<Run>> runs_;
  Run rest_;                         // inflated, and starting with a record
  Owned<BGZF, bgzf_close> records_;  // whole ones, in memory
};

}  // namespace dnamamba::io
