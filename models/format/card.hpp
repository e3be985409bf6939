// dnamamba.json: what a model is for and where it came from.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/base/json.hpp"
#include "io/sequence/taxonomy.hpp"
#include "models/format/calibration.hpp"
#include "models/format/kmer_codes.hpp"

namespace dnamamba::models {

// A model states the lowest version that can describe it: 2 for one with an index, labels for each base,
// alternating layers, copy hints or a contrastive objective, and else 1.
inline constexpr int kFormatVersion = 2;
inline constexpr size_t kMostClasses = 65536;
inline constexpr int64_t kLongestCard = int64_t{256} << 20U;  // it lists every class and training file
inline constexpr int64_t kMostAlignedWeights = 262144;        // positions times outputs

enum class Strands : uint8_t { forward, both };
enum class Pool : uint8_t { mean, last };
// The last three label each base.
enum class Task : uint8_t { classification, multi_label, regression, genes, intervals, signal };
inline constexpr std::array<std::string_view, 6> kTaskNames{"classification", "multi-label", "regression",
                                                            "genes",          "intervals",   "signal"};

inline constexpr size_t kMostIntervalClasses = 64;
// The sites are in the order of GeneColumn.
inline constexpr std::array<std::string_view, 5> kGeneClasses{"donor", "acceptor", "start", "stop", "coding"};

// What a gene's score is made of. Neighbouring bases say much the same, so each counts for far less than a site.
struct Decoding {
  double coding_weight = 0.0125, intron_weight = 0.0004;  // of a base's log-odds
  double splice_bonus = 0;                                // beside a site's
};

// What a model can be asked for.
enum class Ability : uint8_t { embed, classify, score_sequences, score_variants, generate, annotate, explain };
inline constexpr std::array<std::string_view, 7> kAbilityNames{"embed",    "classify", "score",  "score --variants",
                                                               "generate", "annotate", "explain"};

// A model with an index also classifies each piece alone, so this sets how short a foreign stretch it can find.
inline constexpr int64_t kLongestTaxonPiece = 1024;
inline constexpr int64_t kShortestLongRead = 500;

// Of a classifier that looks k-mers up. Taxa are given by their place in its tree.
struct IndexCard {
  // What training found of the root or a modelled taxon.
  struct Rates {
    // The shares of its reads of which this is the lowest modelled taxon: those of whole classes, and the others.
    double whole = 0, prior = 0;
    // Of dropping it by composition, for short and for long reads: the share of its own that stay, and of other
    // domains' that go.
    std::array<double, 2> leak{}, loss{};
  };

  int64_t kmer_length = 0;
  std::vector<int64_t> densities;  // one for each table
  std::vector<size_t> modelled;    // those that it can name without a hit, each after its parent
  std::vector<size_t> sampled;     // the classes of which the index holds only a part
  std::string spot_checksum;
  std::vector<Rates> rates;  // the root's, then those of `modelled`; empty until training ends
  double class_prior = 0;    // the mean share of a whole class

  // The place in `rates` of the lowest modelled taxon that holds this one.
  [[nodiscard]] size_t place_of_group(size_t taxon, const io::Taxonomy& taxonomy) const;
};

struct Card {
  std::optional<int64_t> context;  // the trained length
  bool masked = false;             // its objective
  bool contrastive = false;        // whether it was last trained to embed, and not to predict bases
  bool copy_hints = false;
  bool alternating = false;  // as its config says, which decides the format version
  Strands strands = Strands::both;
  KmerShape kmers;
  Pool pool = Pool::mean;
  std::optional<int64_t> aligned_length;  // where the head has weights for each position, and takes no other length
  Task task = Task::classification;
  std::vector<std::string> classes;            // the names of the head's outputs; empty without a head
  double value_mean = 0, value_deviation = 1;  // a regression's output is in deviations from the mean
  bool stranded = false;                       // whether each strand of a base has labels of its own
  Decoding decoding;                           // for genes
  bool takes_reads = true;                     // false for a table's sequences, which have no adapters to screen out
  bool decoy = false;                          // whether the head has one more output, for random sequence
  std::vector<io::Taxon> taxa;                 // what is known of the classes and their ancestors
  std::optional<IndexCard> index;
  Calibration both_strands, forward_strand;
  std::map<std::string, std::string> checksums;  // MD5 by file name
  io::Json provenance = io::Json::object();

  [[nodiscard]] bool labels_bases() const { return task >= Task::genes; }
  // Whether its head gives numbers, and not probabilities.
  [[nodiscard]] bool gives_values() const { return task == Task::regression || task == Task::signal; }
  // Why its training does not fit it for that, or empty if it does.
  [[nodiscard]] std::string_view why_it_cannot(Ability ability) const;
  [[nodiscard]] io::Taxonomy taxonomy() const {
    return {classes, taxa, index ? io::Taxonomy::Kind::open : io::Taxonomy::Kind::closed};
  }

  static Card from_json(const io::Json& json, const std::string& source);
  [[nodiscard]] io::Json to_json() const;
};

}  // namespace dnamamba::models
