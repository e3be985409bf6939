#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

inline constexpr const char* kUnclassified = "unclassified";
// Taxa without a taxid are numbered from here where a format demands one.
inline constexpr int64_t kFirstStandInTaxid = 2'000'000'000;
inline constexpr int64_t kVirusesTaxid = 10239;

struct Taxon {
  std::string name;
  std::string parent;  // empty for the root
  int64_t taxid = 0;   // 0 for none
  std::string rank;
};

// A tree whose leaves are a model's classes. Taxon 0 is the root, the classes follow in order, and then their
// ancestors. In an open tree a read may belong to a taxon and to none of its classes, and a taxon needs no class.
class Taxonomy {
 public:
  static constexpr size_t kRoot = 0;
  enum class Kind : uint8_t { closed, open };

  // A class or parent that `described` leaves out hangs from the root. Throws Error unless they form such a tree.
  Taxonomy(const std::vector<std::string>& classes, const std::vector<Taxon>& described, Kind kind = Kind::closed);

  [[nodiscard]] bool is_open() const { return kind_ == Kind::open; }

  [[nodiscard]] static size_t of_class(size_t label) { return label + 1; }
  [[nodiscard]] size_t class_count() const { return class_count_; }
  [[nodiscard]] bool is_class(size_t taxon) const { return taxon != kRoot && taxon <= class_count_; }

  [[nodiscard]] size_t size() const { return taxa_.size(); }
  [[nodiscard]] const Taxon& operator[](size_t taxon) const { return taxa_[taxon]; }
  [[nodiscard]] size_t parent(size_t taxon) const { return parents_[taxon]; }
  [[nodiscard]] const std::vector<size_t>& children(size_t taxon) const { return children_[taxon]; }
  // In a closed tree, a call of such a taxon is certain whatever the read, and so says nothing. The root is one.
  [[nodiscard]] bool holds_every_class(size_t taxon) const { return classes_within_[taxon] == class_count_; }
  // A taxon contains itself.
  [[nodiscard]] bool contains(size_t clade, size_t taxon) const;
  [[nodiscard]] size_t common_ancestor(size_t first, size_t second) const;
  // The child of the root that contains it. The root's is the root.
  [[nodiscard]] size_t domain_of(size_t taxon) const;

  // What a call at this taxon is called: the root is `unclassified`.
  [[nodiscard]] std::string label(size_t taxon) const { return taxon == kRoot ? kUnclassified : taxa_[taxon].name; }
  // Its taxid or a stand-in, and 0 for the root.
  [[nodiscard]] int64_t number(size_t taxon) const;
  // By name, else by number, else by name in another letter case, else by a common name. Never the root.
  [[nodiscard]] std::optional<size_t> find(const std::string& text) const;

  // Each taxon's value with those of all below it.
  template <class T>
  [[nodiscard]] std::vector<T> clade_sums(std::vector<T> values) const {
    for (const size_t taxon : deepest_first_) values[parents_[taxon]] += values[taxon];
    return values;
  }

  struct Listed {
    size_t taxon = kRoot;
    int depth = 0;  // 1 below the root
  };

  // The taxa below the root whose clade's value is above `least`: depth first, and siblings by falling value.
  [[nodiscard]] std::vector<Listed> depth_first(const std::vector<double>& clade_values, double least) const;

 private:
  void order_by_depth();
  void check_taxids() const;

  Kind kind_;
  size_t class_count_;
  std::vector<Taxon> taxa_;
  std::vector<size_t> parents_, depths_, deepest_first_, classes_within_;
  std::vector<std::vector<size_t>> children_;
};

// The same for two names that differ only in letter case, blanks or stray punctuation.
std::string label_key(const std::string& name);

// Such as "human", for a few hosts and organisms that users name that way. Empty for any other.
std::string_view common_name(int64_t taxid);

// Why this cannot name a taxon, or empty if it can.
std::string fault_in_taxon_name(const std::string& name);

}  // namespace dnamamba::io
