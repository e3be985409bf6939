#include "io/base/decoded_file.hpp"

#include <utility>

namespace dnamamba::io {

DecodedFile::DecodedFile(InputFile file) : file_(std::move(file)), bytes_(make_decompressor(file_)) {
  constexpr size_t kStartBytes = 512;
  start_.resize(kStartBytes);
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < kStartBytes; filled += count)
    count = bytes_->read(std::span(start_).subspan(filled));
  start_.resize(filled);
}

size_t DecodedFile::read(std::span<char> to) {
  if (start_given_ == start_.size()) return bytes_->read(to);
  const size_t count = start_.copy(to.data(), to.size(), start_given_);
  start_given_ += count;
  return count;
}

}  // namespace dnamamba::io
