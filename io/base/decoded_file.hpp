#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/base/decompressor.hpp"
#include "io/base/input_file.hpp"

namespace dnamamba::io {

// A file's decompressed bytes. The first of them can be looked at before a reader is chosen, on a pipe too.
class DecodedFile {
 public:
  explicit DecodedFile(InputFile file);
  DecodedFile(const DecodedFile&) = delete;
  DecodedFile& operator=(const DecodedFile&) = delete;

  [[nodiscard]] const InputFile& file() const { return file_; }
  // Up to 512 bytes, which `read` gives again.
  [[nodiscard]] std::string_view start() const { return start_; }
  // Returns how many bytes it wrote: 0 only at the end.
  size_t read(std::span<char> to);

 private:
  InputFile file_;
  std::unique_ptr<Decompressor> bytes_;
  std::string start_;
  size_t start_given_ = 0;
};

}  // namespace dnamamba::io
