#include "pipelines/genes/variant_effect.hpp"

#include <algorithm>
#include <array>

#include "io/sequence/transcript.hpp"
#include "models/heads/base_outputs.hpp"

namespace dnamamba::pipelines {
namespace {

// Where two alleles differ. In a repeat, an indel fits at any place from the leftmost to the rightmost.
struct Edit {
  int64_t leftmost = 0, rightmost = 0;
  int64_t removed = 0, inserted = 0;

  Edit(std::string_view ref, std::string_view alt) {
    const int64_t prefix = std::ranges::mismatch(ref, alt).in1 - ref.begin();
    const int64_t suffix = std::mismatch(ref.rbegin(), ref.rend(), alt.rbegin(), alt.rend()).first - ref.rbegin();
    const int64_t shared = std::min({prefix + suffix, std::ssize(ref), std::ssize(alt)});
    leftmost = shared - suffix;
    rightmost = prefix;
    removed = std::ssize(ref) - shared;
    inserted = std::ssize(alt) - shared;
  }
};

// One allele's values on one strand.
struct Side {
  const AlleleValues& values;
  io::Strand strand;

  [[nodiscard]] int64_t size() const { return std::ssize(values.letters); }

  // The sum of `count` columns; 0 outside the window and at an N.
  [[nodiscard]] float at(int64_t position, int column, int count = 1) const {
    if (position < 0 || position >= size() || values.letters[position] == 'N') return 0;
    const int64_t row = 2 * position + (strand == io::Strand::forward ? 0 : 1);
    return models::BaseTrack{.first_column = column, .columns = count}.in(&values.rows[row * models::kGeneColumns]);
  }

  [[nodiscard]] float coding(int64_t position) const { return at(position, models::kCodon, 3); }

  [[nodiscard]] bool has_stop_at(int64_t first) const {
    return first >= 0 && first + 3 <= size() && io::is_stop_codon(values.letters.substr(first, 3), strand);
  }

  // That those three bases are one codon.
  [[nodiscard]] float codon_at(int64_t first) const {
    const int step = strand == io::Strand::forward ? 1 : -1, middle = models::kCodon + 1;
    return std::min({at(first, middle - step), at(first + 1, middle), at(first + 2, middle + step)});
  }
};

class Comparison {
 public:
  Comparison(const Side& ref, const Side& alt, const Edit& edit, VariantEffect& largest)
      : ref_(ref), alt_(alt), edit_(edit), largest_(largest) {}

  void weigh_all() {
    weigh_stop_gained();
    weigh_frameshift();
    weigh_loss("donor_lost", models::kDonor);
    weigh_loss("acceptor_lost", models::kAcceptor);
    weigh_loss("start_lost", models::kStart);
    weigh_loss("stop_lost", models::kStop);
    weigh_gain("donor_gained", models::kDonor);
    weigh_gain("acceptor_gained", models::kAcceptor);
    // Any of those also changes what codes, and says more.
    constexpr float kLeastNamedEffect = 0.5F;
    const VariantEffect named = largest_;
    weigh_loss("coding_lost", models::kCodon, 3);
    if (named.size > kLeastNamedEffect * largest_.size)
      largest_ = {largest_.size, named.change, named.position, named.strand};
  }

 private:
  void offer(float size, std::string_view change, int64_t position) {
    if (size > largest_.size) largest_ = {std::min(size, 1.F), change, position, ref_.strand};
  }

  // The most that `other` has at any base that can stand for this one of `own`.
  [[nodiscard]] float counterpart(const Side& own, const Side& other, int64_t position, int column, int count) const {
    const int64_t growth = other.size() - own.size(), replaced = &own == &ref_ ? edit_.removed : edit_.inserted;
    const float on_left = position < edit_.rightmost || growth == 0 ? other.at(position, column, count) : 0;
    const float on_right = position >= edit_.leftmost + replaced ? other.at(position + growth, column, count) : 0;
    return std::max(on_left, on_right);
  }

  void weigh_loss(std::string_view change, int column, int count = 1) {
    // A deleted base has no counterpart, which says nothing of whether its exon still codes.
    const io::Range deleted = count > 1 && ref_.size() != alt_.size()
                                  ? io::Range{edit_.leftmost, edit_.rightmost + edit_.removed}
                                  : io::Range();
    for (int64_t at = edit_.leftmost - kEffectReach; at < edit_.rightmost + edit_.removed + kEffectReach; ++at) {
      if (!deleted.holds(at))
        offer(ref_.at(at, column, count) - counterpart(ref_, alt_, at, column, count), change, at);
    }
  }

  void weigh_gain(std::string_view change, int column) {
    for (int64_t at = edit_.leftmost - kEffectReach; at < edit_.rightmost + edit_.inserted + kEffectReach; ++at) {
      const int64_t in_ref = at < edit_.leftmost ? at : std::max(edit_.leftmost, at + edit_.removed - edit_.inserted);
      offer(alt_.at(at, column) - counterpart(alt_, ref_, at, column, 1), change, in_ref);
    }
  }

  void weigh_stop_gained() {
    if ((edit_.inserted - edit_.removed) % 3 != 0) return;
    for (int64_t first = edit_.leftmost - 2; first <= edit_.leftmost; ++first) {
      const int64_t last = first + (edit_.leftmost + std::max<int64_t>(edit_.removed, 1) - 1 - first) / 3 * 3;
      if (ref_.has_stop_at(first) || ref_.has_stop_at(last)) continue;
      for (int64_t at = first; at < edit_.leftmost + edit_.inserted; at += 3) {
        if (alt_.has_stop_at(at)) offer(ref_.codon_at(first), "stop_gained", std::min(at, last));
      }
    }
  }

  // That the edit shifts a frame, if it is made there.
  [[nodiscard]] float frameshift_at(int64_t start) const {
    float coding = edit_.removed == 0 ? std::min(ref_.coding(start - 1), ref_.coding(start)) : 0;
    for (int64_t at = start; at < start + edit_.removed; ++at) coding = std::max(coding, ref_.coding(at));
    int64_t growth = edit_.inserted;
    for (int64_t at = start; at < start + edit_.removed; ++at) growth -= ref_.coding(at) > coding / 2 ? 1 : 0;
    return growth % 3 == 0 ? 0 : coding;
  }

  void weigh_frameshift() {
    if (edit_.inserted != edit_.removed)
      offer(std::min(frameshift_at(edit_.leftmost), frameshift_at(edit_.rightmost)), "frameshift", edit_.leftmost);
  }

  const Side &ref_, &alt_;
  const Edit& edit_;
  VariantEffect& largest_;
};

}  // namespace

VariantEffect largest_effect(const AlleleValues& ref, const AlleleValues& alt) {
  const Edit edit(ref.letters, alt.letters);
  std::array<VariantEffect, 2> effects;
  if (ref.letters == alt.letters) return {};
  for (const io::Strand strand : {io::Strand::forward, io::Strand::reverse}) {
    const Side before{ref, strand}, after{alt, strand};
    Comparison(before, after, edit, effects[static_cast<size_t>(strand)]).weigh_all();
  }
  return std::ranges::max(effects, {}, &VariantEffect::size);
}

}  // namespace dnamamba::pipelines
