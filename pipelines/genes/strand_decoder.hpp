// Viterbi decoding of one strand's genes from a gene model's probabilities.
#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "models/format/card.hpp"
#include "pipelines/genes/codon_states.hpp"

namespace dnamamba::pipelines {

struct FoundGene {
  io::Transcript transcript;  // its exons are its coding parts
  double score = 0;           // the mean probability of its bases' places in their codons
};

// A gene runs from ATG to its first stop codon in frame, through GT-AG or GC-AG introns, and may be cut off by either
// end of the range. It scores its sites' and its bases' log-odds against there being none. Both strands are read from
// left to right, so that a gene can be given as soon as every live path agrees on it.
class StrandDecoder {
 public:
  StrandDecoder(io::Range range, io::Strand strand, const models::Decoding& weights);

  // Rows of both strands' columns for the next bases. `letters` are theirs, with one before and two after.
  void add(std::span<const float> rows, std::string_view letters);
  // After the last base.
  void finish();

  std::deque<FoundGene> found;  // from left to right
  // No gene that is yet to be found starts before it.
  [[nodiscard]] int64_t settled() const { return settled_; }

 private:
  static constexpr double kDead = -std::numeric_limits<double>::infinity();

  // Paths share their exons as a tree, whose root has been reported.
  struct Exon {
    io::Range range;
    bool opens_gene = false;
    int letters_read = 0;  // of the codon in which it starts
    bool closes_gene = false;
    double support = 0;
    int64_t depth = 0;
    std::shared_ptr<Exon> before;
  };

  struct Path {
    double score = kDead;
    std::shared_ptr<Exon> last;
    // Of the exon that it is in.
    int64_t start = 0;
    bool opens_gene = false;  // with a start or a stop codon
    int letters_read = 0;
    double support = 0;

    [[nodiscard]] bool lives() const { return score > kDead; }
    [[nodiscard]] Path with_exon_ended(int64_t end, bool closes_gene) const;
    void keep_better(Path&& other);
  };

  // A path that is inside a gene's first or last codon, or an intron's shortest length.
  struct Waiting {
    Path path;
    int64_t until = 0;
    int state = 0;  // kNone for one that leaves its gene
  };

  struct InExon {
    Path path;
    int state = 0;
  };

  void join_exons(Path&& path, int state);
  void release_waiting();
  void score_codons(const float* row);
  void begin_codon(uint8_t signals);
  void enter_introns(const float* row);
  void drop_stopped_and_beaten();
  void read_base(const float* row, const float* log_odds, char letter);
  void leave_introns(const float* row);
  template <class Visit>
  void for_each_path(const Visit& visit);
  void prune_and_report();
  void report_through(const std::shared_ptr<Exon>& last);

  io::Strand strand_;
  bool is_forward_;
  models::Decoding weights_;
  CodonStates states_;
  int64_t position_, settled_;
  Path outside_;
  std::vector<InExon> exons_;  // the few that live, at most one in each state
  std::array<Path, CodonStates::kMost> introns_;
  double intron_sum_ = 0;  // what every base has added to all paths in introns, which leave it out of their scores
  std::deque<Waiting> in_codons_, in_introns_;
};

}  // namespace dnamamba::pipelines
