// The one rule by which a contig's name in one file is found in another: `1` is `chr1`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dnamamba::io {

// The same for UCSC's, Ensembl's and, for human chromosomes, RefSeq's name of a contig, in any letter case.
std::string contig_key(std::string_view name);

// The name with its `chr` taken off or put on.
std::string other_spelling(std::string_view name);

class ContigNames {
 public:
  void add(const std::string& name);

  // The name itself, or else the only one with its key. Empty if there is neither.
  [[nodiscard]] std::optional<std::string> match(const std::string& name) const;
  // The same, with a note the first time that it takes one name for another.
  std::optional<std::string> find(const std::string& name);
  // Of what `find` gives, among all that were added.
  std::optional<size_t> find_index(const std::string& name);

 private:
  size_t count_ = 0;
  std::unordered_map<std::string, size_t> names_;
  std::unordered_map<std::string, std::vector<std::string>> by_key_;
  bool has_noted_ = false;
};

}  // namespace dnamamba::io
