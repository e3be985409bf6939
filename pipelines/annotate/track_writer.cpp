#include <cmath>

#include "pipelines/annotate/base_writer.hpp"

namespace dnamamba::pipelines {
namespace {

// Values are rounded, so that most of a genome is a few long runs.
class TrackWriter : public BaseWriter {
 public:
  TrackWriter(io::TrackFile& file, const models::Card& card, models::BaseTrack track)
      : file_(file),
        track_(track),
        width_(models::BaseOutputs(card).width()),
        step_(std::pow(10, -track_decimals(card))) {}

  void add(const ValueRun& run) override {
    for (const io::Range& known : run.bases().known_stretches(run.range)) {
      for (int64_t at = known.start; at < known.end; ++at) {
        const double exact = track_.in(&run.rows[(at - run.range.start) * width_]);
        // Adding zero makes a negative zero plain.
        const auto value = static_cast<float>(std::rint(exact / step_) * step_ + 0.0);
        if (values_.empty() || values_.back().range.end != at || values_.back().value != value)
          values_.push_back({{at, at}, value});
        ++values_.back().range.end;
      }
    }
    const int64_t ended = std::ssize(values_) - (run.is_last() || values_.empty() ? 0 : 1);
    file_.write(run.query.origin->first.id, std::span(values_).first(ended));
    values_.erase(values_.begin(), values_.begin() + ended);
  }

  void commit() override { file_.commit(); }

 private:
  io::TrackFile& file_;
  models::BaseTrack track_;
  int64_t width_;
  double step_;
  std::vector<io::TrackFile::Value> values_;
};

}  // namespace

int track_decimals(const models::Card& card) {
  return std::max(0, 2 - static_cast<int>(std::floor(std::log10(card.value_deviation))));
}

std::unique_ptr<BaseWriter> make_track_writer(io::TrackFile& file, const models::Card& card, models::BaseTrack track) {
  return std::make_unique<TrackWriter>(file, card, track);
}

}  // namespace dnamamba::pipelines
