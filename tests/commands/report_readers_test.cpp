// The reports, in the programs that people read them with.
#include "tests/commands/tree_model.hpp"

namespace dnamamba::test {
namespace {

using ReportReaders = WithTreeModel;

TEST_F(ReportReaders, MultiQcReadsEverySample) {
  write("mix.fq", gc_ + at_ + gc_ + gap_);
  write("gc.fq", gc_);
  write("empty.fq", "");
  write("samples.csv", "sample,fastq_1\nmix,mix.fq\npure,gc.fq\nempty,empty.fq\n");
  succeed(classify("--samples samples.csv --outdir out"));
  write("multiqc_config.yaml", "no_version_check: true\n");
  // The columns are the commonest species, the five commonest, and unclassified.
  EXPECT_EQ(succeed("HOME=$PWD multiqc out >&2; grep -E '^(mix|pure)' multiqc_data/multiqc_general_stats.txt"),
            "mix\t50.0\t50.0\t25.0\npure\t100.0\t100.0\t0.0\n");
}

TEST_F(ReportReaders, ABrowserDrawsThePage) {
  write("<i>\"s\".fq", gc_ + at_ + gc_ + gap_);
  succeed(classify("'<i>\"s\".fq' --html page.html"));
  const io::Json seen = seen_in_browser("page.html", R"({
    title: page.title,
    composition: all('#composition .row:not(.head)').map(row =>
      [row.children[0].firstChild.textContent.trim(), row.children[1].textContent, filled(row.lastChild, 'width')]),
    lengths: all('#lengths tbody tr').map(row =>
      [row.cells[0].textContent, row.cells[1].textContent, filled(row.querySelector('div'), 'width')]),
    tallest: Math.max(...all('#confidence div').map(column => filled(column, 'height')))})");
  EXPECT_EQ(seen, io::Json::parse(R"({
    "title": "<i>\"s\".fq",
    "composition": [["unclassified", "1", 25], ["GC <b>&amp;", "2", 50], ["AT-rich", "1", 25]],
    "lengths": [["4\u20137", "1", 100], ["64\u2013127", "3", 100]],
    "tallest": 100})"));
}

}  // namespace
}  // namespace dnamamba::test
