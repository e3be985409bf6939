#include "io/base/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/base/html.hpp"

namespace dnamamba::io {
namespace {

constexpr double kPlotWidth = 560, kPlotLeft = 64, kPlotRight = 536, kPlotTop = 32, kPlotBottom = 272;
constexpr double kLegendTop = 332, kLegendRow = 18;

// From values to pixels along one axis.
class Ruler {
 public:
  Ruler(const Plot& plot, size_t axis, double first_pixel, double last_pixel)
      : scale_((axis == 0 ? plot.x : plot.y).scale), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    for (const Plot::Series& series : plot.series) {
      for (const auto& point : series.points) {
        if (!std::isfinite(scaled(point[axis]))) continue;
        low_ = std::min(low_, scaled(point[axis]));
        high_ = std::max(high_, scaled(point[axis]));
      }
    }
    if (low_ > high_) low_ = high_ = 0;
    const double span = high_ - low_ > 1e-9 * std::abs(high_) ? high_ - low_ : std::max(1.0, std::abs(high_)) / 2;
    choose_step(span);
    low_ = std::floor(low_ / step_ + 1e-9) * step_;
    high_ = std::max(low_ + step_, std::ceil(high_ / step_ - 1e-9) * step_);
  }

  [[nodiscard]] double pixel(double value) const { return place(scaled(value)); }

  template <class Draw>
  void for_each_tick(const Draw& draw) const {
    for (int64_t tick = std::llround(low_ / step_); tick <= std::llround(high_ / step_); ++tick)
      draw(place(static_cast<double>(tick) * step_), label(static_cast<double>(tick) * step_));
  }

 private:
  void choose_step(double span) {
    constexpr double kMostTicks = 7;
    const double decade = std::pow(10, std::floor(std::log10(span / kMostTicks)));
    for (const double factor : {10, 5, 2, 1}) {
      if (span / (factor * decade) <= kMostTicks) step_ = factor * decade;
    }
    if (scale_ != Plot::Scale::linear) step_ = std::max(1.0, std::ceil(span / (kMostTicks + 1)));
  }

  [[nodiscard]] double scaled(double value) const {
    if (scale_ == Plot::Scale::linear) return value;
    return scale_ == Plot::Scale::log2 ? std::log2(value) : std::log10(value);
  }

  [[nodiscard]] double place(double position) const {
    return first_pixel_ + (last_pixel_ - first_pixel_) * (position - low_) / (high_ - low_);
  }

  [[nodiscard]] std::string label(double position) const {
    const bool binary = scale_ == Plot::Scale::log2;
    double value = scale_ == Plot::Scale::linear ? position : std::pow(binary ? 2 : 10, position);
    const double unit = binary ? 1024 : 1000;
    std::string suffix;
    for (const char letter : {binary ? 'K' : 'k', 'M', 'G', 'T'}) {
      if (std::abs(value) < unit) break;
      value /= unit;
      suffix = letter + std::string(binary ? "i" : "");
    }
    return fmt::format("{:g}{}", value, suffix);
  }

  Plot::Scale scale_;
  double first_pixel_, last_pixel_;
  double low_ = std::numeric_limits<double>::infinity(), high_ = -low_, step_ = 1;
};

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text, std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor, more,
                     html_text(text));
}

std::string svg_grid(const Ruler& across, const Ruler& up) {
  std::string lines, labels;
  across.for_each_tick([&](double x, const std::string& label) {
    lines += fmt::format("M{:.1f} {}V{}", x, kPlotTop, kPlotBottom);
    labels += svg_text(x, kPlotBottom + 16, "middle", label);
  });
  up.for_each_tick([&](double y, const std::string& label) {
    lines += fmt::format("M{} {:.1f}H{}", kPlotLeft, y, kPlotRight);
    labels += svg_text(kPlotLeft - 6, y + 4, "end", label);
  });
  return fmt::format(R"(<path d="{}" stroke="#ddd"/>{})", lines, labels);
}

std::string svg_series(const Plot::Series& series, const char* colour, const Ruler& across, const Ruler& up) {
  constexpr size_t kMostMarked = 32;
  std::string points, marks;
  for (const auto& point : series.points) {
    const double x = across.pixel(point[0]), y = up.pixel(point[1]);
    if (!std::isfinite(x + y)) continue;
    points += fmt::format("{:.1f},{:.1f} ", x, y);
    if (series.points.size() <= kMostMarked)
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", x, y, colour);
  }
  return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.6"/>{})", points, colour, marks);
}

}  // namespace

void Plot::add(const std::string& name, double at_x, double at_y) {
  const auto found = std::find_if(series.begin(), series.end(), [&](const Series& each) { return each.name == name; });
  (found == series.end() ? series.emplace_back(Series{name}) : *found).points.push_back({at_x, at_y});
}

std::string Plot::svg() const {
  const Ruler across(*this, 0, kPlotLeft, kPlotRight), up(*this, 1, kPlotBottom, kPlotTop);
  const double centre = (kPlotLeft + kPlotRight) / 2;
  std::string body = svg_grid(across, up) + svg_text(centre, 18, "middle", title, R"( font-weight="bold")") +
                     svg_text(centre, kPlotBottom + 36, "middle", x.label) +
                     svg_text(-(kPlotTop + kPlotBottom) / 2, 16, "middle", y.label, R"x( transform="rotate(-90)")x");
  double height = kLegendTop - 12;
  for (size_t i = 0; i < series.size(); ++i) {
    const char* colour = kColours[i % kColours.size()];
    const char* dashes = i < kColours.size() ? "none" : "5 3";
    body += fmt::format("\n<g stroke-dasharray=\"{}\">{}</g>", dashes, svg_series(series[i], colour, across, up));
    if (series.size() == 1) break;
    const size_t row = i / 2;
    const double left = i % 2 == 0 ? kPlotLeft : centre, base = kLegendTop + kLegendRow * static_cast<double>(row);
    body += fmt::format(R"(<path d="M{} {}h16" stroke="{}" stroke-width="3" stroke-dasharray="{}"/>)", left, base - 4,
                        colour, dashes) +
            svg_text(left + 22, base, "start", series[i].name);
    height = base + 12;
  }
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" role="img"
 font-family="sans-serif" font-size="13" fill="#222"><rect width="{0}" height="{1}" fill="white"/>
{2}</svg>
)",
                     kPlotWidth, height, body);
}

}  // namespace dnamamba::io
