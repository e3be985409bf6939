#include "pipelines/metrics/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "io/base/tsv.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/metrics/confusion.hpp"

namespace dnamamba::pipelines {
namespace {

using Values = std::vector<double>;

Values column(const std::vector<Values>& rows, size_t index) {
  Values values;
  values.reserve(rows.size());
  for (const Values& row : rows) values.push_back(row[index]);
  return values;
}

double sum(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Of those that are defined.
double mean(Values values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return sum(values) / static_cast<double>(values.size());
}

Values centred(Values values) {
  const double centre = mean(values);
  for (double& value : values) value -= centre;
  return values;
}

double dot(const Values& left, const Values& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

// From 1; equal values share their mean rank.
Values ranks(const Values& values) {
  Values sorted = values, result;
  std::sort(sorted.begin(), sorted.end());
  result.reserve(values.size());
  for (const double value : values) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), value);
    result.push_back(static_cast<double>((first - sorted.begin()) + (end - sorted.begin()) + 1) / 2);
  }
  return result;
}

double pearson(const Values& left, const Values& right) {
  const Values x = centred(left), y = centred(right);
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

double auroc(const Values& is_positive, const Values& scores) {
  const double positives = sum(is_positive), negatives = static_cast<double>(scores.size()) - positives;
  return (dot(is_positive, ranks(scores)) - positives * (positives + 1) / 2) / (positives * negatives);
}

// Gorodkin's form for any number of classes. It is 0 where all calls or all truths are one class.
double mcc(double right, const Values& true_counts, const Values& called_counts) {
  const double all = sum(true_counts);
  const double spread = (all * all - dot(true_counts, true_counts)) * (all * all - dot(called_counts, called_counts));
  return spread > 0 ? (right * all - dot(true_counts, called_counts)) / std::sqrt(spread) : 0;
}

// The expected calibration error: how far the probabilities lie from how often they come true, in ten bins.
double calibration_error(const Values& probabilities, const Values& came_true) {
  std::array<double, 10> excess{};
  for (size_t i = 0; i < probabilities.size(); ++i) {
    const auto bin = static_cast<size_t>(probabilities[i] * excess.size());
    excess[std::min(bin, excess.size() - 1)] += probabilities[i] - came_true[i];
  }
  double total = 0;
  for (const double each : excess) total += std::abs(each);
  return total / static_cast<double>(probabilities.size());
}

// One class or label against the rest.
struct Binary {
  Values is_true, is_called, scores;
  double all = static_cast<double>(is_true.size()), trues = sum(is_true), called = sum(is_called);
  double hits = dot(is_true, is_called), right = all - trues - called + 2 * hits;

  [[nodiscard]] double f1() const { return 2 * hits / (trues + called); }

  void add_to(std::vector<Metric>& metrics, const std::string& name) const {
    metrics.insert(metrics.end(), {{"precision", name, hits / called, std::llround(called)},
                                   {"recall", name, hits / trues, std::llround(trues)},
                                   {"f1", name, f1(), std::llround(trues)},
                                   {"auroc", name, auroc(is_true, scores), std::llround(trues)}});
  }
};

template <class Test>
Values where(Values values, const Test& holds) {
  for (double& value : values) value = holds(value) ? 1 : 0;
  return values;
}

std::vector<Metric> of_classes(const Outcomes& outcomes, const std::vector<std::string>& classes) {
  const Values truths = column(outcomes.truths, 0);
  Values calls, confidences, is_right, true_counts, called_counts, f1s, aurocs;
  calls.reserve(truths.size());
  for (const Values& output : outcomes.outputs) {
    const size_t call = likeliest_class(output, classes.size());
    confidences.push_back(output[call]);
    is_right.push_back(static_cast<double>(call) == truths[calls.size()] ? 1 : 0);
    calls.push_back(static_cast<double>(call));
  }
  std::vector<Metric> by_class;
  double right = 0;
  for (size_t label = 0; label < classes.size(); ++label) {
    const auto is_it = [&](double value) { return value == static_cast<double>(label); };
    const Binary one{where(truths, is_it), where(calls, is_it), column(outcomes.outputs, label)};
    one.add_to(by_class, classes[label]);
    right += one.hits;
    true_counts.push_back(one.trues);
    called_counts.push_back(one.called);
    f1s.push_back(one.f1());
    aurocs.push_back(by_class.back().value);
  }
  const int64_t count = std::ssize(truths);
  const double all = sum(true_counts), commonest = *std::max_element(true_counts.begin(), true_counts.end());
  std::vector<Metric> metrics{{"mcc", "", mcc(right, true_counts, called_counts), count},
                              {"accuracy", "", right / all, count},
                              {"majority_accuracy", "", commonest / all, count},
                              {"f1", "", mean(f1s), count},
                              {"auroc", "", mean(aurocs), count},
                              {"calibration_error", "", calibration_error(confidences, is_right), count}};
  metrics.insert(metrics.end(), by_class.begin(), by_class.end());
  return metrics;
}

std::vector<Metric> of_labels(const Outcomes& outcomes, const std::vector<std::string>& labels) {
  const int64_t count = std::ssize(outcomes.truths);
  std::vector<Metric> by_label;
  Values aurocs, mccs, accuracies, majorities, f1s, errors;
  for (size_t label = 0; label < labels.size(); ++label) {
    const Values scores = column(outcomes.outputs, label);
    const Binary one{column(outcomes.truths, label),
                     where(scores, [](double score) { return score >= kLabelThreshold; }), scores};
    one.add_to(by_label, labels[label]);
    aurocs.push_back(by_label.back().value);
    mccs.push_back(mcc(one.right, {one.trues, one.all - one.trues}, {one.called, one.all - one.called}));
    by_label.push_back({"mcc", labels[label], mccs.back(), count});
    accuracies.push_back(one.right / one.all);
    majorities.push_back(std::max(one.trues, one.all - one.trues) / one.all);
    f1s.push_back(one.f1());
    errors.push_back(calibration_error(scores, one.is_true));
  }
  by_label.insert(by_label.begin(), {{"auroc", "", mean(aurocs), count},
                                     {"mcc", "", mean(mccs), count},
                                     {"accuracy", "", mean(accuracies), count},
                                     {"majority_accuracy", "", mean(majorities), count},
                                     {"f1", "", mean(f1s), count},
                                     {"calibration_error", "", mean(errors), count}});
  return by_label;
}

Confusion confusion_of(const Outcomes& outcomes, const std::vector<std::string>& classes) {
  Confusion confusion(classes);
  for (size_t row = 0; row < outcomes.truths.size(); ++row)
    confusion.add(static_cast<size_t>(outcomes.truths[row][0]), likeliest_class(outcomes.outputs[row], classes.size()));
  return confusion;
}

std::vector<Metric> of_values(const Outcomes& outcomes) {
  const Values truths = column(outcomes.truths, 0), outputs = column(outcomes.outputs, 0);
  const auto root_mean_square = [](const Values& values) {
    return std::sqrt(dot(values, values) / static_cast<double>(values.size()));
  };
  Values errors(truths.size());
  std::transform(truths.begin(), truths.end(), outputs.begin(), errors.begin(), std::minus());
  const int64_t count = std::ssize(truths);
  return {{"pearson", "", pearson(truths, outputs), count},
          {"spearman", "", pearson(ranks(truths), ranks(outputs)), count},
          {"rmse", "", root_mean_square(errors), count},
          {"mean_rmse", "", root_mean_square(centred(truths)), count}};
}

}  // namespace

std::vector<Metric> measure(const Outcomes& outcomes, const models::Card& card) {
  if (card.task == models::Task::regression) return of_values(outcomes);
  return (card.task == models::Task::multi_label ? of_labels : of_classes)(outcomes, card.classes);
}

double selection_metric_of(const std::vector<Metric>& metrics, models::Task task) {
  const auto value_of = [&](std::string_view name) {
    return std::find_if(metrics.begin(), metrics.end(), [&](const Metric& each) { return each.name == name; })->value;
  };
  if (task == models::Task::regression) return -value_of("rmse");
  const double value = value_of(task == models::Task::multi_label ? "auroc" : "mcc");
  return std::isfinite(value) ? value : 0;
}

Learning learning_in(const Outcomes& outcomes, const std::vector<Metric>& metrics, const models::Card& card,
                     int64_t independent) {
  const auto cases = static_cast<double>(outcomes.truths.size());
  Values z_scores;
  if (card.task == models::Task::classification) z_scores.push_back(confusion_of(outcomes, card.classes).z_score());
  for (const Metric& metric : metrics) {
    const auto trues = static_cast<double>(metric.count);
    if (metric.name == "spearman") z_scores.push_back(metric.value * std::sqrt(cases - 1));
    if (metric.name != "auroc" || metric.of_class.empty()) continue;
    // With a handful of true cases, even a perfect ranking would not be significant.
    constexpr double kTellingScore = 3.5;
    const double perfect = std::sqrt(3 * trues * (cases - trues) / (cases + 1));
    z_scores.push_back(perfect < kTellingScore ? NAN : (2 * metric.value - 1) * perfect);
  }
  for (double& z : z_scores) z *= std::sqrt(static_cast<double>(independent) / cases);
  return assess_learning(z_scores, independent);
}

std::string confusion_tsv(const Outcomes& outcomes, const std::vector<std::string>& classes) {
  return confusion_of(outcomes, classes).tsv();
}

std::string metrics_tsv(const std::vector<Metric>& metrics) {
  std::string text = "metric\tclass\tvalue\tn\n";
  for (const auto& [name, of_class, value, count] : metrics) {
    text += fmt::format("{}\t{}\t{}\t{}\n", name, of_class.empty() ? "NA" : io::tsv_field(of_class),
                        std::isfinite(value) ? fmt::format("{:.6f}", value) : "NA", count);
  }
  return text;
}

}  // namespace dnamamba::pipelines
