#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/formats/sheet.hpp"

namespace dnamamba::pipelines {

// Tells apart the taxa of a sheet that share a name, as GTDB's genus and family often do. The one of the lowest rank
// keeps the name, and the others become `NAME (rank)`.
class RankedNames {
 public:
  explicit RankedNames(const io::Sheet& sheet);

  [[nodiscard]] std::string taxon_of(const io::Sheet::Row& row) const;
  // The nearest above the row's rank that has the name in its parent column. Empty for none.
  [[nodiscard]] std::string parent_of(const io::Sheet::Row& row) const;

 private:
  using Ranks = std::map<int, std::string>;  // by depth

  [[nodiscard]] std::optional<int> depth_of(const io::Sheet::Row& row) const;
  [[nodiscard]] std::string name_at(const std::string& name, int depth) const;

  std::map<std::string, Ranks> ranks_;
};

}  // namespace dnamamba::pipelines
