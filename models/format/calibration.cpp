#include "models/format/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "io/base/error.hpp"

namespace dnamamba::models {
namespace {

void require(bool holds) {
  if (!holds) throw Error("its calibration is out of order, or does not fit its classes");
}

// Lengths between two of a calibration's have a fraction.
double place_among(const std::vector<AtLength>& lengths, int64_t length) {
  const auto above =
      std::partition_point(lengths.begin(), lengths.end(), [&](const AtLength& at) { return at.length < length; });
  if (above == lengths.begin()) return 0;
  const auto below = static_cast<double>(above - lengths.begin() - 1);
  if (above == lengths.end()) return below;
  const double start = std::log(std::prev(above)->length);
  return below + (std::log(length) - start) / (std::log(above->length) - start);
}

}  // namespace

const AtThreshold& AtLength::at(double threshold) const {
  return *std::prev(std::partition_point(thresholds.begin(), thresholds.end(),
                                         [&](const AtThreshold& other) { return other.threshold <= threshold; }));
}

double Calibration::scale(int64_t length) const {
  if (lengths.empty()) return 1;
  if (length < lengths[0].length)
    return lengths[0].scale * static_cast<double>(length) / static_cast<double>(lengths[0].length);
  const double place = place_among(lengths, length);
  return std::lerp(lengths[static_cast<size_t>(place)].scale, lengths[static_cast<size_t>(std::ceil(place))].scale,
                   place - std::floor(place));
}

size_t Calibration::nearest(int64_t length) const { return std::lround(place_among(lengths, length)); }

void Calibration::forget_precision() {
  for (AtLength& at : lengths) {
    for (AtThreshold& row : at.thresholds) row.precision.reset();
  }
}

Calibration Calibration::from_json(const io::Json& json, size_t taxa) {
  Calibration calibration;
  for (const io::Json& entry : json) {
    AtLength at{io::whole_number(entry.at("length")), io::whole_number(entry.at("reads")), entry.at("scale")};
    require(at.length > (calibration.lengths.empty() ? 0 : calibration.lengths.back().length));
    for (const io::Json& row : entry.at("thresholds")) {
      AtThreshold next{row.at("threshold"), row.at("called"), std::nullopt, row.at("false_positive_rates")};
      if (next.called > 0 && !row.at("precision").is_null()) next.precision = row.at("precision").get<double>();
      require(at.thresholds.empty() ? next.threshold == 0 : next.threshold > at.thresholds.back().threshold);
      require(next.false_positive_rates.empty() || next.false_positive_rates.size() == taxa);
      at.thresholds.push_back(std::move(next));
    }
    require(at.scale > 0 && at.reads > 0 && !at.thresholds.empty());
    calibration.lengths.push_back(std::move(at));
  }
  return calibration;
}

io::Json Calibration::to_json() const {
  io::Json json = io::Json::array();
  for (const AtLength& at : lengths) {
    io::Json entry{{"length", at.length}, {"reads", at.reads}, {"scale", at.scale}};
    for (const AtThreshold& row : at.thresholds) {
      entry["thresholds"].push_back({{"threshold", row.threshold},
                                     {"called", row.called},
                                     {"precision", row.precision ? io::Json(*row.precision) : io::Json()},
                                     {"false_positive_rates", row.false_positive_rates}});
    }
    json.push_back(entry);
  }
  return json;
}

void apply_temperature(std::vector<double>& probabilities, double scale) {
  const double largest = *std::max_element(probabilities.begin(), probabilities.end());
  double total = 0;
  for (double& probability : probabilities) total += probability = std::pow(probability / largest, scale);
  for (double& probability : probabilities) probability /= total;
}

}  // namespace dnamamba::models
