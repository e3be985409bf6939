#pragma once

#include <string>

#include "io/base/json.hpp"
#include "tests/support/files.hpp"
#include "tests/support/table.hpp"

namespace dnamamba::test {

// Runs the real program on the machine's best device, with two genomes that differ in GC content.
class Workspace : public InFolder {
 protected:
  void SetUp() override {
    write("at.fa", ">at1\n" + random_dna(20000, 1, 0.2) + "\n>at2\nNNNN" + random_dna(3000, 2, 0.2) + '\n');
    write("gc.fa", ">gc1\n" + random_dna(20000, 3, 0.8) + '\n');
  }

  // A model that trains in a moment.
  static constexpr const char* kTiny = " --layers 1 --width 16 --length 64 --batch-tokens 1024 ";

  [[nodiscard]] static std::string pretrain(const std::string& more) {
    return "dnamamba pretrain at.fa" + (kTiny + more);
  }

  [[nodiscard]] std::vector<io::Json> metrics(const std::string& folder) const {
    std::vector<io::Json> lines;
    const std::string text = read(folder + "/metrics.jsonl");
    for (const std::string_view line : io::split_fields(text, "\n")) lines.push_back(io::Json::parse(line));
    return lines;
  }

  [[nodiscard]] bool has_gpu() const {
    return io::Json::parse(succeed("dnamamba info --json"))["devices"].contains("cuda:0");
  }

  // What the program prints. It runs in Debian's Python, which has NumPy and pyBigWig.
  [[nodiscard]] std::string python(const std::string& program) const {
    write("check.py", program);
    return succeed("/usr/bin/python3 check.py");
  }

  // The value of a JavaScript expression, once a browser has laid the page out. The page must hold no markup of the
  // user's, load nothing and fit its window.
  [[nodiscard]] io::Json seen_in_browser(const std::string& page, const std::string& expression) const {
    write("probe.html", "<iframe src='" + page + R"(' width="900" onload="
      const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
      const size = element => element.getBoundingClientRect();
      const filled = (bar, side) =>
        Math.round(100 * [...bar.children].reduce((sum, part) => sum + size(part)[side], 0) / size(bar)[side]);
      document.body.textContent = 'seen=' + encodeURIComponent(JSON.stringify({
        foreign: all('script, b, i, link, [src], [href]').length,
        overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
        value: )" + expression +
                            "})) + ';';\"></iframe>");
    const io::Json seen = io::Json::parse(succeed(R"sh(
      HOME=$PWD chromium --headless --no-sandbox --disable-gpu --allow-file-access-from-files \
        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PWD/probe.html" > dom
      printf %b "$(sed -n 's/.*seen=\([^;]*\);.*/\1/p' dom | sed 's/%/\\x/g')")sh"));
    EXPECT_EQ(seen.at("foreign"), 0);
    EXPECT_EQ(seen.at("overflows"), false);
    return seen.at("value");
  }
};

}  // namespace dnamamba::test
