#include "pipelines/classify/html_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/base/html.hpp"

namespace dnamamba::pipelines {
namespace {

std::string folded_names(std::string_view title, std::span<const size_t> taxa, const io::Taxonomy& taxonomy) {
  if (taxa.empty()) return {};
  std::vector<std::string> names;
  for (const size_t taxon : taxa) names.push_back(io::html_text(taxonomy[taxon].name));
  std::ranges::sort(names);
  return fmt::format("<details{}><summary>{}: {}</summary><p>{}</p></details>\n", names.size() <= 8 ? " open" : "",
                     title, names.size(), fmt::join(names, ", "));
}

std::string knowledge_section(const Classifier& classifier, const RunFacts& facts) {
  const io::Taxonomy& taxonomy = classifier.taxonomy;
  std::string html = "<h2>What the model knows</h2>";
  if (!facts.model_description.empty()) html += "<p>" + io::html_text(facts.model_description) + "</p>";
  std::vector<size_t> classes(taxonomy.class_count());
  for (size_t label = 0; label < classes.size(); ++label) classes[label] = io::Taxonomy::of_class(label);
  if (!classifier.index) return html + folded_names("Classes", classes, taxonomy);
  const models::IndexCard& index = *classifier.index;
  std::erase_if(classes, [&](size_t taxon) { return std::ranges::count(index.sampled, taxon) > 0; });
  return html + folded_names("Species with a whole genome", classes, taxonomy) +
         folded_names("Species with only a sample of one", index.sampled, taxonomy) +
         folded_names("Groups that it tells by composition", index.modelled, taxonomy);
}

}  // namespace

std::string grouped_digits(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string percent_html(double share) {
  return share > 0 && share < 0.00005 ? "&lt;0.01%" : fmt::format("{:.2f}%", 100 * share);
}

std::string closing_sections(const Classifier& classifier, const RunFacts& facts) {
  std::string settings;
  for (const auto& [name, value] : facts.settings)
    settings += fmt::format("<li>{}: {}</li>", name, io::html_text(value));
  return fmt::format(R"({}<h2>How it was run</h2><ul id="settings">{}</ul><footer>{}</footer>)",
                     knowledge_section(classifier, facts), settings, io::html_text(facts.producer.describe()));
}

}  // namespace dnamamba::pipelines
