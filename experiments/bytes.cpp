// Bits per byte on any file, such as text or µ-law speech. Its last tenth is held out.
#include <fmt/format.h>

#include "experiments/studies.hpp"
#include "experiments/symbol_task.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"

namespace dnamamba::experiments {
namespace {

// Each byte's target is the next byte.
Symbols byte_window(std::string_view bytes, int64_t first, int64_t length) {
  Symbols symbols(length);
  for (int64_t i = 0; i < length; ++i) {
    symbols.shown[i] = static_cast<io::Token>(bytes[first + i]);
    symbols.wanted[i] = static_cast<io::Token>(bytes[first + i + 1]);
  }
  return symbols;
}

Findings bytes_trial(const ExperimentOptions& options, const std::string& mixer, pipelines::TrainingOptions training) {
  constexpr int64_t kMostBytes = int64_t{1} << 30U, kAlphabet = 256, kSteps = 1000, kBatch = 32,
                    kValidationWindows = 64;
  const int64_t length = options.quick ? 64 : 1024;
  const std::string bytes = io::read_file(options.inputs[0], kMostBytes);
  const int64_t trained_bytes = std::ssize(bytes) / 10 * 9, windows = (std::ssize(bytes) - trained_bytes - 1) / length;
  if (windows < 1) throw Error(fmt::format("{}: the study needs over {} bytes", options.inputs[0], 10 * length + 10));
  const auto task_with = [&](int64_t held_out) {
    return SymbolTask{
        kAlphabet,
        [&](io::Random& random, int64_t size) { return byte_window(bytes, random.below(trained_bytes - size), size); },
        [&, held_out](int64_t index, int64_t size) {
          return byte_window(bytes, trained_bytes + index * windows / held_out * size, size);
        },
        held_out};
  };
  training.shape = contender(mixer, 8, 128).shape;
  training.length = length;
  set_budget(options, kSteps, kBatch * length, 3e-3, training);
  const TrainedModel model = train_on(task_with(std::min(windows, kValidationWindows)), training);

  const Scores scores = score_held_out(task_with(windows), training, {length})[0];
  io::Json row = model.row({{"model", mixer}});
  row.update({{"bits_per_byte", scores.bits}, {"held_out_bytes", scores.answers}});
  return {io::Json::array({row}), model.curve(mixer, "valid_bits")};
}

}  // namespace

Study bytes_study(const ExperimentOptions& options) {
  Study study{{io::plain_name(options.inputs[0]), {"bytes trained on"}, {"held-out bits per byte"}}};
  for (const std::string mixer : {"mamba1", "mamba3", "transformer", "hyena", "h3", "s4d"})
    study.trials.push_back({mixer, std::bind_front(bytes_trial, std::cref(options), mixer)});
  return study;
}

}  // namespace dnamamba::experiments
