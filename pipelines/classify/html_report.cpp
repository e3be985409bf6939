#include "pipelines/classify/html_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/html.hpp"

namespace dnamamba::pipelines {
namespace {

using Outcomes = Composition::Outcomes;

constexpr const char* kStyle = R"(
.leaf { background: #1f6fb2 } .ancestor { background: #8fc1e8 } .unclassified { background: #a6a6a6 }
.key { display: inline-block; width: .8em; height: .8em; margin: 0 .3em 0 1em } .key:first-child { margin-left: 0 }
td.bar { width: 30%; min-width: 6em } td.bar div { display: flex; height: 1em }
.flag { color: light-dark(#a34700, #ffb066); font-size: .85em; white-space: nowrap }
.columns { display: flex; gap: 2px; height: 11em; border-bottom: 1px solid gray }
.columns div { flex: 1; display: flex; flex-direction: column-reverse }
.axis { display: flex; justify-content: space-between; font-size: .85em }
)";

constexpr const char* kLegend = R"(<p><span class="key leaf"></span>a class<span class="key ancestor"></span>a higher
taxon<span class="key unclassified"></span>unclassified</p>)";

std::string grouped(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string percent(double share) {
  return share > 0 && share < 0.00005 ? "&lt;0.01%" : fmt::format("{:.2f}%", 100 * share);
}

std::string stack(const Outcomes& outcomes, int64_t whole, const char* dimension) {
  std::string html;
  for (const auto& [kind, count] :
       {std::pair{"leaf", outcomes.leaf}, {"ancestor", outcomes.ancestor}, {"unclassified", outcomes.unclassified}}) {
    if (count > 0)
      html +=
          fmt::format(R"(<span class="{}" style="{}:{:.2f}%"></span>)", kind, dimension, 100 * share_of(count, whole));
  }
  return html;
}

std::string bar_cell(const Outcomes& outcomes, int64_t whole) {
  return R"(<td class="bar"><div>)" + stack(outcomes, whole, "width") + "</div></td>";
}

std::string composition_section(const Composition& composition) {
  const io::Taxonomy& taxonomy = composition.classifier().taxonomy;
  const int64_t total = composition.outcomes().total(), unclassified = composition.outcomes().unclassified;
  std::string rows = fmt::format("<tr><th>unclassified</th><td>{0}</td><td>{0}</td><td>{1}</td><td></td>{2}</tr>\n",
                                 grouped(unclassified), percent(composition.share(unclassified)),
                                 bar_cell({.unclassified = unclassified}, total));
  const std::vector<Composition::Clade> clades = composition.clades();
  std::vector<int64_t> class_calls(taxonomy.size());
  for (const Composition::Clade& clade : clades)
    class_calls[clade.taxon] = taxonomy.is_class(clade.taxon) ? clade.calls : 0;
  class_calls = taxonomy.clade_sums(class_calls);
  for (const Composition::Clade& clade : clades) {
    const int64_t leaf = class_calls[clade.taxon];
    rows +=
        fmt::format(R"(<tr><th style="padding-left:{}em">{}{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}</tr>)"
                    "\n",
                    clade.depth - 1, io::html_text(taxonomy[clade.taxon].name),
                    clade.may_be_noise() ? R"( <span class="flag">&#9888; may be noise</span>)" : "",
                    grouped(clade.calls), grouped(clade.direct_calls), percent(clade.share),
                    clade.false_positive_rate
                        ? percent(*clade.false_positive_rate) + " (up to " + percent(clade.noise_ceiling) + ")"
                        : "",
                    bar_cell({leaf, clade.calls - leaf}, total));
  }
  std::string notes;
  for (const auto& [reason, count] : composition.reasons())
    notes += fmt::format("{} {} <code>{}</code>", notes.empty() ? "Unclassified:" : ",", grouped(count), reason);
  if (!notes.empty()) notes = "<p>" + notes + ".</p>";
  if (!clades.empty()) {
    notes +=
        clades[0].false_positive_rate
            ? "<p>The false-positive rate is the share that a taxon would get from a sample of the class most often "
              "mistaken for it, at these lengths. In brackets it is two standard errors higher, and a share within "
              "that may be noise. Organisms that the model "
              "does not know can give more.</p>"
            : "<p>The model has no false-positive rates, so nothing is flagged. Small shares may be noise.</p>";
  }
  return fmt::format(R"(<h2>Composition</h2>{}<div class="wide"><table id="composition"><thead><tr><th>Taxon</th>
<th>In its clade</th><th>Called here</th><th>Share</th><th>False-positive rate</th><td></td></tr></thead>
{}</table></div>{})",
                     kLegend, rows, notes);
}

std::string confidence_section(const Composition& composition) {
  const auto& bins = composition.by_confidence();
  int64_t tallest = 0;
  for (const Outcomes& bin : bins) tallest = std::max(tallest, bin.total());
  std::string columns;
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    const auto edge = [&](size_t index) { return static_cast<double>(index) / Composition::kConfidenceBins; };
    columns += fmt::format(R"(<div title="{:.2f} to {:.2f}: {}">{}</div>)", edge(bin), edge(bin + 1),
                           grouped(bins[bin].total()), stack(bins[bin], tallest, "height"));
  }
  return fmt::format(
      R"(<h2>Confidence</h2><p>The probability of each {}'s likeliest class. The tallest column holds {}.</p>
<div class="columns" id="confidence">{}</div>
<div class="axis"><span>0.00</span><span>0.25</span><span>0.50</span><span>0.75</span><span>1.00</span></div>)",
      composition.unit(), grouped(tallest), columns);
}

std::string length_section(const Composition& composition) {
  std::string rows;
  for (const auto& [shortest, outcomes] : composition.by_length()) {
    const int64_t total = outcomes.total();
    rows += fmt::format("<tr><th>{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}</tr>\n",
                        shortest < 2 ? grouped(shortest) : grouped(shortest) + "&ndash;" + grouped(2 * shortest - 1),
                        grouped(total), percent(share_of(outcomes.leaf, total)),
                        percent(share_of(outcomes.ancestor, total)), percent(share_of(outcomes.unclassified, total)),
                        bar_cell(outcomes, total));
  }
  return fmt::format(R"(<h2>Calls by length</h2><div class="wide"><table id="lengths"><thead><tr><th>Bases</th>
<th>Number</th><th>A class</th><th>A higher taxon</th><th>Unclassified</th><td></td></tr></thead>
{}</table></div>)",
                     rows);
}

}  // namespace

std::string html_report(const Composition& composition, const std::string& sample, const io::Producer& producer) {
  const Classifier& classifier = composition.classifier();
  const int64_t total = composition.outcomes().total();
  std::string body = fmt::format(
      "<p>{} {}{}, classified at a confidence of {} by {}, which is {}calibrated. {}Not for clinical use.</p>",
      grouped(total), composition.unit(), total == 1 ? "" : "s", classifier.threshold, io::html_text(producer.model),
      classifier.calibration.lengths.empty() ? "not " : "",
      classifier.windows || !classifier.takes_reads ? "" : "A pair counts once. ");
  if (total > 0)
    body += composition_section(composition) + confidence_section(composition) + length_section(composition);
  return io::html_page(sample, kStyle, body + "<footer>" + io::html_text(producer.describe()) + "</footer>");
}

}  // namespace dnamamba::pipelines
