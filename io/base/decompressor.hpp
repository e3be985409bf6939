#pragma once

#include <memory>
#include <span>

#include "io/base/input_file.hpp"

namespace dnamamba::io {

// A file's bytes after plain, gzip, BGZF or zstd decoding. Truncation and damage throw.
class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Returns how many bytes it wrote: 0 only at the end.
  virtual size_t read(std::span<char> to) = 0;
};

// The file must outlive the result.
std::unique_ptr<Decompressor> make_decompressor(InputFile& file);

}  // namespace dnamamba::io
