#include "pipelines/datasets/taxon_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {
namespace {

// With fewer species, a model learns those genomes and not their group.
constexpr int64_t kFewestSpecies = 8;

// Every taxon that a lineage names, before those that the model has no use for are left out. The root is the first, and
// parents come before their children.
class GrowingTree {
 public:
  explicit GrowingTree(const models::Card* stock) : nodes_(1) {
    if (stock == nullptr) return;
    const io::Taxonomy taxonomy = stock->taxonomy();
    of_stock_.resize(taxonomy.size());
    for (std::vector<size_t> waiting{io::Taxonomy::kRoot}; !waiting.empty();) {
      const size_t parent = waiting.back();
      waiting.pop_back();
      for (const size_t child : taxonomy.children(parent)) {
        of_stock_[child] = add_node(taxonomy[child], of_stock_[parent]);
        nodes_.back().is_kept = nodes_.back().is_named = true;
        nodes_.back().is_class = nodes_.back().is_whole = taxonomy.is_class(child);
        waiting.push_back(child);
      }
    }
    for (const size_t taxon : stock->index->sampled) nodes_[of_stock_[taxon]].is_whole = false;
    for (const size_t taxon : stock->index->modelled) modelled_.push_back(of_stock_[taxon]);
  }

  void add(const TaxonFiles::File& file) {
    io::Lineage lineage = file.lineage;
    // The lineages of other files pass through the main ranks only.
    if (!file.is_indexed() && !io::main_rank(lineage.back().rank)) lineage.pop_back();
    size_t node = 0, known = lineage.size();
    while (known > 0 && (node = find(lineage[known - 1])) == 0) --known;
    for (; known < lineage.size(); ++known) node = add_node(lineage[known], node);
    of_files_.push_back(node);
    Node& own = nodes_[node];
    if (file.part.value_or(io::Part::train) == io::Part::train)
      own.species = file.extent == Extent::example && own.taxon.rank != io::kMainRanks.back() ? kFewestSpecies : 1;
    if (!file.is_indexed()) return;
    own.is_class = true;
    own.is_whole |= file.extent == Extent::whole;
    for (; node != 0; node = nodes_[node].parent) nodes_[node].is_kept = true;
  }

  // A group is learnt by telling it from what lies beside it. Under the root that must be a wide choice, or everything
  // unknown would be taken for one of the few.
  void choose_modelled() {
    std::vector<int64_t> species(nodes_.size());
    std::vector<bool> holds_sample(nodes_.size()), is_wanted(nodes_.size());
    for (size_t node = nodes_.size(); node-- > 1;) {
      species[node] += nodes_[node].species;
      species[nodes_[node].parent] += species[node];
      if (holds_sample[node] || (nodes_[node].is_class && !nodes_[node].is_whole))
        holds_sample[node] = holds_sample[nodes_[node].parent] = true;
    }
    for (size_t node = nodes_.size(); node-- > 1;) {
      const size_t parent = nodes_[node].parent;
      const bool is_learnable = (species[node] >= kFewestSpecies || holds_sample[node]) &&
                                species[parent] - species[node] >= (parent == 0 ? kFewestSpecies : 1);
      is_wanted[node] = is_learnable || (is_wanted[node] && parent != 0);
      if (is_wanted[node]) is_wanted[parent] = true;
    }
    is_wanted[0] = true;
    for (size_t node = 1; node < nodes_.size(); ++node) {
      is_wanted[node] = is_wanted[node] && is_wanted[nodes_[node].parent];
      if (!is_wanted[node]) continue;
      modelled_.push_back(node);
      nodes_[node].is_kept = true;
    }
  }

