#include "pipelines/training/distributed/placement.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "models/arrays/gpu.hpp"
#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kMostRanks = 4096, kHighestPort = 65535;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int64_t number_in(const char* name, int64_t least, int64_t most, std::optional<int64_t> fallback = std::nullopt) {
  const std::string value = variable(name);
  if (value.empty() && fallback) return *fallback;
  if (std::regex_match(value, std::regex("[0-9]{1,15}"))) {
    const int64_t number = io::parse_count(value);
    if (number >= least && number <= most) return number;
  }
  throw UsageError(fmt::format("the variable {} is '{}', but training on several ranks needs a number from {} to {}",
                               name, value, least, most));
}

// Of a list such as gpu[03-05,09],fat1.
std::string first_host(const std::string& list) {
  const std::string without_ranges = std::regex_replace(list, std::regex(R"(\[([0-9]+)[^\]]*\])"), "$1");
  return without_ranges.substr(0, without_ranges.find(','));
}

Placement from_torchrun() {
  Placement place{.ranks = number_in("WORLD_SIZE", 1, kMostRanks)};
  if (place.ranks == 1) return place;
  // Scripts for srun often export WORLD_SIZE, and leave the ranks to Slurm.
  const bool by_slurm = variable("RANK").empty() && !variable("SLURM_STEP_NUM_TASKS").empty();
  place.rank = number_in(by_slurm ? "SLURM_PROCID" : "RANK", 0, place.ranks - 1);
  place.local_rank = number_in(by_slurm ? "SLURM_LOCALID" : "LOCAL_RANK", 0, place.ranks - 1, 0);
  place.sharing_cores = number_in("LOCAL_WORLD_SIZE", 1, place.ranks, 1);
  place.launcher_listens = variable("TORCHELASTIC_USE_AGENT_STORE") == "True";
  place.attempt = variable("TORCHELASTIC_RESTART_COUNT");
  return place;
}

// Not SLURM_NTASKS, which a batch script has even where it starts one process.
Placement from_srun() {
  // The shell of `srun --pty` has its step's variables, but starts one process. A later srun in that shell inherits the
  // port, and is known by starting this very process as its task.
  if (!variable("SLURM_PTY_PORT").empty() && variable("SLURM_TASK_PID") != std::to_string(getpid())) return {};
  Placement place{.ranks = number_in("SLURM_STEP_NUM_TASKS", 1, kMostRanks, 1)};
  if (place.ranks == 1) return place;
  place.rank = number_in("SLURM_PROCID", 0, place.ranks - 1);
  place.local_rank = number_in("SLURM_LOCALID", 0, place.ranks - 1, 0);
  return place;
}

// Below the ports that Linux hands out, and apart from those of other steps on the host.
int64_t port_of_slurm_step() {
  constexpr int64_t kFirst = 20000, kCount = 10000, kStepsInJob = 37, kHighestId = int64_t{1} << 32U;
  const int64_t job = number_in("SLURM_JOB_ID", 0, kHighestId, 0), step = number_in("SLURM_STEP_ID", 0, kHighestId, 0);
  return kFirst + (job * kStepsInJob + step) % kCount;
}

}  // namespace

std::optional<Placement> Placement::from_environment() {
  Placement place = variable("WORLD_SIZE").empty() ? from_srun() : from_torchrun();
  if (place.ranks == 1) return std::nullopt;
  const std::string slurm_hosts = variable("SLURM_STEP_NODELIST");
  place.host = variable("MASTER_ADDR").empty() ? first_host(slurm_hosts) : variable("MASTER_ADDR");
  if (place.host.empty())
    throw UsageError(fmt::format("set MASTER_ADDR to the host where the {} ranks meet", place.ranks));
  place.port = static_cast<uint16_t>(number_in(
      "MASTER_PORT", 1, kHighestPort, slurm_hosts.empty() ? std::nullopt : std::optional(port_of_slurm_step())));
  return place;
}

CommonOptions Placement::own(CommonOptions options) const {
  if (!options.threads) options.threads = std::max<int64_t>(1, default_threads() / sharing_cores);
  // Slurm may show each task its one GPU alone.
  if ((options.device == "auto" || options.device == "cuda") && models::find_gpus().gpus.size() > 1)
    options.device = fmt::format("cuda:{}", local_rank);
  return options;
}

}  // namespace dnamamba::pipelines
