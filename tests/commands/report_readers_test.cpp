// The reports, in the programs that people read them with.
#include "tests/commands/tree_model.hpp"

namespace dnamamba::test {
namespace {

using ReportReaders = WithTreeModel;

TEST_F(ReportReaders, MultiQcReadsEverySample) {
  write("mix.fq", at_ + gc_ + gc_ + gap_);
  write("gc.fq", gc_);
  write("empty.fq", "");
  write("samples.csv", "sample,fastq_1\nmix,mix.fq\npure,gc.fq\nempty,empty.fq\n");
  succeed(classify("--samples samples.csv --outdir out"));
  write("multiqc_config.yaml", "no_version_check: true\n");
  // The columns are the commonest species, the five commonest, and unclassified.
  EXPECT_EQ(succeed("HOME=$PWD multiqc out >&2; grep -E '^(mix|pure)' multiqc_data/multiqc_general_stats.txt"),
            "mix\t50.0\t50.0\t25.0\npure\t100.0\t100.0\t0.0\n");
}

// A page around the report looks at it once the browser has laid it out.
constexpr const char* kProbe = R"(<iframe src="page.html" width="900" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const size = element => element.getBoundingClientRect();
  const filled = (bar, side) => [...bar.children].reduce((sum, part) => sum + size(part)[side], 0) / size(bar)[side];
  const rows = table => all(table + ' tbody tr').map(row =>
    [row.cells[0].firstChild.textContent.trim(), row.cells[1].textContent, Math.round(100 * filled(row.querySelector('div'), 'width'))]);
  document.body.textContent = 'seen=' + encodeURIComponent(JSON.stringify({
    title: page.title, composition: rows('#composition'), lengths: rows('#lengths'),
    tallest: Math.round(100 * Math.max(...all('#confidence div').map(column => filled(column, 'height')))),
    foreign: all('script, b, i, link, [src], [href]').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth})) + ';';
"></iframe>)";

TEST_F(ReportReaders, ABrowserDrawsThePage) {
  write("<i>\"s\".fq", at_ + gc_ + gc_ + gap_);
  succeed(classify("'<i>\"s\".fq' --html page.html"));
  write("probe.html", kProbe);
  const std::string seen = succeed(R"sh(
    HOME=$PWD chromium --headless --no-sandbox --disable-gpu --allow-file-access-from-files \
      --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PWD/probe.html" > dom
    printf %b "$(sed -n 's/.*seen=\([^;]*\);.*/\1/p' dom | sed 's/%/\\x/g')")sh");
  EXPECT_EQ(io::Json::parse(seen), io::Json::parse(R"({
    "title": "<i>\"s\".fq",
    "composition": [["unclassified", "1", 25], ["GC <b>&amp;", "2", 50], ["AT-rich", "1", 25]],
    "lengths": [["4\u20137", "1", 100], ["64\u2013127", "3", 100]],
    "tallest": 100, "foreign": 0, "overflows": false})"));
}

}  // namespace
}  // namespace dnamamba::test
