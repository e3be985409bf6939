#include <fmt/format.h>

#include <cmath>
#include <map>

#include "io/base/output_file.hpp"
#include "io/base/tsv.hpp"
#include "pipelines/annotate/base_writer.hpp"

namespace dnamamba::pipelines {
namespace {

class IntervalWriter : public BaseWriter {
 public:
  IntervalWriter(const std::string& path, const models::Card& card, double confidence)
      : file_(path), card_(card), outputs_(card), confidence_(confidence) {
    for (const models::BaseTrack& track : outputs_.tracks()) {
      if (card.task != models::Task::genes || track.columns == 1) followed_.push_back({track});
    }
  }

  void add(const ValueRun& run) override {
    name_ = io::plain_field(run.query.origin->first.id);
    length_ = run.bases().size();
    for (const io::Range& known : run.bases().known_stretches(run.range)) {
      for (int64_t at = known.start; at < known.end; ++at)
        add_base(at, &run.rows[(at - run.range.start) * outputs_.width()]);
    }
    // A codon's row starts a base early.
    int64_t settled = run.is_last() ? length_ : run.range.end - 1;
    for (Followed& each : followed_) {
      if (each.range.end < run.range.end || run.is_last()) close(each);
      if (each.range.length() > 0) settled = std::min(settled, each.range.start - 1);
    }
    for (; !closed_.empty() && closed_.begin()->first.first < settled; closed_.erase(closed_.begin()))
      file_.write(closed_.begin()->second);
  }

  void commit() override { file_.commit(); }

 private:
  struct Followed {
    models::BaseTrack track;
    io::Range range;  // the interval that may go on; empty if there is none
    double sum = 0;
  };

  void add_base(int64_t position, const float* row) {
    for (Followed& each : followed_) {
      const float probability = each.track.in(row);
      if (probability < confidence_) continue;
      // Two sites side by side are two sites.
      if (each.range.end != position || card_.task == models::Task::genes) close(each);
      if (each.range.length() == 0) each.range = {position, position};
      ++each.range.end;
      each.sum += probability;
    }
  }

  void close(Followed& each) {
    auto& [track, range, sum] = each;
    if (range.length() == 0) return;
    const int64_t score = std::llround(1000 * sum / static_cast<double>(range.length()));
    if (card_.task == models::Task::genes && track.first_column % models::kGeneColumns >= models::kStart)
      range = io::overlap({range.start - 1, range.end + 1}, {0, length_});
    closed_[{range.start, track.first_column}] +=
        fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", name_, range.start, range.end,
                    io::plain_field(card_.classes[track.of_class]), score, track.strand ? sign_of(*track.strand) : '.');
    each = {track};
  }

  io::OutputFile file_;
  const models::Card& card_;
  models::BaseOutputs outputs_;
  double confidence_;
  std::vector<Followed> followed_;
  std::string name_;
  int64_t length_ = 0;
  std::map<std::pair<int64_t, int64_t>, std::string> closed_;  // rows that wait for those that start before them
};

}  // namespace

std::unique_ptr<BaseWriter> make_interval_writer(const std::string& path, const models::Card& card, double confidence) {
  return std::make_unique<IntervalWriter>(path, card, confidence);
}

}  // namespace dnamamba::pipelines
