#include "pipelines/classify/html_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/html.hpp"
#include "pipelines/classify/html_parts.hpp"
#include "pipelines/classify/html_tree.hpp"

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
.chart { display: grid; grid-template-columns: auto auto 1fr; gap: .2em .5em; font-size: .85em }
.axis { display: flex; justify-content: space-between } .axis.up { flex-direction: column-reverse; text-align: right }
.title { text-align: center } .title.up { writing-mode: vertical-rl; rotate: 180deg } .across { grid-column: 3 }
#verdict { font-size: 1.35em; font-weight: 600 } #verdict::first-letter { text-transform: uppercase }
)";

constexpr const char* kLegend = R"(<p><span class="key leaf"></span>a class<span class="key ancestor"></span>a higher
taxon<span class="key unclassified"></span>unclassified</p>)";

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

std::string estimate_section(const Profile& estimate, const io::Taxonomy& taxonomy) {
  constexpr double kLeastShown = 0.00005, kOpenFrom = 0.05;
  const auto part = [](const char* kind, double share) {
    return fmt::format(R"(<span class="{}" style="width:{:.2f}%"></span>)", kind, 100 * share);
  };
  std::vector<TreeRow> rows;
  for (const Profile::Clade& clade : estimate.clades) {
    const auto [low, high] = clade.interval.value();
    rows.push_back({io::html_text(taxonomy[clade.taxon].name),
                    clade.depth,
                    clade.share,
                    {percent_html(clade.share), fmt::format("{:.2f}&ndash;{:.2f}%", 100 * low, 100 * high),
                     clade.unknown < kLeastShown ? "" : percent_html(clade.unknown)},
                    part("leaf", clade.share - clade.unknown) + part("ancestor", clade.unknown)});
  }
  if (const double share = estimate.unclassified; share >= kLeastShown)
    rows.push_back(
        {io::kUnclassified, 1, share, {percent_html(share), "", percent_html(share)}, part("unclassified", share)});
  return fmt::format(
      R"(<h2>What is in it</h2><p>Each taxon's estimated share of the bases, counting those of uncertain reads too.
The interval allows for chance, and not for the model's own errors.</p>
<p><span class="key leaf"></span>species that the model knows<span class="key ancestor"></span>others of the taxon</p>{})",
      html_tree("abundance", {"Share", "95% interval", "Unknown species"}, rows, kOpenFrom));
}

std::string composition_section(const Composition& composition) {
  const io::Taxonomy& taxonomy = composition.classifier().taxonomy;
  const int64_t total = composition.outcomes().total(), unclassified = composition.outcomes().unclassified;
  const std::vector<Composition::Clade> clades = composition.clades();
  const bool has_rates = !clades.empty() && clades[0].false_positive_rate;
  std::vector<std::string> columns{"In its clade", "Called here", "Share"};
  if (has_rates) columns.emplace_back("False-positive rate");
  std::vector<TreeRow> rows{
      {io::kUnclassified,
       1,
       0,
       {grouped_digits(unclassified), grouped_digits(unclassified), percent_html(composition.share(unclassified))},
       stack({.unclassified = unclassified}, total, "width")}};
  rows[0].cells.resize(columns.size());
  std::vector<int64_t> class_calls(taxonomy.size());
  for (const Composition::Clade& clade : clades)
    class_calls[clade.taxon] = taxonomy.is_class(clade.taxon) ? clade.calls : 0;
  class_calls = taxonomy.clade_sums(class_calls);
  for (const Composition::Clade& clade : clades) {
    const int64_t leaf = class_calls[clade.taxon];
    rows.push_back({io::html_text(taxonomy[clade.taxon].name) +
                        (clade.may_be_noise() ? R"( <span class="flag">&#9888; may be noise</span>)" : ""),
                    clade.depth,
                    clade.share,
                    {grouped_digits(clade.calls), grouped_digits(clade.direct_calls), percent_html(clade.share)},
                    stack({leaf, clade.calls - leaf}, total, "width")});
    if (clade.false_positive_rate)
      rows.back().cells.push_back(percent_html(*clade.false_positive_rate) + " (" + percent_html(clade.noise_ceiling) +
                                  ")");
  }
  std::string notes;
  for (const auto& [reason, count] : composition.reasons())
    notes += fmt::format("{} {} <code>{}</code>", notes.empty() ? "Unclassified:" : ",", grouped_digits(count), reason);
  if (!notes.empty()) notes = "<p>" + notes + ".</p>";
  if (!clades.empty() && !taxonomy.is_open()) {
    notes +=
        has_rates
            ? "<p>The false-positive rate is the share that a taxon would get from a sample of the class most often "
              "mistaken for it, at these lengths. In brackets it is two standard errors higher, and a share within "
              "that may be noise. Organisms that the model "
              "does not know can give more.</p>"
            : "<p>The model has no false-positive rates, so nothing is flagged. Small shares may be noise.</p>";
  }
  // Below an abundance estimate the tree starts closed: no share reaches 2.
  return fmt::format("<h2>Calls</h2>{}{}{}", kLegend,
                     html_tree("composition", columns, rows, taxonomy.is_open() ? 2 : 0), notes);
}

