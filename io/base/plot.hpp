// Line charts as SVG, for a file of their own or inside a page.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace dnamamba::io {

// Told apart with any common colour blindness.
inline constexpr std::array<const char*, 8> kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e6a000", "#56b4e9", "#7a4fc9", "#8c613c"};

struct Plot {
  enum class Scale : uint8_t { linear, log2, log10 };
  struct Axis {
    std::string label;
    Scale scale = Scale::linear;
  };
  struct Series {
    std::string name;
    std::vector<std::array<double, 2>> points;  // those that an axis cannot show are left out
  };

  std::string title;
  Axis x, y;
  std::vector<Series> series;

  // Adds the series if it is new.
  void add(const std::string& name, double at_x, double at_y);
  [[nodiscard]] std::string svg() const;
};

}  // namespace dnamamba::io
