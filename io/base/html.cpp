#include "io/base/html.hpp"

#include <fmt/core.h>

namespace dnamamba::io {
namespace {

constexpr const char* kStyle = R"(:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 58em; margin: 2em auto; padding: 0 1em }
h1, p { overflow-wrap: anywhere } h2 { margin: 1.8em 0 .4em } footer { margin-top: 3em; color: gray }
.wide { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25em .6em; text-align: right; border-bottom: 1px solid #8884 }
th:first-child { text-align: left; padding-left: 0 } tbody th { font-weight: normal })";

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string html_page(std::string_view title, std::string_view style, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}{2}</style></head>
<body><h1>{0}</h1>
{3}
</body></html>
)",
                     html_text(title), kStyle, style, body);
}

}  // namespace dnamamba::io
