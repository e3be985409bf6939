#pragma once

#include <array>
#include <string>
#include <vector>

#include "io/sequence/kmer_table.hpp"
#include "models/backbone.hpp"
#include "models/format/card.hpp"
#include "models/heads/taxon_head.hpp"

namespace dnamamba::models {

enum class HeadKind : uint8_t {
  language,  // LanguageHead
  hidden,    // HiddenHead
  residual,  // the same without the norm's weight, for a backbone that stopped early
  classes,   // PooledHead, PositionalHead, TaxonHead or PerBaseHead, where the model has one
};

inline constexpr size_t kHeadKinds = 4;

// A backbone, its heads, their parameters and their card. PreparedModel runs it, and TrainableModel trains it.
class Model {
 public:
  Model(Config model_config, const WeightSource& weights);

  // Replaces any class head that it has; no classes leave it without one. A decoy is one more output, after them. With
  // an aligned length, the head has weights of its own for each position.
  void set_head(std::vector<std::string> classes, const WeightSource& weights, bool decoy = false,
                std::optional<int64_t> aligned_length = {});
  // The same with the head for the classes, tree, index and context that the card states.
  void set_taxon_head(const WeightSource& weights);
  // The same for a card that labels bases.
  void set_per_base_head(const WeightSource& weights);
  void add_kmer_tables(const KmerShape& shape, const WeightSource& weights);
  void add_copy_tables(const WeightSource& weights);
  // Keeps only the backbone's weights and the card. The model must have no class head.
  void drop_copy_tables();

  [[nodiscard]] const Backbone& backbone() const { return backbone_; }
  // Null if it has none.
  [[nodiscard]] const Head* head(HeadKind kind) const { return heads_[static_cast<size_t>(kind)].get(); }
  [[nodiscard]] const TaxonHead* taxon_head() const { return dynamic_cast<const TaxonHead*>(head(HeadKind::classes)); }

  [[nodiscard]] const Parameters& backbone_parameters() const { return backbone_parameters_; }
  [[nodiscard]] const Parameters& head_parameters() const { return head_parameters_; }
  // Of its k-mer tables or its copy tables.
  [[nodiscard]] const Parameters& table_parameters() const { return table_parameters_; }
  [[nodiscard]] Parameters parameters() const;
  [[nodiscard]] int64_t parameter_count() const;

  // For training.
  void move_parameters_to(Arena& arena);
  // Where the parameters are.
  [[nodiscard]] Device device() const { return backbone_parameters_[0].values.device; }

  // Such as "mamba1 12 x 128, 1.40M parameters".
  [[nodiscard]] std::string describe() const;

  Config config;
  Card card;
  std::optional<io::KmerIndex> index;  // it goes with a TaxonHead

 private:
  Parameters backbone_parameters_, head_parameters_, table_parameters_;
  Backbone backbone_;
  std::array<std::unique_ptr<Head>, kHeadKinds> heads_;
};

}  // namespace dnamamba::models
