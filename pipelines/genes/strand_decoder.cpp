#include "pipelines/genes/strand_decoder.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/packing.hpp"
#include "kernels/tile/cpu_fragment_math.hpp"
#include "models/heads/base_outputs.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kShortestIntron = 20, kShortestGene = 60;
constexpr double kCostOfCutOff = 3, kCostOfUnknownBase = 1e-3;
// Deep in a long intron a model can only guess, so a base costs nothing until its log-odds are below minus this.
constexpr double kDoubtOfIntron = 1.5;
constexpr float kLeastSpliceProbability = 1e-5F;
// Every so many bases, paths that are this far behind the best are dropped.
constexpr int64_t kPruningStep = 4096;
constexpr double kBeam = 500;

double site_odds(const float* row, int column) {
  constexpr float kFloor = 1e-9F;
  return std::log((row[column] + kFloor) / (row[models::kNoSite] + kFloor));
}

// Each base has odds against there being no gene: one for each place in a codon, and then one for a coding intron.
constexpr int kRegionOdds = 4;

void find_region_odds(const float* row, float* odds) {
  constexpr float kFloor = 1e-5F;
  const float none = row[models::kOutside] + row[models::kUtrIntron] + row[models::kUtrExon] + kFloor;
  const std::array own{row[models::kCodon], row[models::kCodon + 1], row[models::kCodon + 2],
                       row[models::kCodingIntron]};
  for (int i = 0; i < kRegionOdds; ++i) odds[i] = (own[i] + kFloor) / none;
}

// What three letters may be, read from left to right. Those of introns take only the first two.
enum Signal : uint8_t { kOpensGene = 1, kClosesGene = 2, kBeginsIntron = 4, kEndsIntron = 8 };

uint8_t signals_of(const std::string& word, io::Strand strand) {
  const bool forward = strand == io::Strand::forward;
  const bool is_start = word == (forward ? "ATG" : "CAT"), is_stop = io::is_stop_codon(word, strand);
  const std::string pair = word.substr(0, 2);
  const bool begins_intron = forward ? pair == "GT" || pair == "GC" : pair == "CT";
  const bool ends_intron = forward ? pair == "AG" : pair == "AC" || pair == "GC";
  return ((forward ? is_start : is_stop) ? kOpensGene : 0) | ((forward ? is_stop : is_start) ? kClosesGene : 0) |
         (begins_intron ? kBeginsIntron : 0) | (ends_intron ? kEndsIntron : 0);
}

// The code of the last three letters, after one more. Three bits tell A, C, G, T and N apart.
constexpr size_t with_letter(size_t code, char letter) {
  return (code << 3U | (static_cast<size_t>(letter) >> 1U & 7U)) % 512;
}

// The signals of every three letters, by that code.
std::array<uint8_t, 512> signal_table(io::Strand strand) {
  std::array<uint8_t, 512> table{};
  for (size_t i = 0; i < 125; ++i) {
    const std::string word{"ACGTN"[i / 25], "ACGTN"[i / 5 % 5], "ACGTN"[i % 5]};
    table[std::accumulate(word.begin(), word.end(), size_t{0}, with_letter)] = signals_of(word, strand);
  }
  return table;
}

}  // namespace

StrandDecoder::Path StrandDecoder::Path::with_exon_ended(int64_t end, bool closes_gene) const {
  return {score, std::make_shared<Exon>(
                     Exon{{start, end}, opens_gene, letters_read, closes_gene, support, last->depth + 1, last})};
}

void StrandDecoder::Path::keep_better(Path&& other) {
  if (other.score > score) *this = std::move(other);
}

StrandDecoder::StrandDecoder(io::Range range, io::Strand strand, const models::Decoding& weights)
    : strand_(strand),
      is_forward_(strand == io::Strand::forward),
      weights_(weights),
      states_(strand),
      position_(range.start),
      settled_(range.start),
      outside_{0, std::make_shared<Exon>(Exon{.range = {range.start, range.start}, .closes_gene = true})} {
  for (int state = 0; state < 3; ++state) {
    introns_[state] = {-kCostOfCutOff, outside_.last, range.start, false, state};
    exons_.push_back({introns_[state], state});
  }
}

void StrandDecoder::join_exons(Path&& path, int state) {
  const auto rival = std::ranges::find(exons_, state, &InExon::state);
  rival == exons_.end() ? exons_.push_back({std::move(path), state}) : rival->path.keep_better(std::move(path));
}

