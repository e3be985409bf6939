#include "pipelines/engine/tally.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "io/base/error.hpp"
#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {
namespace {

double checked(double value) {
  if (!std::isfinite(value)) throw Error("the model gave NaN or infinity; its weights are unusable");
  return value;
}

size_t strand_of(const Slice& slice, const Result& result) {
  return result.strand_count == 1 || slice.view.strand == result.query.mates[0].strand ? 0 : 1;
}

// One slice's part in one result.
struct Entry {
  const Tally& tally;
  const Slice& slice;
  Result& result;
  int64_t width;
  const SequenceView& whole = result.query.mates[0];
  Result::Sums& sums = result.strands[strand_of(slice, result)];

  // The case of one row for each bin, in loops that vectorise.
  void add_rows(int64_t count, const float* values, float* bins, int64_t stride, int64_t shift) const {
    for (int64_t row = 0; row < count; ++row, values += width) {
      float* to = bins + row * stride;
      std::transform(values, values + width, sums.values.begin(), sums.values.begin(), std::plus());
      std::transform(values, values + width - shift, to + shift, to + shift, std::plus());
      std::transform(values + width - shift, values + width, to, to, std::plus());
    }
    std::ranges::for_each(sums.values, checked);
  }

  // Rows for `count` positions of the slice, from its `first`.
  void add_to_bins(int64_t first, int64_t count, const float* values) const {
    const int64_t bin = result.query.wants_bins ? *tally.bin : whole.length();
    result.bins.resize((whole.length() + bin - 1) / bin * width);
    const int64_t coordinate = slice.view.part(first, 1).range.start, step = slice.view.strand == whole.strand ? 1 : -1;
    const int64_t shift = step > 0 ? 0 : tally.reverse_shift;
    int64_t offset =
        whole.strand == io::Strand::forward ? coordinate - whole.range.start : whole.range.end - 1 - coordinate;
    if (bin == 1 && count > 0) return add_rows(count, values, &result.bins[offset * width], step * width, shift);
    while (count > 0) {
      const int64_t run = std::min(count, step > 0 ? bin - offset % bin : offset % bin + 1);
      float* to = &result.bins[offset / bin * width];
      for (int64_t column = 0; column < width; ++column) {
        double sum = 0;
        for (int64_t row = 0; row < run; ++row) sum += values[row * width + column];
        sums.values[column] += checked(sum);
        to[column + shift < width ? column + shift : column + shift - width] += static_cast<float>(sum);
      }
      values += run * width;
      offset += run * step;
      count -= run;
    }
  }

  // Returns the end of the slice's values.
  const float* add(const float* values) const {
    sums.values.resize(width);
    sums.positions += slice.marked(tally.readout, tally.patch);
    const bool looks_ahead = tally.readout == Readout::next_base;
    if (looks_ahead && !slice.carry.resumes && slice.view.part(0, 1).known_bases() == 1) add_first_base();
    if (!tally.bin) {
      for (int64_t column = 0; column < width; ++column) sums.values[column] += checked(values[column]);
      return values + width;
    }
    add_to_bins(looks_ahead ? 1 : 0, slice.length() - (looks_ahead && !slice.carry.goes_on ? 1 : 0), values);
    return values + slice.length() * width;
  }

  void add_first_base() const {
    const double guess = -std::log(io::kBaseCount);
    ++sums.positions;
    if (tally.bin) {
      const auto value = static_cast<float>(guess);
      add_to_bins(0, 1, &value);
    } else {
      sums.values[0] += guess;
    }
  }
};

// The slices of one result go in order, and to one thread.
void for_each_slice(const BatchPlan& plan, const std::function<void(size_t)>& body, size_t stretch = kStretch) {
  const std::vector<Result*>& owners = plan.owners;
  const auto next_result = [&](size_t i) {
    while (i > 0 && i < owners.size() && owners[i] == owners[i - 1]) ++i;
    return i;
  };
  const auto take_stretch = [&](size_t first, size_t end) {
    for (size_t i = next_result(first), last = next_result(end); i < last; ++i) body(i);
  };
  for_each_stretch(owners.size(), take_stretch, stretch);
}

}  // namespace

void Tally::add(const BatchPlan& plan, const float* values, int64_t width) const {
  std::vector<const float*> firsts;
  firsts.reserve(plan.slices.size());
  for (const Slice& slice : plan.slices)
    firsts.push_back(std::exchange(values, values + (bin ? slice.length() : 1) * width));
  const auto add_slice = [&](size_t i) { Entry{*this, plan.slices[i], *plan.owners[i], width}.add(firsts[i]); };
  for_each_slice(plan, add_slice, bin ? 1 : kStretch);

  auto owner = plan.finished.begin();
  for (const PrefixTree& fork : plan.forks) {
    const float* of_prefix = values;
    for (size_t i = 0; i < fork.suffixes.size(); ++i, ++owner) {
      if (fork.prefix) values = Entry{*this, *fork.prefix, **owner, width}.add(of_prefix);
    }
  }
  owner = plan.finished.begin();
  for (const PrefixTree& fork : plan.forks) {
    for (const Slice& suffix : fork.suffixes) values = Entry{*this, suffix, **owner++, width}.add(values);
  }
}

void add_hits_and_pieces(const BatchPlan& plan, std::span<Batch> shares, const models::Array& outputs,
                         const models::PreparedModel& model) {
  constexpr float kLeastProbability = 0.01F;
  std::vector<io::HitCounts*> of_slices;
  for (Batch& share : shares) {
    for (io::HitCounts& hits : share.hits()) of_slices.push_back(&hits);
  }
  if (of_slices.empty()) return;
  for_each_slice(plan, [&](size_t index) {
    const Slice& slice = plan.slices[index];
    Result& result = *plan.owners[index];
    // Both strands have the same k-mers, so those of one are enough.
    if (strand_of(slice, result) != 0) return;
    const size_t mate = slice.view.bases == result.query.mates[0].bases ? 0 : 1;
    if (slice.length() < result.query.mates[mate].length()) {
      const float* sums = outputs.as<float>() + index * outputs.columns;
      std::vector<float> means(sums, sums + outputs.columns);
      const auto rows = static_cast<float>(slice.marked(Readout::mean, model.model.backbone().patch()));
      for (float& value : means) value /= rows;
      Result::Piece& piece = result.pieces.emplace_back(Result::Piece{mate, slice.view.range});
      for (const models::Candidate& candidate : model.score_taxa({means, *of_slices[index]})) {
        if (candidate.probability >= kLeastProbability) piece.taxa.emplace_back(candidate.taxon, candidate.probability);
      }
    }
    result.hits.add(std::move(*of_slices[index]));
  });
}

}  // namespace dnamamba::pipelines
