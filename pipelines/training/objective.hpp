#pragma once

#include <map>
#include <string>

#include "io/base/json.hpp"
#include "io/base/random.hpp"
#include "pipelines/core/runtime.hpp"
#include "pipelines/core/sample.hpp"
#include "pipelines/metrics/learning.hpp"
#include "pipelines/training/activations.hpp"

namespace dnamamba::pipelines {

inline constexpr const char* kConfusionFile = "confusion.tsv";
inline constexpr const char* kCalibrationFile = "calibration.tsv";
inline constexpr const char* kValidationFile = "validation.tsv";

struct Validation {
  io::Json metrics;
  std::string summary;                                     // for the log
  std::map<std::string, std::string> reports;              // files for the model's folder, by name
  std::vector<std::pair<std::string, std::string>> shown;  // tables for the log, with their titles
  std::optional<double> selection_metric;  // where the run should end with the weights for which it is highest
  bool reaches_target = false;             // then the run ends, if it is at its full length
  Learning learning = Learning::shown;
};

// What the trainer learns from: a source of samples, a loss, and a test on held-out data.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  [[nodiscard]] virtual Readout readout() const = 0;

  // At most `length` bases, decided by `random` alone. Several threads call it at once.
  [[nodiscard]] virtual Sample draw(io::Random& random, int64_t length) const = 0;

  // Where the loss compares samples, they are drawn in groups, and no micro-batch or rank gets part of one.
  [[nodiscard]] virtual int64_t group_size() const { return 1; }
  [[nodiscard]] virtual std::vector<Sample> draw_group(io::Random& random, int64_t length) const {
    return {draw(random, length)};
  }

  // The loss is a mean over terms. These give its numerator for a micro-batch, and a sample's share of its
  // denominator.
  [[nodiscard]] virtual at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const = 0;
  [[nodiscard]] virtual int64_t loss_terms(const Sample& sample) const = 0;

  [[nodiscard]] virtual Validation validate(const models::Model& model, const Runtime& runtime, int64_t length,
                                            int64_t most_bases) const = 0;

  // After the last validation: adds to the card and the reports what about `bases` more of held-out data show.
  virtual void finish(models::Model& /*model*/, const Runtime& /*runtime*/, int64_t /*bases*/,
                      Validation& /*validation*/) const {}
};

}  // namespace dnamamba::pipelines