void StrandDecoder::add(std::span<const float> rows, std::string_view letters) {
  constexpr size_t kStride = size_t{2} * models::kGeneColumns, kBlockRows = 256;
  const size_t count = rows.size() / kStride;
  const auto row_at = [&](size_t i) { return &rows[i * kStride + (is_forward_ ? 0 : models::kGeneColumns)]; };
  std::array<float, kBlockRows * kRegionOdds> odds{};
  static const std::array kTables{signal_table(io::Strand::forward), signal_table(io::Strand::reverse)};
  const auto& signals = kTables[is_forward_ ? 0 : 1];
  size_t code = std::accumulate(letters.begin(), letters.begin() + 3, size_t{0}, with_letter);
  const int entry = is_forward_ ? models::kDonor : models::kAcceptor,
            exit = is_forward_ ? models::kAcceptor : models::kDonor;
  for (size_t first = 0; first < count; first += kBlockRows) {
    const size_t end = std::min(count, first + kBlockRows);
    for (size_t i = first; i < end; ++i) find_region_odds(row_at(i), &odds[(i - first) * kRegionOdds]);
    kernels::cpu::apply(kernels::cpu::Function::log, odds.data(),
                        static_cast<int>(kernels::padded_to_tiles(static_cast<int64_t>(end - first) * kRegionOdds)),
                        odds.data());
    for (size_t i = first; i < end; ++i) {
      const float* row = row_at(i);
      // The next block's rows come from another thread's cache.
      __builtin_prefetch(row + kBlockRows * kStride);
      const uint8_t behind = signals[code], ahead = signals[code = with_letter(code, letters[i + 3])];
      if (!in_codons_.empty()) score_codons(row);
      if ((ahead & (kOpensGene | kClosesGene)) != 0) begin_codon(ahead);
      if (row[entry] >= kLeastSpliceProbability && (ahead & kBeginsIntron) != 0) enter_introns(row);
      read_base(row, &odds[(i - first) * kRegionOdds], letters[i + 1]);
      ++position_;
      if (row[exit] >= kLeastSpliceProbability && (behind & kEndsIntron) != 0) leave_introns(row);
      if (!in_codons_.empty() || !in_introns_.empty()) release_waiting();
      if (position_ % kPruningStep == 0) prune_and_report();
    }
  }
}

void StrandDecoder::release_waiting() {
  for (; !in_codons_.empty() && in_codons_.front().until == position_; in_codons_.pop_front()) {
    auto& [path, until, state] = in_codons_.front();
    if (state != CodonStates::kNone) {
      join_exons(std::move(path), state);
    } else if (path.score > outside_.score) {
      outside_ = path.with_exon_ended(until, /*closes_gene=*/true);
    }
  }
  for (; !in_introns_.empty() && in_introns_.front().until == position_; in_introns_.pop_front())
    introns_[in_introns_.front().state].keep_better(std::move(in_introns_.front().path));
}

// A start or a stop codon is scored by its site alone, which is its middle base.
void StrandDecoder::score_codons(const float* row) {
  for (auto& [path, until, state] : in_codons_) {
    if (until != position_ + 2) continue;
    path.score += site_odds(row, (state == CodonStates::kNone) == is_forward_ ? models::kStop : models::kStart);
    path.support += 3 * row[models::kCodon + 1];
  }
}

void StrandDecoder::begin_codon(uint8_t signals) {
  if ((signals & kOpensGene) != 0)
    return in_codons_.push_back({{outside_.score, outside_.last, position_, true}, position_ + 3, 0});
  if (const auto whole = std::ranges::find(exons_, 0, &InExon::state); whole != exons_.end())
    in_codons_.push_back({whole->path, position_ + 3, CodonStates::kNone});
}

void StrandDecoder::enter_introns(const float* row) {
  const double gain =
      site_odds(row, is_forward_ ? models::kDonor : models::kAcceptor) + weights_.splice_bonus - intron_sum_;
  for (const auto& [in_exon, state] : exons_) {
    if (in_exon.start == position_) continue;
    Path path = in_exon.with_exon_ended(position_, /*closes_gene=*/false);
    path.score += gain;
    in_introns_.push_back({std::move(path), position_ + kShortestIntron - 1, state});
  }
}

inline void StrandDecoder::read_base(const float* row, const float* log_odds, char letter) {
  intron_sum_ += letter == 'N' ? -kCostOfUnknownBase
                               : weights_.intron_weight * std::min(0.0, log_odds[kRegionOdds - 1] + kDoubtOfIntron);
  // A bit for each state that is taken, and kNone's from the start.
  unsigned taken = 1, clashes = 0;
  for (auto& [path, state] : exons_) {
    const int read = states_.letters_read(state), place = is_forward_ ? read : 2 - read;
    path.score += weights_.coding_weight * log_odds[place];
    path.support += row[models::kCodon + place];
    state = states_.next(state, letter);
    const unsigned own = 1U << static_cast<unsigned>(state - CodonStates::kNone);
    clashes |= taken & own;
    taken |= own;
  }
  if (clashes != 0) drop_stopped_and_beaten();
}

