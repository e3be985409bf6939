#include "pipelines/training/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dnamamba::pipelines {
namespace {

constexpr std::string_view kValidPrefix = "valid_";

// A NaN is null once it has been through the file, and a resumed run must show the same.
bool is_finite_number(const io::Json& value) { return value.is_number() && std::isfinite(value.get<double>()); }

std::string side_by_side(const std::string& svgs) { return R"(<div class="plots">)" + svgs + "</div>"; }

}  // namespace

LossUnit::LossUnit(const models::Card& card) : is_squared_error_(card.gives_values()) {}

double LossUnit::of(double stored) const { return is_squared_error_ ? stored : stored * std::numbers::log2e; }

std::string LossUnit::name() const { return is_squared_error_ ? "variances" : "bits"; }

std::string LossUnit::describe(double stored) const { return fmt::format("loss {:.4f} {}", of(stored), name()); }

std::vector<io::Scalar> scalars_of(const io::Json& line, LossUnit unit) {
  std::vector<io::Scalar> scalars;
  for (const auto& [key, value] : line.items()) {
    if (key == "step" || !is_finite_number(value)) continue;
    scalars.push_back({key.starts_with(kValidPrefix) ? "valid/" + key.substr(kValidPrefix.size()) : "train/" + key,
                       key == "loss" ? unit.of(value) : value.get<double>()});
  }
  return scalars;
}

void Curves::Steps::add(const Steps& later) {
  *this = {count + later.count, later.last_tokens, loss + later.loss, learning_rate + later.learning_rate,
           gradient_norm + later.gradient_norm};
}

void Curves::add(const io::Json& line) {
  constexpr size_t kMostPoints = 256;
  // A model that needs no training has one line, without a loss.
  if (!line.contains("loss")) return;
  if (points_.size() == kMostPoints && points_.back().count == steps_in_point_) {
    std::vector<Steps> halved(kMostPoints / 2);
    for (size_t i = 0; i < kMostPoints; ++i) halved[i / 2].add(points_[i]);
    points_ = std::move(halved);
    steps_in_point_ *= 2;
  }
  if (points_.empty() || points_.back().count == steps_in_point_) points_.emplace_back();
  const double tokens = line.at("tokens");
  points_.back().add({1, tokens, unit_.of(line.at("loss")), line.at("learning_rate"), line.at("gradient_norm")});

  for (const auto& [key, value] : line.items()) {
    if (!key.starts_with(kValidPrefix)) continue;
    held_out_.y.label = key.substr(kValidPrefix.size());
    std::ranges::replace(held_out_.y.label, '_', ' ');
    if (is_finite_number(value)) held_out_.add("held out", tokens, value);
    break;
  }
}

std::string Curves::svg(io::Plot plot, double Steps::* sum) const {
  for (const Steps& steps : points_) plot.add(plot.title, steps.last_tokens, steps.*sum / steps.count);
  return plot.svg();
}

std::string Curves::learning_plots() const {
  if (points_.empty()) return {};
  return side_by_side(svg({"Training loss", {"bases"}, {unit_.name()}}, &Steps::loss) +
                      (held_out_.series.empty() ? "" : held_out_.svg()));
}

std::string Curves::optimiser_plots() const {
  if (points_.empty()) return {};
  return side_by_side(svg({"Learning rate", {"bases"}}, &Steps::learning_rate) +
                      svg({"Norm of the gradient", {"bases"}, {"", io::Plot::Scale::log10}}, &Steps::gradient_norm));
}

}  // namespace dnamamba::pipelines
