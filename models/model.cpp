#include "models/model.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/base/units.hpp"
#include "models/heads/base_outputs.hpp"
#include "models/heads/class_head.hpp"
#include "models/heads/hidden_head.hpp"
#include "models/heads/language_head.hpp"
#include "models/heads/per_base_head.hpp"

namespace dnamamba::models {

Model::Model(Config model_config, const WeightSource& weights)
    : config(std::move(model_config)), backbone_(config, listing_in(backbone_parameters_, weights)) {
  const Features features = backbone_.features();
  const Derivation ones = Derivation::constant(1, config.width, std::vector(config.width, 1.F));
  heads_ = {std::make_unique<LanguageHead>(features, backbone_.embeddings()), std::make_unique<HiddenHead>(features),
            std::make_unique<HiddenHead>(Features{ones, features.strands}), nullptr};
}

void Model::set_head(std::vector<std::string> classes, const WeightSource& weights, bool decoy,
                     std::optional<int64_t> aligned_length) {
  card.classes = std::move(classes);
  card.decoy = decoy;
  card.aligned_length = aligned_length;
  index.reset();
  head_parameters_.clear();
  const int64_t outputs = std::ssize(card.classes) + (decoy ? 1 : 0);
  const Declare declare = listing_in(head_parameters_, weights);
  std::unique_ptr<Head>& own = heads_[static_cast<size_t>(HeadKind::classes)];
  if (outputs == 0) {
    own.reset();
  } else if (aligned_length) {
    own = std::make_unique<PositionalHead>(backbone_.features(), outputs, *aligned_length, declare);
  } else {
    own = std::make_unique<PooledHead>(backbone_.features(), outputs, declare);
  }
}

void Model::set_taxon_head(const WeightSource& weights) {
  head_parameters_.clear();
  heads_[static_cast<size_t>(HeadKind::classes)] =
      std::make_unique<TaxonHead>(backbone_.features(), TaxonScorer(card), listing_in(head_parameters_, weights));
}

void Model::set_per_base_head(const WeightSource& weights) {
  index.reset();
  head_parameters_.clear();
  heads_[static_cast<size_t>(HeadKind::classes)] = std::make_unique<PerBaseHead>(
      backbone_.features(), BaseOutputs(card).width(), listing_in(head_parameters_, weights));
}

void Model::add_kmer_tables(const KmerShape& shape, const WeightSource& weights) {
  backbone_.add_kmer_tables(shape, listing_in(table_parameters_, weights));
}

void Model::add_copy_tables(const WeightSource& weights) {
  backbone_.add_copy_tables(listing_in(table_parameters_, weights));
}

void Model::drop_copy_tables() {
  if (!backbone_.takes_copy_hints()) return;
  Model plain(config, [this](const ParameterSpec& spec) {
    return std::ranges::find(backbone_parameters_, spec.name, &Parameter::name)->values;
  });
  plain.card = card;
  plain.card.copy_hints = false;
  *this = std::move(plain);
}

Parameters Model::parameters() const {
  Parameters all = backbone_parameters_;
  all.insert(all.end(), head_parameters_.begin(), head_parameters_.end());
  all.insert(all.end(), table_parameters_.begin(), table_parameters_.end());
  return all;
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const Parameter& parameter : parameters()) count += parameter.values.size();
  return count;
}

void Model::move_parameters_to(Arena& arena) {
  for (Parameters* list : {&backbone_parameters_, &head_parameters_, &table_parameters_}) {
    for (Parameter& parameter : *list) parameter.values = arena.upload(parameter.values);
  }
}

std::string Model::describe() const {
  std::string extras = config.mlp_width > 0 ? " with MLPs" : "";
  if (!config.attention_layers.empty())
    extras += fmt::format(" ({} of attention)", io::count_of(std::ssize(config.attention_layers), "layer"));
  if (backbone_.kmer_shape())
    extras += backbone_.patch() > 1 ? fmt::format(" on patches of {}", backbone_.patch()) : " and k-mer tables";
  if (backbone_.takes_copy_hints()) extras += " with copy hints";
  if (card.index) extras += ", with a k-mer index";
  if (config.bidirectional) extras += config.alternating ? ", alternating in direction" : ", bidirectional";
  if (config.equivariant) extras += " and equivariant";
  return fmt::format("{} {} x {}{}, {:.2f}M parameters", mixer_of(config).option_name, config.layers, config.width,
                     extras, static_cast<double>(parameter_count()) / 1e6);
}

}  // namespace dnamamba::models
