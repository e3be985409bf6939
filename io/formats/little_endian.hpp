#pragma once

#include <bit>
#include <string>

namespace dnamamba::io {

// The numbers' bytes in a row, each as wide as its type.
template <class... Numbers>
std::string little_endian(Numbers... numbers) {
  static_assert(std::endian::native == std::endian::little);
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

}  // namespace dnamamba::io
