#include "io/formats/input_order.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "io/base/files.hpp"

namespace dnamamba::io {
namespace {

int64_t size_in_memory(const Alignment& alignment) {
  constexpr int64_t kBookkeeping = 192;
  return kBookkeeping + alignment->m_data;
}

}  // namespace

InputOrder::InputOrder(std::filesystem::path folder, int64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

void InputOrder::add(int64_t number, Alignment alignment) {
  const size_t current_run = runs_.empty() ? 0 : runs_.size() - 1;
  bytes_ += size_in_memory(alignment);
  held_.emplace(std::pair(number < last_spilled_ ? current_run + 1 : current_run, number), std::move(alignment));
  while (bytes_ > most_bytes_) spill_first();
}

Alignment InputOrder::take_first() {
  Alignment alignment = std::move(held_.extract(held_.begin()).mapped());
  bytes_ -= size_in_memory(alignment);
  return alignment;
}

void InputOrder::release(int64_t settled, const Sink& sink) {
  while (runs_.empty() && !held_.empty() && held_.begin()->first.second < settled) sink(take_first().get());
}

// The file has no name once both ends are open, so nothing is left of it however the run ends.
void InputOrder::begin_run() {
  if (!runs_.empty()) check(bgzf_close(runs_.back().writer.release()) == 0);
  std::string name = folder_ / ".dnamamba-XXXXXX";
  const int writing = mkostemp(name.data(), O_CLOEXEC);
  check(writing >= 0);
  const int reading = open(name.c_str(), O_RDONLY | O_CLOEXEC);
  unlink(name.c_str());
  runs_.push_back(
      {Owned<BGZF, bgzf_close>(bgzf_dopen(writing, "w1")), Owned<hFILE, hclose_abruptly>(hdopen(reading, "r"))});
  check(runs_.back().writer && runs_.back().written);
}

void InputOrder::spill_first() {
  const auto [run, number] = held_.begin()->first;
  if (run == runs_.size()) begin_run();
  last_spilled_ = number;
  BGZF* file = runs_.back().writer.get();
  check(bgzf_write(file, &number, sizeof number) >= 0 && bam_write1(file, take_first().get()) >= 0);
}

void InputOrder::finish(const Sink& sink) {
  while (!held_.empty()) runs_.empty() ? sink(take_first().get()) : spill_first();
  if (runs_.empty()) return;
  check(bgzf_close(runs_.back().writer.release()) == 0);
  std::map<int64_t, Owned<BGZF, bgzf_close>> by_next_number;
  const auto line_up = [&](Owned<BGZF, bgzf_close> file) {
    int64_t number = 0;
    const ssize_t count = file ? bgzf_read(file.get(), &number, sizeof number) : -1;
    check(count >= 0);
    if (count > 0) by_next_number.emplace(number, std::move(file));
  };
  for (Run& run : runs_) line_up(Owned<BGZF, bgzf_close>(bgzf_hopen(run.written.release(), "r")));
  const Alignment alignment(bam_init1());
  while (!by_next_number.empty()) {
    auto file = std::move(by_next_number.extract(by_next_number.begin()).mapped());
    check(bam_read1(file.get(), alignment.get()) >= 0);
    sink(alignment.get());
    line_up(std::move(file));
  }
}

void InputOrder::check(bool succeeded) const {
  if (!succeeded) fail_with_errno(folder_.string(), "cannot keep reads in a temporary file there");
}

}  // namespace dnamamba::io
