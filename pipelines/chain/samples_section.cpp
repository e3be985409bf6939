#include "pipelines/chain/samples_section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/base/html.hpp"
#include "io/base/plot.hpp"
#include "io/formats/kraken_report.hpp"
#include "io/sequence/taxonomy.hpp"
#include "pipelines/classify/composition.hpp"

namespace dnamamba::pipelines {
namespace {

using ReportRow = io::KrakenReport::Row;
using Legend = std::vector<std::pair<std::string, const char*>>;

constexpr const char* kOtherTaxa = "other taxa";

// The taxa with the largest shares over all samples get a colour each.
Legend choose_legend(const std::vector<io::KrakenReport>& reports) {
  std::map<std::string, double> shares;
  for (const io::KrakenReport& report : reports) {
    for (const ReportRow& row : report.rows()) {
      if (row.depth > 0 && row.direct_calls > 0) shares[row.name] += share_of(row.direct_calls, report.total());
    }
  }
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [name, share] : shares) ranked.emplace(share, name);
  Legend legend;
  for (const auto& [share, name] : ranked) {
    if (legend.size() < io::kColours.size()) legend.emplace_back(name, io::kColours[legend.size()]);
  }
  if (ranked.size() > legend.size()) legend.emplace_back(kOtherTaxa, "#555");
  legend.emplace_back(io::kUnclassified, "#b5b5b5");
  return legend;
}

std::string stacked_bar(const io::KrakenReport& report, const Legend& legend) {
  std::map<std::string, int64_t> calls;
  for (const ReportRow& row : report.rows()) {
    const auto is_it = [&](const auto& key) { return key.first == row.name; };
    calls[std::any_of(legend.begin(), legend.end(), is_it) ? row.name : kOtherTaxa] += row.direct_calls;
  }
  std::string html;
  for (const auto& [name, colour] : legend) {
    if (calls[name] == 0) continue;
    html += fmt::format(R"(<span title="{0}: {1:.2f}%" style="width:{1:.2f}%;background:{2}"></span>)",
                        io::html_text(name), 100 * share_of(calls[name], report.total()), colour);
  }
  return html;
}

std::string clade_table(const std::string& sample, const io::KrakenReport& report) {
  std::string rows;
  for (const ReportRow& row : report.rows()) {
    if (row.depth == 0 && row.taxid != 0) continue;
    rows += fmt::format(R"(<tr><th style="padding-left:{}em">{}</th><td>{}</td><td>{}</td><td>{:.2f}%</td></tr>)",
                        std::max<size_t>(1, row.depth) - 1, io::html_text(row.name), row.calls, row.direct_calls,
                        100 * share_of(row.calls, report.total()));
  }
  return fmt::format(
      "<details><summary>{}</summary><table><thead><tr><th>Taxon</th><th>In its clade</th><th>Called here</th>"
      "<th>Share</th></tr></thead>{}</table></details>\n",
      io::html_text(sample), rows);
}

}  // namespace

std::string samples_section(const std::vector<ReadSample>& samples, double confidence) {
  std::vector<io::KrakenReport> reports;
  for (const ReadSample& sample : samples) {
    io::LineReader lines{io::InputFile(sample.report)};
    reports.emplace_back().add(io::KrakenReport::read_rows(lines));
  }
  const Legend legend = choose_legend(reports);
  std::string keys, rows, tables;
  for (const auto& [name, colour] : legend)
    keys +=
        fmt::format(R"(<span><span class="key" style="background:{}"></span>{}</span> )", colour, io::html_text(name));
  for (size_t i = 0; i < samples.size(); ++i) {
    rows += fmt::format(R"(<tr><th>{}</th><td>{}</td><td class="bar"><div>{}</div></td></tr>)"
                        "\n",
                        io::html_text(samples[i].name), reports[i].total(), stacked_bar(reports[i], legend));
    tables += clade_table(samples[i].name, reports[i]);
  }
  return fmt::format(R"(<h2>Samples</h2><p>Calls at a confidence of {}. Small shares may be noise, which each sample's
own page flags. Not for clinical use.</p><p class="legend">{}</p><div class="wide"><table id="samples"><thead><tr>
<th>Sample</th><th>Number</th><td></td></tr></thead>
{}</table></div>{})",
                     confidence, keys, rows, tables);
}

}  // namespace dnamamba::pipelines
