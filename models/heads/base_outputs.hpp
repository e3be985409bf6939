// What a model with a label for each base says, column by column.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/format/card.hpp"

namespace dnamamba::models {

// A gene model's columns for one strand: a softmax over regions, and another over sites. A donor is an intron's first
// base and an acceptor its last. A start or a stop is its codon's middle base.
enum GeneColumn : uint8_t {
  kOutside,
  kUtrIntron,
  kCodingIntron,
  kUtrExon,
  kCodon,  // its first, second and third base
  kNoSite = kCodon + 3,
  kDonor,
  kAcceptor,
  kStart,
  kStop,
  kGeneColumns,
};

// One class on one strand, as users see it.
struct BaseTrack {
  size_t of_class = 0;
  std::optional<io::Strand> strand;
  int64_t first_column = 0, columns = 1;

  // What follows its class's name.
  [[nodiscard]] const char* strand_ending() const {
    if (!strand) return "";
    return *strand == io::Strand::forward ? ".plus" : ".minus";
  }

  [[nodiscard]] float in(const float* row) const {
    float sum = 0;
    for (int64_t i = 0; i < columns; ++i) sum += row[first_column + i];
    return sum;
  }
};

// A stranded model has columns for the strand that it reads, and then as many for the other.
class BaseOutputs {
 public:
  explicit BaseOutputs(const Card& card);

  [[nodiscard]] int64_t width() const { return width_; }
  // Column c of the reverse complement is column (c + shift) % width of the sequence.
  [[nodiscard]] int64_t reverse_shift() const { return reverse_shift_; }
  [[nodiscard]] const std::vector<BaseTrack>& tracks() const { return tracks_; }

  // Turns rows of logits, each summed over so many strands, into probabilities or the signal's units.
  void activate(std::span<float> rows, size_t strands) const;

 private:
  Task task_;
  double mean_, deviation_;
  int64_t width_ = 0, reverse_shift_ = 0;
  std::vector<BaseTrack> tracks_;
};

}  // namespace dnamamba::models
