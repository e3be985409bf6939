#include "pipelines/explain/logo_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/html.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kLineBases = 100, kMostPageBases = 30000;
// In the picture's units.
constexpr double kBaseWidth = 8, kLogoHeight = 64, kAxisWidth = 56, kMargin = 8, kRulerHeight = 22;

constexpr const char* kLogoStyle = R"(
svg { display: block; width: 100%; font-size: 10px; fill: currentColor } svg line { stroke: #888 }
h2 { font-size: 1.1em; overflow-wrap: anywhere } h2 + p { margin: 0 0 .5em }
.A { fill: #009e73 } .C { fill: #0072b2 } .G { fill: #e6a000 } .T { fill: #d55e00 })";

// Each stands on the origin, ten units wide and high.
constexpr std::array<const char*, io::kBaseCount> kGlyphs{
    "M0 0L4 10H6L10 0H8L7 2.7H3L2 0ZM3.6 4.4H6.4L5 8.2Z", "M9.6 8A5.2 5 0 1 1 9.6 2L8 3.2A3.2 3.2 0 1 0 8 6.8Z",
    "M9.6 8A5.2 5 0 1 1 9.8 2.2V5.2H5.4V3.6H8V3A3.2 3.2 0 1 0 8 6.8Z", "M0 10H10V8.3H6V0H4V8.3H0Z"};

std::vector<double> own_contributions(const ExplainedRecord& record) {
  std::vector<double> heights(record.letters.size());
  for (size_t i = 0; i < heights.size(); ++i) {
    if (const size_t base = io::kBaseLetters.find(record.letters[i]); base != std::string_view::npos)
      heights[i] = record.explanation.contributions[i * io::kBaseCount + base];
  }
  return heights;
}

std::string logos_of(const ExplainedRecord& record) {
  const std::vector<double> heights = own_contributions(record);
  const double top = std::max(std::ranges::max(heights), 0.0), bottom = std::min(std::ranges::min(heights), 0.0);
  const double scale = top > bottom ? kLogoHeight / (top - bottom) : 0, zero = kMargin + top * scale;
  std::string html;
  for (int64_t first = 0; first < std::ssize(heights); first += kLineBases) {
    const int64_t end = std::min(std::ssize(heights), first + kLineBases);
    const auto left_of = [&](int64_t position) {
      return kAxisWidth + kBaseWidth * static_cast<double>(position - first);
    };
    html += fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Bases {} to {}">)",
                        left_of(first + kLineBases) + kMargin, kMargin + kLogoHeight + kRulerHeight, first, end);
    html +=
        fmt::format(R"(<line x1="{0}" x2="{0}" y1="{1}" y2="{2}"/><line x1="{0}" x2="{3}" y1="{4:.1f}" y2="{4:.1f}"/>)",
                    kAxisWidth, kMargin, kMargin + kLogoHeight, left_of(end), zero);
    for (const auto& [value, y] : {std::pair{top, kMargin}, {bottom, kMargin + kLogoHeight}})
      html += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{:.2g}</text>)", kAxisWidth - 4, y + 3, value);
    for (int64_t at = first; at < end; ++at) {
      if (at % 10 == 0)
        html += fmt::format(R"(<text x="{}" y="{}">{}</text>)", left_of(at), kMargin + kLogoHeight + 13, at);
      if (std::abs(heights[at]) * scale < 0.3) continue;
      html +=
          fmt::format(R"x(<path class="{}" fill-rule="evenodd" transform="matrix(.76 0 0 {:.2f} {} {:.1f})" d="{}"/>)x",
                      record.letters[at], -heights[at] * scale / 10, left_of(at), zero,
                      kGlyphs[io::kBaseLetters.find(record.letters[at])]);
    }
    html += "</svg>\n";
  }
  return html;
}

}  // namespace

std::string logo_page(std::span<const ExplainedRecord> records, std::string_view measure,
                      const io::Producer& producer) {
  std::string body = fmt::format(
      "<p>A letter's height is the class's {} with that base, less the mean with each of the four. A base that counts "
      "against the class hangs upside down. Positions count from 0, and each sequence has its own scale.</p>\n",
      measure);
  int64_t bases = 0;
  size_t shown = 0;
  for (; shown < records.size() && bases < kMostPageBases; ++shown) {
    const ExplainedRecord& record = records[shown];
    bases += std::max(kLineBases, std::ssize(record.letters));
    body += "<h2>" + io::html_text(record.id) + "</h2>";
    body += record.explanation.contributions.empty()
                ? "<p>It has no A, C, G or T.</p>"
                : fmt::format("<p>{}: {} {:.3g}</p>\n{}", io::html_text(record.explanation.class_name), measure,
                              record.explanation.answer, logos_of(record));
  }
  if (shown < records.size())
    body += fmt::format("<p>These are the first {} of {} sequences. The arrays hold all.</p>", shown, records.size());
  return io::html_page("What each base contributes", kLogoStyle,
                       body + "<footer>" + io::html_text(producer.describe()) + "</footer>");
}

}  // namespace dnamamba::pipelines