  TaxonTree finish() {
    name_apart();
    TaxonTree tree;
    for (const Node& node : nodes_) {
      if (!node.is_kept) continue;
      tree.taxa.emplace_back(node.taxon).parent = nodes_[node.parent].taxon.name;
      if (node.is_class) tree.classes.push_back(node.taxon.name);
    }
    if (tree.classes.empty() || tree.classes.size() > models::kMostClasses)
      throw Error(fmt::format("give genomes to index for 1 to {} taxa; examples and held-out files stay out",
                              models::kMostClasses));
    const io::Taxonomy taxonomy = tree.taxonomy();
    std::map<std::string, size_t> places{{"", io::Taxonomy::kRoot}};
    for (size_t taxon = 1; taxon < taxonomy.size(); ++taxon) places[taxonomy[taxon].name] = taxon;
    const auto place_of = [&](size_t node) {
      while (node != 0 && !nodes_[node].is_kept) node = nodes_[node].parent;
      return places.at(nodes_[node].taxon.name);
    };
    std::ranges::transform(modelled_, std::back_inserter(tree.modelled), place_of);
    std::ranges::transform(of_files_, std::back_inserter(tree.of_files), place_of);
    std::ranges::transform(of_stock_, std::back_inserter(tree.of_stock), place_of);
    for (size_t node = 1; node < nodes_.size(); ++node) {
      if (nodes_[node].is_class && !nodes_[node].is_whole) tree.sampled.push_back(place_of(node));
    }
    return tree;
  }

 private:
  struct Node {
    io::Taxon taxon;
    size_t parent = 0;
    int64_t species = 0;  // that its own files stand for
    bool is_kept = false, is_class = false, is_whole = false;
    bool is_named = false;  // by an earlier model, so the name must stay
  };

  // Without what `name_apart` may have added.
  static std::pair<std::string, std::optional<size_t>> key_of(const io::Taxon& taxon) {
    const std::string suffix = " (" + taxon.rank + ")";
    return {taxon.name.substr(0, taxon.name.size() - (taxon.name.ends_with(suffix) ? suffix.size() : 0)),
            io::main_rank(taxon.rank)};
  }

  // 0 if it is new.
  [[nodiscard]] size_t find(const io::Taxon& taxon) const {
    if (const auto same = by_taxid_.find(taxon.taxid); same != by_taxid_.end()) return same->second;
    const auto same = by_name_.find(key_of(taxon));
    // With two taxids they are homonyms, as a stick insect and a bacterium are both Bacillus.
    return same == by_name_.end() || (taxon.taxid != 0 && nodes_[same->second].taxon.taxid != 0) ? 0 : same->second;
  }

  size_t add_node(const io::Taxon& taxon, size_t parent) {
    if (const std::string fault = io::fault_in_taxon_name(taxon.name); !fault.empty()) throw Error(fault);
    if (taxon.taxid != 0) by_taxid_[taxon.taxid] = nodes_.size();
    by_name_.emplace(key_of(taxon), nodes_.size());
    nodes_.push_back({taxon, parent});
    return nodes_.size() - 1;
  }

  // Of taxa that share a name, the lowest keeps it.
  void name_apart() {
    std::set<std::string> taken;
    for (const Node& node : nodes_) {
      if (node.is_named) taken.insert(node.taxon.name);
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (node->is_named || !node->is_kept) continue;
      std::string& name = node->taxon.name;
      if (taken.contains(name)) name += " (" + node->taxon.rank + ")";
      if (taken.contains(name)) name += fmt::format(" {}", taken.size());
      taken.insert(name);
    }
  }

  std::vector<Node> nodes_;
  std::map<int64_t, size_t> by_taxid_;
  std::map<std::pair<std::string, std::optional<size_t>>, size_t> by_name_;
  std::vector<size_t> modelled_, of_files_, of_stock_;
};

}  // namespace

TaxonTree plant_tree(const TaxonFiles& listed) {
  GrowingTree tree(nullptr);
  for (const TaxonFiles::File& file : listed.files) tree.add(file);
  tree.choose_modelled();
  return tree.finish();
}

TaxonTree graft_tree(const TaxonFiles& listed, const models::Card& stock) {
  GrowingTree tree(&stock);
  for (const TaxonFiles::File& file : listed.files) tree.add(file);
  return tree.finish();
}

}  // namespace dnamamba::pipelines
