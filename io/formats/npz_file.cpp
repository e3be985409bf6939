#include "io/formats/npz_file.hpp"

#include <isa-l/crc.h>

#include "io/formats/little_endian.hpp"
#include "io/formats/matrix_file.hpp"

namespace dnamamba::io {
namespace {

constexpr std::string_view kMemberName = "arr_0.npy";

}  // namespace

bool starts_own_npz(std::string_view start) {
  constexpr size_t kNameLengthOffset = 26;
  const std::string named = little_endian(static_cast<uint16_t>(kMemberName.size()), uint16_t{}).append(kMemberName);
  return start.starts_with("PK\3\4") && start.find(named) == kNameLengthOffset;
}

// A zip archive with one member, stored as it is.
std::string npz_of(std::span<const float> values, const std::vector<int64_t>& shape) {
  constexpr uint16_t kVersion = 20, kFirstDayOf1980 = 0x21, kNone = 0, kOne = 1;
  const std::string name(kMemberName);
  const std::string member =
      npy_header(shape).append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  const auto size = static_cast<uint32_t>(member.size());
  const uint32_t crc = crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(member.data()), size);
  const std::string facts = little_endian(kVersion, kNone, kNone, kNone, kFirstDayOf1980, crc, size, size,
                                          static_cast<uint16_t>(name.size()), kNone);
  std::string archive = "PK\3\4" + facts + name + member;
  const std::string directory =
      "PK\1\2" + little_endian(kVersion) + facts + little_endian(kNone, kNone, kNone, uint32_t{}, uint32_t{}) + name;
  const std::string end = "PK\5\6" + little_endian(kNone, kNone, kOne, kOne, static_cast<uint32_t>(directory.size()),
                                                   static_cast<uint32_t>(archive.size()), kNone);
  return archive.append(directory).append(end);
}

}  // namespace dnamamba::io
