// A run's metrics as they are shown: in the log, in plots and in TensorBoard.
#pragma once

#include "io/base/json.hpp"
#include "io/base/plot.hpp"
#include "io/formats/event_file.hpp"
#include "models/format/card.hpp"

namespace dnamamba::pipelines {

// metrics.jsonl has a cross-entropy in nats. Elsewhere it is in bits, as the held-out bases' is.
class LossUnit {
 public:
  explicit LossUnit(const models::Card& card);

  [[nodiscard]] double of(double stored) const;
  [[nodiscard]] std::string name() const;
  // Such as "loss 1.6021 bits".
  [[nodiscard]] std::string describe(double stored) const;

 private:
  bool is_squared_error_;
};

// The finite numbers of a line of metrics, as train/NAME and valid/NAME.
std::vector<io::Scalar> scalars_of(const io::Json& line, LossUnit unit);

inline constexpr const char* kPlotsStyle = R"(
.plots { display: flex; flex-wrap: wrap; gap: 1em } .plots svg { flex: 1 1 22em; max-width: 34em; min-width: 0 })";

// However long the run, it holds a few hundred points, each the mean of some steps.
class Curves {
 public:
  explicit Curves(LossUnit unit) : unit_(unit) {}

  void add(const io::Json& line);
  // As HTML, which is empty before the first step: the loss and each validation's first figure.
  [[nodiscard]] std::string learning_plots() const;
  // The learning rate and the gradient's norm.
  [[nodiscard]] std::string optimiser_plots() const;

 private:
  struct Steps {
    double count = 0, last_tokens = 0;
    double loss = 0, learning_rate = 0, gradient_norm = 0;  // sums

    void add(const Steps& later);
  };

  [[nodiscard]] std::string svg(io::Plot plot, double Steps::* sum) const;

  LossUnit unit_;
  std::vector<Steps> points_;
  double steps_in_point_ = 1;
  io::Plot held_out_{"Held-out data", {"bases"}};
};

}  // namespace dnamamba::pipelines
