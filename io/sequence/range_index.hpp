#pragma once

#include <algorithm>
#include <vector>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

// Finds the items of one contig that overlap a range. An item has a `span()`.
template <class Item>
class RangeIndex {
 public:
  explicit RangeIndex(std::vector<Item> items) : items_(std::move(items)) {
    std::ranges::sort(items_, {}, [](const Item& item) { return item.span().start; });
    int64_t end = 0;
    for (const Item& item : items_) furthest_ends_.push_back(end = std::max(end, item.span().end));
  }

  template <class Visit>
  void for_each_in(Range range, const Visit& visit) const {
    auto item = items_.begin() + (std::ranges::upper_bound(furthest_ends_, range.start) - furthest_ends_.begin());
    for (; item != items_.end() && item->span().start < range.end; ++item) {
      if (item->span().end > range.start) visit(*item);
    }
  }

 private:
  std::vector<Item> items_;
  std::vector<int64_t> furthest_ends_;  // of each item and those before it
};

}  // namespace dnamamba::io
