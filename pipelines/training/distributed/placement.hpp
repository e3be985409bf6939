#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// Where torchrun or srun has put this process among those of one training run.
struct Placement {
  int64_t rank = 0, ranks = 1;
  int64_t local_rank = 0;
  int64_t sharing_cores = 1;  // ranks on this host, where the launcher has not divided its cores
  std::string host;           // where they meet
  uint16_t port = 0;
  bool launcher_listens = false;
  std::string attempt;  // torchrun keeps one meeting place through its restarts

  // Empty for a process that runs alone.
  static std::optional<Placement> from_environment();

  // Whether it shares its host with a rank whose GPU it cannot see, as under `srun --gpus-per-task`. NCCL then fails.
  [[nodiscard]] bool is_cut_off(size_t visible_gpus) const { return local_rank > 0 && visible_gpus == 1; }

  // The options with this rank's share of the host: its GPU, and its threads.
  [[nodiscard]] CommonOptions own(CommonOptions options) const;
};

}  // namespace dnamamba::pipelines
