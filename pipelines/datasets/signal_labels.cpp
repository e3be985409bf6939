#include "io/base/checksum.hpp"
#include "io/base/log.hpp"
#include "io/formats/big_wig_reader.hpp"
#include "pipelines/datasets/base_labels.hpp"

namespace dnamamba::pipelines {
namespace {

class SignalLabels : public BaseLabels {
 public:
  SignalLabels(const std::string& path, const io::Genome& sequences)
      : file_(path, sequences), gaps_are_zero_(file_.lowest_value() > 0) {
    card.classes = {"signal"};
    for (size_t i = 0; i < sequences.contigs.size(); ++i) {
      if (file_.has_contig(i)) contigs.push_back({i, {0, sequences.contigs[i].bases.size()}});
    }
    checksum = io::checksum_of_file(path);
    io::note(path + (gaps_are_zero_ ? ": all its values are above 0, so a base without one counts as 0"
                                    : ": it has values of 0 or less, so a base without one is left out"));
  }

 private:
  void paint(const LabelRows& rows) const override {
    const io::Range window = rows.window.range;
    int64_t done = window.start;
    const auto pass_gap = [&](int64_t end) {
      for (; done < end && !gaps_are_zero_; ++done) rows.row(done)[rows.width] = 0;
    };
    for (const auto& [range, value] : file_.values(rows.window)) {
      const io::Range seen = io::overlap(range, window);
      pass_gap(std::min(seen.start, window.end));
      for (int64_t at = seen.start; at < seen.end; ++at) rows.set(at, 0, value);
      done = std::max(done, seen.end);
    }
    pass_gap(window.end);
  }

  io::BigWigReader file_;
  bool gaps_are_zero_;  // as in coverage, whose writers leave the zeros out
};

}  // namespace

std::unique_ptr<BaseLabels> read_signal_labels(const std::string& path, const io::Genome& genome) {
  return std::make_unique<SignalLabels>(path, genome);
}

}  // namespace dnamamba::pipelines
