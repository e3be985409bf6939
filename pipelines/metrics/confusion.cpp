#include "pipelines/metrics/confusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {

Confusion::Confusion(std::vector<std::string> classes) : classes_(std::move(classes)), calls_(classes_.size()) {}

int64_t Confusion::count(size_t truth, size_t call) const {
  const auto found = calls_[truth].find(call);
  return found == calls_[truth].end() ? 0 : found->second;
}

int64_t Confusion::total(size_t truth) const {
  int64_t sum = 0;
  for (const auto& [call, count] : calls_[truth]) sum += count;
  return sum;
}

double Confusion::recall(size_t truth) const {
  return static_cast<double>(count(truth, truth)) / static_cast<double>(total(truth));
}

double Confusion::accuracy() const {
  double right = 0, all = 0;
  for (size_t truth = 0; truth < classes_.size(); ++truth) {
    right += static_cast<double>(count(truth, truth));
    all += static_cast<double>(total(truth));
  }
  return right / all;
}

double Confusion::mean_recall() const {
  double sum = 0, occurred = 0;
  for (size_t truth = 0; truth < classes_.size(); ++truth) {
    if (total(truth) == 0) continue;
    sum += recall(truth);
    ++occurred;
  }
  return sum / occurred;
}

double Confusion::z_score() const {
  std::vector<double> truths(classes_.size()), calls(classes_.size());
  double all = 0;
  for (size_t truth = 0; truth < classes_.size(); ++truth) {
    all += truths[truth] = static_cast<double>(total(truth));
    for (const auto& [call, count] : calls_[truth]) calls[call] += static_cast<double>(count);
  }
  if (std::ranges::count(truths, all) > 0) return NAN;
  if (std::ranges::count(calls, all) > 0) return 0;
  double expected = 0, skew = 0;
  for (size_t label = 0; label < classes_.size(); ++label) {
    const double truth = truths[label] / all, call = calls[label] / all;
    expected += truth * call;
    skew += truth * call * (truth + call);
  }
  const double variance = (expected + expected * expected - skew) / all;
  return variance > 0 ? (accuracy() - expected) / std::sqrt(variance) : 0;
}

std::string Confusion::tsv() const {
  std::string text = "true_class";
  for (const std::string& name : classes_) text += '\t' + io::tsv_field(name);
  text += "\trecall\n";
  for (size_t truth = 0; truth < classes_.size(); ++truth) {
    text += io::tsv_field(classes_[truth]);
    for (size_t call = 0; call < classes_.size(); ++call) text += fmt::format("\t{}", count(truth, call));
    text += total(truth) == 0 ? "\tNA\n" : fmt::format("\t{:.4f}\n", recall(truth));
  }
  return text;
}

}  // namespace dnamamba::pipelines
