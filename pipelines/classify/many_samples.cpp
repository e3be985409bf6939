#include "pipelines/classify/many_samples.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/html.hpp"
#include "io/base/plot.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "pipelines/classify/html_parts.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr const char* kSamplesStyle = R"(
.key { display: inline-block; width: .8em; height: .8em; margin-right: .3em } .legend > span { margin-right: 1em; white-space: nowrap }
td.words { text-align: left } td.bar, th.bar { width: 35%; min-width: 10em } .bar div { display: flex; height: 1.2em }
th.bar div { justify-content: space-between; font-weight: normal; font-size: .85em } th.bar { text-align: center }
)";

// [taxon][sample], with the unclassified at the root.
std::vector<std::vector<double>> shares_of(std::span<const SampleSummary> samples, const io::Taxonomy& taxonomy) {
  std::vector shares(taxonomy.size(), std::vector<double>(samples.size()));
  for (size_t i = 0; i < samples.size(); ++i) {
    shares[io::Taxonomy::kRoot][i] = samples[i].profile.unclassified;
    for (const Profile::Clade& clade : samples[i].profile.clades) shares[clade.taxon][i] = clade.share;
  }
  return shares;
}

std::vector<double> largest_of(const std::vector<std::vector<double>>& shares) {
  std::vector<double> largest(shares.size());
  std::ranges::transform(shares, largest.begin(), [](const auto& row) { return std::ranges::max(row); });
  return largest;
}

// Those that reach the largest shares, one for each colour.
std::vector<size_t> classes_to_colour(const std::vector<double>& largest, const io::Taxonomy& taxonomy) {
  std::vector<size_t> classes;
  for (size_t label = 0; label < taxonomy.class_count(); ++label) {
    if (largest[io::Taxonomy::of_class(label)] >= 0.01) classes.push_back(io::Taxonomy::of_class(label));
  }
  std::ranges::sort(classes, std::greater(), [&](size_t taxon) { return std::pair(largest[taxon], taxon); });
  classes.resize(std::min(classes.size(), io::kColours.size()));
  return classes;
}

}  // namespace

std::string taxon_by_sample_table(std::span<const SampleSummary> samples, const io::Taxonomy& taxonomy) {
  const std::vector<std::vector<double>> shares = shares_of(samples, taxonomy);
  std::string text = "name\ttaxid\trank";
  for (const SampleSummary& sample : samples) text += '\t' + io::tsv_field(sample.name);
  std::vector<io::Taxonomy::Listed> listed = taxonomy.depth_first(largest_of(shares), 0);
  listed.emplace(listed.begin());
  for (const auto& [taxon, depth] : listed) {
    text += '\n' + taxon_fields(taxonomy, taxon);
    for (const double share : shares[taxon]) text += fmt::format("\t{:.6f}", share);
  }
  return text + '\n';
}

std::string many_samples_page(std::span<const SampleSummary> samples, const Classifier& classifier,
                              const RunFacts& facts) {
  const io::Taxonomy& taxonomy = classifier.taxonomy;
  const std::vector<std::vector<double>> shares = shares_of(samples, taxonomy);
  const std::vector<size_t> coloured = classes_to_colour(largest_of(shares), taxonomy);
  std::vector<std::pair<std::string, const char*>> keys;
  keys.reserve(coloured.size() + 2);
  for (const size_t taxon : coloured) keys.emplace_back(io::html_text(taxonomy[taxon].name), io::kColours[keys.size()]);
  keys.emplace_back("other classes", "#666");
  keys.emplace_back(classifier.index ? "unknown to the model" : "no class", "#c4c4c4");
  std::string legend, rows;
  for (const auto& [name, colour] : keys)
    legend += fmt::format(R"(<span><span class="key" style="background:{}"></span>{}</span> )", colour, name);
  for (size_t i = 0; i < samples.size(); ++i) {
    std::vector<double> parts(keys.size());
    parts.back() = samples[i].profile.unclassified;
    for (const Profile::Clade& clade : samples[i].profile.clades) {
      if (clade.depth == 1) parts.back() += clade.unknown;
      if (taxonomy.is_class(clade.taxon))
        parts[std::ranges::find(coloured, clade.taxon) - coloured.begin()] += clade.share;
    }
    std::string bar;
    for (size_t part = 0; part < parts.size(); ++part) {
      bar += fmt::format(R"(<span title="{}: {}" style="background:{};width:{:.2f}%"></span>)", keys[part].first,
                         percent_html(parts[part]), keys[part].second, 100 * parts[part]);
    }
    rows += fmt::format(
        "<tr><th>{}</th><td>{}</td><td class=\"words\">{}</td><td class=\"bar\"><div>{}</div></td></tr>\n",
        io::html_text(samples[i].name), grouped_digits(samples[i].rows), io::html_text(samples[i].verdict), bar);
  }
  const std::string body = fmt::format(
      R"(<p>Classified by {}. Each sample also has a page of its own. Not for clinical use.</p><p class="legend">{}</p>
<div class="wide"><table id="samples"><thead><tr><th>Sample</th><th>{}</th><td></td><th class="bar">{}
<div><span>0%</span><span>50%</span><span>100%</span></div></th></tr></thead>
{}</table></div>)",
      io::html_text(facts.producer.model), legend, classifier.windows ? "Windows" : "Reads",
      classifier.index ? "Estimated share of the bases" : "Share of the calls", rows);
  return io::html_page(io::count_of(std::ssize(samples), "sample"), kSamplesStyle,
                       body + closing_sections(classifier, facts));
}

}  // namespace dnamamba::pipelines
