#include "pipelines/chain/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/base/html.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "pipelines/api/classifier.hpp"
#include "pipelines/chain/plan.hpp"
#include "pipelines/chain/samples_section.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/training/objective.hpp"
#include "pipelines/training/run_folder.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReportStyle = R"(
#metrics, #confusion { width: auto } #confusion td { min-width: 4em }
)";

std::string training_section(const char* heading, const TrainingOptions& options) {
  const models::Card card = card_of(options.output);
  const io::Json& provenance = card.provenance;
  const io::Json &settings = provenance.at("settings"), &trained = provenance.at("trained");
  const io::Json::json_pointer parent("/parent/name");
  Curves curves(LossUnit{card});
  read_metrics(options.output, [&](const io::Json& line) { curves.add(line); });
  return fmt::format("<h2>{}</h2><p>{}, {} &times; {}, from {}: {} of {} in {}.{}</p>{}\n", heading,
                     io::html_text(settings.at("mixer").get<std::string>()), settings.at("layers").get<int64_t>(),
                     settings.at("width").get<int64_t>(), io::html_text(provenance.value(parent, "fresh weights")),
                     io::format_bases(trained.at("bases")), io::count_of(std::ssize(provenance.at("data")), "file"),
                     io::count_of(trained.at("steps"), "step"),
                     beats_chance(card) ? "" : " <strong>It is no better than chance on held-out data.</strong>",
                     curves.learning_plots());
}

std::string metrics_table(const std::string& path) {
  std::string rows;
  for (const std::vector<std::string>& cells : io::read_own_table(path)) {
    if (cells.at(1) != "NA") continue;
    rows += fmt::format("<tr><th>{}</th><td>{}</td><td>{}</td></tr>\n", io::html_text(cells[0]),
                        io::html_text(cells.at(2)), io::html_text(cells.at(3)));
  }
  return R"(<table id="metrics"><thead><tr><th>Metric</th><th>Value</th><th>Of</th></tr></thead>)" + rows + "</table>";
}

// Each cell is shaded by its share of the row.
std::string confusion_table(const fs::path& path) {
  constexpr size_t kMostClassesShown = 64;
  if (!fs::exists(path)) return {};
  const std::vector<std::vector<std::string>> table = io::read_own_table(path);
  if (table.size() > kMostClassesShown + 1)
    return "<p>The confusion matrix is too large to show; see confusion.tsv.</p>";
  std::string html = R"(<h3>Confusion matrix</h3><p>Rows are true classes, and columns the likeliest class.</p>)"
                     R"(<div class="wide"><table id="confusion"><thead><tr><th></th>)";
  for (size_t i = 1; i < table.at(0).size(); ++i) html += "<th>" + io::html_text(table[0][i]) + "</th>";
  html += "</tr></thead>\n";
  for (size_t row = 1; row < table.size(); ++row) {
    std::vector<int64_t> counts;
    for (size_t i = 1; i + 1 < table[row].size(); ++i) counts.push_back(io::parse_count(table[row][i]));
    const auto total = static_cast<double>(std::max<int64_t>(1, std::reduce(counts.begin(), counts.end())));
    html += "<tr><th>" + io::html_text(table[row][0]) + "</th>";
    for (const int64_t count : counts)
      html += fmt::format(R"x(<td style="background:rgb(0 114 178/{:.2f})">{}</td>)x",
                          0.6 * static_cast<double>(count) / total, count);
    html += "<td>" + io::html_text(table[row].back()) + "</td></tr>\n";
  }
  return html + "</table></div>";
}

std::string evaluation_section(const Chain& chain) {
  const EvaluateOptions options = chain.evaluation_of(card_of(chain.evaluation.model));
  const char* data = "the data that its section names";
  if (options.part == io::Part::test) data = "the test data, which the last training stage never used";
  if (options.part == io::Part::valid) data = "the validation data, which training also consulted";
  return fmt::format("<h2>Evaluation</h2><p>On {}.</p>{}{}\n", data, metrics_table(options.inference.output),
                     confusion_table(options.confusion));
}

}  // namespace

std::string pipeline_report(const Chain& chain) {
  std::string body;
  if (chain.pretrain) body += training_section("Pretraining", chain.pretrain->options.training);
  if (chain.finetune) body += training_section("Fine-tuning", chain.finetune->options.training);
  if (chain.evaluate) {
    body += evaluation_section(chain);
  } else if (chain.finetune) {
    body += confusion_table(fs::path(chain.finetune->options.training.output) / kConfusionFile);
  }
  if (chain.classify) {
    const models::Card card = card_of(chain.classifications[0].model);
    if (card.task == models::Task::classification)
      body += samples_section(chain.samples, chain.classify->options.confidence.value_or(default_threshold(card)));
  }
  std::string model = chain.classify ? chain.classifications[0].model : chain.evaluation.model;
  if (model.empty())
    model = chain.finetune ? chain.finetune->options.training.output : chain.pretrain->options.training.output;
  return io::html_page(chain.title, std::string(kPlotsStyle) + kReportStyle + kSamplesStyle,
                       body + "<footer>" + io::html_text(producer_of(model, card_of(model)).describe()) + "</footer>");
}

}  // namespace dnamamba::pipelines