void StrandDecoder::drop_stopped_and_beaten() {
  auto end = exons_.begin();
  for (InExon& own : exons_) {
    if (own.state == CodonStates::kNone) continue;
    if (const auto rival = std::ranges::find(exons_.begin(), end, own.state, &InExon::state); rival != end) {
      rival->path.keep_better(std::move(own.path));
    } else {
      if (&*end != &own) *end = std::move(own);
      ++end;
    }
  }
  exons_.erase(end, exons_.end());
}

void StrandDecoder::leave_introns(const float* row) {
  const double gain =
      intron_sum_ + site_odds(row, is_forward_ ? models::kAcceptor : models::kDonor) + weights_.splice_bonus;
  for (int state = 0; state < CodonStates::kMost; ++state) {
    const Path& path = introns_[state];
    if (path.lives()) join_exons({path.score + gain, path.last, position_, false, states_.letters_read(state)}, state);
  }
}

// Calls visit(path, what its score leaves out) for those that live.
template <class Visit>
void StrandDecoder::for_each_path(const Visit& visit) {
  const auto if_alive = [&](Path& path, double offset) {
    if (path.lives()) visit(path, offset);
  };
  if_alive(outside_, 0);
  for (InExon& in_exon : exons_) visit(in_exon.path, 0);
  for (Waiting& waiting : in_codons_) if_alive(waiting.path, 0);
  for (Path& path : introns_) if_alive(path, intron_sum_);
  for (Waiting& waiting : in_introns_) if_alive(waiting.path, intron_sum_);
}

void StrandDecoder::prune_and_report() {
  double best = kDead;
  for_each_path([&](const Path& path, double offset) { best = std::max(best, path.score + offset); });
  std::erase_if(exons_, [&](const InExon& in_exon) { return in_exon.path.score < best - kBeam; });
  for (Path& path : introns_) {
    if (path.score + intron_sum_ < best - kBeam) path = {};
  }

  std::shared_ptr<Exon> shared = outside_.last;
  for_each_path([&](const Path& path, double /*offset*/) {
    for (const Exon* own = path.last.get(); own != shared.get();) {
      if (own->depth >= shared->depth) {
        own = own->before.get();
      } else {
        shared = shared->before;
      }
    }
  });
  while (!shared->closes_gene) shared = shared->before;
  report_through(shared);

  settled_ = position_ - 2;
  for (const InExon& in_exon : exons_) settled_ = std::min(settled_, in_exon.path.start);
  for_each_path([&](const Path& path, double /*offset*/) {
    for (const Exon* own = path.last.get(); own->before; own = own->before.get())
      settled_ = std::min(settled_, own->range.start);
  });
  for (const Waiting& waiting : in_codons_) settled_ = std::min(settled_, waiting.path.start);
}

void StrandDecoder::report_through(const std::shared_ptr<Exon>& last) {
  std::vector<std::shared_ptr<Exon>> exons;
  // One link at a time, as a long chain would be freed by recursion.
  for (std::shared_ptr<Exon> exon = last; exon->before; exon = std::move(exons.back()->before)) exons.push_back(exon);

  for (auto exon = exons.rbegin(); exon != exons.rend();) {
    const Exon& first = **exon;
    FoundGene gene{{.strand = strand_}};
    io::Transcript& transcript = gene.transcript;
    bool is_closed = false;
    for (; exon != exons.rend() && !is_closed; ++exon) {
      transcript.coding.push_back((*exon)->range);
      gene.score += (*exon)->support;
      is_closed = (*exon)->closes_gene;
    }
    const int64_t length = transcript.coding_length();
    transcript.exons = transcript.coding;
    transcript.phase = (is_forward_ ? 3 - first.letters_read : first.letters_read + length) % 3;
    transcript.has_start = is_forward_ ? first.opens_gene : is_closed;
    transcript.has_stop = is_forward_ ? is_closed : first.opens_gene;
    gene.score /= static_cast<double>(length);
    if (length >= kShortestGene) found.push_back(std::move(gene));
  }
}

void StrandDecoder::finish() {
  Path best = outside_;
  const auto weigh_cut_off = [&](Path path, double offset) {
    path.score += offset - kCostOfCutOff;
    best.keep_better(std::move(path));
  };
  for (const auto& [path, state] : exons_) {
    if (path.start < position_) weigh_cut_off(path.with_exon_ended(position_, false), 0);
  }
  for (const Path& path : introns_) weigh_cut_off(path, intron_sum_);
  for (const Waiting& waiting : in_introns_) weigh_cut_off(waiting.path, intron_sum_);
  report_through(best.last);
  settled_ = std::numeric_limits<int64_t>::max();
}

}  // namespace dnamamba::pipelines
