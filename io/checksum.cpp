#include "io/checksum.hpp"

#include <htslib/hts.h>

#include <array>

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

}  // namespace dnamamba::io
