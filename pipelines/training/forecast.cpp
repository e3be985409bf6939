#include "pipelines/training/forecast.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/base/log.hpp"
#include "io/base/units.hpp"

namespace dnamamba::pipelines {

double trial_rate(Trainer& trainer, const Runtime& runtime, int64_t length, int64_t micro_batch_rows, int64_t patch) {
  const int64_t rows =
      std::min(micro_batch_rows, runtime.device().is_cuda() ? int64_t{1} << 18U : 1024 * patch * runtime.threads());
  return trainer.measure_rate({0, 0, std::min(length, kDefaultWindow), rows, micro_batch_rows});
}

double expected_rate(Trainer& trainer, const Runtime& runtime, const RunState& state, Sharing sharing, double trial) {
  constexpr int kPoints = 1024;
  constexpr double kCostOfRecomputing = 4.0 / 3;
  const Schedule& schedule = state.schedule;
  const double done = schedule.progress(static_cast<double>(state.step), state.seconds);
  std::map<int64_t, double> shares;
  for (int point = 0; point < kPoints; ++point)
    shares[schedule.length_at(done + (1 - done) * (point + 0.5) / kPoints)] += 1.0 / kPoints;

  double seconds = 0;
  for (const auto& [length, share] : shares) {
    const int64_t busy = sharing.busy_ranks(schedule.batch_tokens, length);
    const int64_t rows = std::min(schedule.batch_tokens / busy, state.micro_batch_rows);
    const double rate = runtime.device().is_cuda() && !schedule.seconds
                            ? trainer.measure_rate({0, 0, length, rows, state.micro_batch_rows})
                            : trial / (length > state.micro_batch_rows ? kCostOfRecomputing : 1);
    seconds += share / (rate * static_cast<double>(busy));
  }
  return 1 / seconds;
}

double Forecast::tokens() const {
  return static_cast<double>(state.schedule.steps) * static_cast<double>(state.schedule.batch_tokens);
}

double Forecast::seconds_left() const {
  const double seconds = (tokens() - static_cast<double>(state.step * state.schedule.batch_tokens)) / rate;
  return state.schedule.seconds ? std::min(seconds, *state.schedule.seconds - state.seconds) : seconds;
}

std::string Forecast::tsv() const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const Schedule& schedule = state.schedule;
  const auto row = [](const char* item, auto value) { return fmt::format("{}\t{}\n", item, value); };
  return row("item", "value") + row("steps", schedule.steps) + row("steps_done", state.step) +
         row("batch_tokens", schedule.batch_tokens) + row("micro_batch_tokens", state.rows_at_once()) +
         row("length", schedule.length) + row("learning_rate", schedule.peak_learning_rate) +
         row("bases_per_second", std::llround(rate)) + row("seconds_left", std::ceil(seconds_left())) +
         row("tensor_bytes", bytes) + row("host_bytes_so_far", usage.ru_maxrss * 1024);
}

void Forecast::announce() const {
  constexpr double kDay = 86400;
  const Schedule& schedule = state.schedule;
  const double seconds = seconds_left();
  io::note(fmt::format(
      "plan: {}{} of {} bases ({}), windows of {}{}, micro-batches of {} ({} of tensors), peak learning rate {}; "
      "about {} at {}/s",
      schedule.seconds ? "at most " : "", io::count_of(schedule.steps, "step"), schedule.batch_tokens,
      io::format_bases(tokens()),
      schedule.length_at(0) < schedule.length ? fmt::format("{} rising to ", schedule.length_at(0)) : "",
      schedule.length, state.rows_at_once(), io::format_bytes(static_cast<double>(bytes)), schedule.peak_learning_rate,
      io::format_duration(seconds), io::format_bases(rate)));
  if (state.micro_batch_rows < schedule.length)
    io::note("a window is longer than a micro-batch, so its forward pass runs twice to save memory");
  if (sharing.busy_ranks(schedule.batch_tokens, schedule.length) < sharing.ranks)
    io::warn(fmt::format("a step has fewer {} than the {} ranks, so some may idle; raise --batch-tokens",
                         sharing.group_size > 1 ? "groups of windows" : "windows", sharing.ranks));
  if (seconds >= kDay) {
    io::warn(
        fmt::format("this run will take about {} on this device; --max-time or --tokens shortens it, and "
                    "--stop-after with --resume divides it among jobs",
                    io::format_duration(seconds)));
  }
}

}  // namespace dnamamba::pipelines
