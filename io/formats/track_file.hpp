// Values along sequences, for genome browsers.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

class TrackFile {
 public:
  struct Sequence {
    std::string name;
    int64_t length = 0;
  };

  struct Value {
    Range range;
    float value = 0;
  };

  TrackFile() = default;
  TrackFile(const TrackFile&) = delete;
  TrackFile& operator=(const TrackFile&) = delete;
  virtual ~TrackFile() = default;

  // If so, `declare` must be given them all before any value.
  [[nodiscard]] virtual bool lists_sequences() const { return false; }
  virtual void declare(const std::vector<Sequence>& /*sequences*/) {}

  // In the order of the sequences, and then of position.
  virtual void write(const std::string& sequence, std::span<const Value> values) = 0;
  virtual void commit() = 0;
};

// bigWig for a name that ends in .bw or .bigwig, and otherwise bedGraph with so many decimals.
std::unique_ptr<TrackFile> open_track(const std::string& path, int decimals = 4);

}  // namespace dnamamba::io
