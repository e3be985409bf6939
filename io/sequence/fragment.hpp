#pragma once

#include <functional>
#include <optional>

#include "io/sequence/record.hpp"

namespace dnamamba::io {

// What gets one result: a record, or the first and the second mate of a pair under the name that they share.
struct Fragment {
  Record first;
  std::optional<Record> second;
  int64_t settled = 0;  // every record with a lower number is in this fragment or an earlier one
};

// Both are empty at the end, and stay so.
using RecordSource = std::function<std::optional<Record>()>;
using FragmentSource = std::function<std::optional<Fragment>()>;

}  // namespace dnamamba::io
