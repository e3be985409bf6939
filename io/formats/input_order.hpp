#pragma once

#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/sam.h>

#include <filesystem>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "io/base/owned.hpp"

namespace dnamamba::io {

using Alignment = Owned<bam1_t, bam_destroy1>;

// Puts alignments back into the order of their numbers, so that a sorted file stays sorted though its mates were
// brought together. What does not fit in memory goes through temporary files, by replacement selection.
class InputOrder {
 public:
  using Sink = std::function<void(const bam1_t*)>;

  explicit InputOrder(std::filesystem::path folder, int64_t most_bytes = int64_t{64} << 20U);

  void add(int64_t number, Alignment alignment);
  // May pass on those below `settled`, of which no more will come.
  void release(int64_t settled, const Sink& sink);
  void finish(const Sink& sink);

 private:
  struct Run {
    Owned<BGZF, bgzf_close> writer;
    Owned<hFILE, hclose_abruptly> written;
  };

  Alignment take_first();
  void spill_first();
  void begin_run();
  void check(bool succeeded) const;

  std::filesystem::path folder_;
  int64_t most_bytes_, bytes_ = 0, last_spilled_ = -1;
  std::map<std::pair<size_t, int64_t>, Alignment> held_;  // by run and number
  std::vector<Run> runs_;
};

}  // namespace dnamamba::io