std::string confidence_section(const Composition& composition) {
  const auto& bins = composition.by_confidence();
  int64_t tallest = 0;
  for (const Outcomes& bin : bins) tallest = std::max(tallest, bin.total());
  std::string columns;
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    const auto edge = [&](size_t index) { return static_cast<double>(index) / Composition::kConfidenceBins; };
    columns += fmt::format(R"(<div title="{:.2f} to {:.2f}: {}">{}</div>)", edge(bin), edge(bin + 1),
                           grouped_digits(bins[bin].total()), stack(bins[bin], tallest, "height"));
  }
  return fmt::format(
      R"(<h2>Confidence</h2><div class="chart"><div class="title up">Number of {0}s</div>
<div class="axis up"><span>0</span><span>{1}</span></div><div class="columns" id="confidence">{2}</div>
<div class="axis across"><span>0</span><span>0.25</span><span>0.5</span><span>0.75</span><span>1</span></div>
<div class="title across">Probability of the {0}'s likeliest class</div></div>)",
      composition.unit(), grouped_digits(tallest), columns);
}

std::string length_section(const Composition& composition) {
  std::string rows;
  for (const auto& [shortest, outcomes] : composition.by_length()) {
    const int64_t total = outcomes.total();
    rows += fmt::format("<tr><th>{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}</tr>\n",
                        shortest < 2 ? grouped_digits(shortest)
                                     : grouped_digits(shortest) + "&ndash;" + grouped_digits(2 * shortest - 1),
                        grouped_digits(total), percent_html(share_of(outcomes.leaf, total)),
                        percent_html(share_of(outcomes.ancestor, total)),
                        percent_html(share_of(outcomes.unclassified, total)), bar_cell(outcomes, total));
  }
  return fmt::format(R"(<h2>Calls by length</h2><div class="wide"><table id="lengths"><thead><tr><th>Bases</th>
<th>Number</th><th>A class</th><th>A higher taxon</th><th>Unclassified</th><td></td></tr></thead>
{}</table></div>)",
                     rows);
}

}  // namespace

std::string html_report(const Composition& composition, const SampleSummary& summary, const RunFacts& facts) {
  const Classifier& classifier = composition.classifier();
  const int64_t total = composition.outcomes().total();
  std::string body = summary.verdict.empty() ? "" : R"(<p id="verdict">)" + io::html_text(summary.verdict) + "</p>";
  body += fmt::format("<p>{} {}{}, classified at a confidence of {} by {}{}. {}Not for clinical use.</p>",
                      grouped_digits(total), composition.unit(), total == 1 ? "" : "s", classifier.threshold,
                      io::html_text(facts.producer.model),
                      classifier.index || !classifier.calibration.lengths.empty() ? "" : ", which is not calibrated",
                      classifier.windows || !classifier.takes_reads ? "" : "A pair counts once. ");
  if (const int64_t count = composition.with_foreign_spans(); count > 0)
    body += fmt::format(R"(<p class="flag">&#9888; Records with a stretch of another organism: {}</p>)",
                        grouped_digits(count));
  if (total > 0 && classifier.index) body += estimate_section(summary.profile, classifier.taxonomy);
  if (total > 0)
    body += composition_section(composition) + confidence_section(composition) + length_section(composition);
  return io::html_page(summary.name, std::string(kTreeStyle) + kStyle, body + closing_sections(classifier, facts));
}

}  // namespace dnamamba::pipelines
