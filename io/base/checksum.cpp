#include "io/base/checksum.hpp"

#include <htslib/hts.h>

#include <array>
#include <fstream>

#include "io/base/files.hpp"

namespace dnamamba::io {

Checksum::Checksum() : context_(hts_md5_init(), hts_md5_destroy) {
  if (!context_) throw std::bad_alloc();
}

Checksum& Checksum::add(std::string_view bytes) {
  if (!bytes.empty()) hts_md5_update(context_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Checksum::finish() {
  std::array<unsigned char, 16> digest{};
  std::array<char, 33> hex{};
  hts_md5_final(digest.data(), context_.get());
  hts_md5_hex(hex.data(), digest.data());
  return hex.data();
}

std::string checksum_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(size_t{1} << 20U, '\0');
  Checksum checksum;
  while (file) {
    file.read(block.data(), std::ssize(block));
    checksum.add({block.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) fail_with_errno(path, "cannot read it");
  return checksum.finish();
}

}  // namespace dnamamba::io
