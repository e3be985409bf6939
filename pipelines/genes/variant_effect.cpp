#include "pipelines/genes/variant_effect.hpp"

#include <algorithm>
#include <utility>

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

// A model is often unsure of a short exon, whose loss is no less grave. So the odds of all that it says count ten
// times.
float belief(float probability) {
  constexpr float kOddsFactor = 10;
  return kOddsFactor * probability / (1 + (kOddsFactor - 1) * probability);
}

// One allele's values on one strand.
struct Side {
  const AlleleValues& values;
  io::Strand strand;

  [[nodiscard]] int64_t size() const { return std::ssize(values.letters); }

  // The belief in any of `count` columns; 0 outside the window and at an N.
  [[nodiscard]] float at(int64_t position, int column, int count = 1) const {
    if (position < 0 || position >= size() || values.letters[position] == 'N') return 0;
    const int64_t row = 2 * position + (strand == io::Strand::forward ? 0 : 1);
    const models::BaseTrack track{.first_column = column, .columns = count};
    return belief(track.in(&values.rows[row * models::kGeneColumns]));
  }

  [[nodiscard]] float coding(int64_t position) const { return at(position, models::kCodon, 3); }

  [[nodiscard]] char amino_acid_at(int64_t first) const {
    return first >= 0 && first + 3 <= size() ? io::amino_acid(values.letters.substr(first, 3), strand) : 'X';
  }

  [[nodiscard]] bool has_stop_at(int64_t first) const { return amino_acid_at(first) == '*'; }

  // The belief that those three bases are one codon.
  [[nodiscard]] float codon_at(int64_t first) const {
    const int step = strand == io::Strand::forward ? 1 : -1, middle = models::kCodon + 1;
    return std::min({at(first, middle - step), at(first + 1, middle), at(first + 2, middle + step)});
  }
};

class Comparison {
 public:
  Comparison(const Side& ref, const Side& alt, const Edit& edit) : ref_(ref), alt_(alt), edit_(edit) {}

  VariantEffect weigh_all() {
    weigh_stop_gained();
    edit_.inserted == edit_.removed ? weigh_missense() : weigh_indel();
    weigh_loss("donor_lost", models::kDonor);
    weigh_loss("acceptor_lost", models::kAcceptor);
    weigh_loss("start_lost", models::kStart);
    weigh_loss("stop_lost", models::kStop);
    weigh_gain("donor_gained", models::kDonor);
    weigh_gain("acceptor_gained", models::kAcceptor);
    VariantEffect effect = in_frame_.size > structural_.size ? in_frame_ : structural_;
    effect.size = structural_.size + (1 - structural_.size) * in_frame_.size;
    return effect;
  }

 private:
  void offer(float size, std::string_view change, int64_t position) {
    if (size > structural_.size) structural_ = {std::min(size, 1.F), change, position, ref_.strand};
  }

  void offer_in_frame(float coding, std::string_view change, int64_t position) {
    if (kInFrameEffect * coding > in_frame_.size) in_frame_ = {kInFrameEffect * coding, change, position, ref_.strand};
  }

  // The most that `other` has at any base that can stand for this one of `own`.
  [[nodiscard]] float counterpart(const Side& own, const Side& other, int64_t position, int column) const {
    const int64_t growth = other.size() - own.size(), replaced = &own == &ref_ ? edit_.removed : edit_.inserted;
    const float on_left = position < edit_.rightmost || growth == 0 ? other.at(position, column) : 0;
    const float on_right = position >= edit_.leftmost + replaced ? other.at(position + growth, column) : 0;
    return std::max(on_left, on_right);
  }

  void weigh_loss(std::string_view change, int column) {
    for (int64_t at = edit_.leftmost - kEffectReach; at < edit_.rightmost + edit_.removed + kEffectReach; ++at)
      offer(ref_.at(at, column) - counterpart(ref_, alt_, at, column), change, at);
  }

  void weigh_gain(std::string_view change, int column) {
    for (int64_t at = edit_.leftmost - kEffectReach; at < edit_.rightmost + edit_.inserted + kEffectReach; ++at) {
      const int64_t in_ref = at < edit_.leftmost ? at : std::max(edit_.leftmost, at + edit_.removed - edit_.inserted);
      offer(alt_.at(at, column) - counterpart(alt_, ref_, at, column), change, in_ref);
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

  void weigh_missense() {
    for (int64_t first = edit_.leftmost - 2; first < edit_.leftmost + edit_.removed; ++first) {
      if (ref_.amino_acid_at(first) != alt_.amino_acid_at(first))
        offer_in_frame(ref_.codon_at(first), "missense", first);
    }
  }

  // If the edit is made there: the belief that the place codes, and whether the edit then shifts its frame.
  [[nodiscard]] std::pair<float, bool> indel_at(int64_t start) const {
    float coding = edit_.removed == 0 ? std::min(ref_.coding(start - 1), ref_.coding(start)) : 0;
    for (int64_t at = start; at < start + edit_.removed; ++at) coding = std::max(coding, ref_.coding(at));
    int64_t growth = edit_.inserted;
    for (int64_t at = start; at < start + edit_.removed; ++at) growth -= ref_.coding(at) > coding / 2 ? 1 : 0;
    return {coding, growth % 3 != 0};
  }

  void weigh_indel() {
    const auto [on_left, shifts_on_left] = indel_at(edit_.leftmost);
    const auto [on_right, shifts_on_right] = indel_at(edit_.rightmost);
    const float coding = std::min(on_left, on_right);
    if (shifts_on_left && shifts_on_right) return offer(coding, "frameshift", edit_.leftmost);
    offer_in_frame(coding, "inframe_indel", edit_.leftmost);
  }

  const Side &ref_, &alt_;
  const Edit& edit_;
  VariantEffect structural_, in_frame_;
};

}  // namespace

VariantEffect largest_effect(const AlleleValues& ref, const AlleleValues& alt) {
  if (ref.letters == alt.letters) return {};
  const Edit edit(ref.letters, alt.letters);
  const auto on = [&](io::Strand strand) { return Comparison({ref, strand}, {alt, strand}, edit).weigh_all(); };
  return std::ranges::max(on(io::Strand::forward), on(io::Strand::reverse), {}, &VariantEffect::size);
}

}  // namespace dnamamba::pipelines
