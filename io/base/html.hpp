#pragma once

#include <string>
#include <string_view>

namespace dnamamba::io {

// Safe between tags and in a quoted attribute.
std::string html_text(std::string_view text);

// A page that may run no script and load nothing. `title` is text, `style` CSS and `body` HTML.
std::string html_page(std::string_view title, std::string_view style, std::string_view body);

}  // namespace dnamamba::io
