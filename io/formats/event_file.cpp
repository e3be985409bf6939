#include "io/formats/event_file.hpp"

#include <isa-l/crc.h>

#include <bit>

#include "io/formats/little_endian.hpp"

namespace dnamamba::io {
namespace {

// The fields' numbers in TensorFlow's event.proto and summary.proto.
constexpr int kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5;
constexpr int kSummaryValue = 1, kValueTag = 1, kValueFloat = 2;

enum class WireType : uint8_t { varint = 0, bytes = 2, fixed32 = 5 };

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

std::string field_key(int field, WireType type) { return varint(8 * field + static_cast<int>(type)); }

std::string bytes_field(int field, const std::string& bytes) {
  return field_key(field, WireType::bytes) + varint(bytes.size()) + bytes;
}

// Followed by its CRC-32C, masked as TFRecords have it.
std::string with_crc(std::string bytes) {
  const uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), ~0U);
  return bytes + little_endian(std::rotr(crc, 15) + 0xa282ead8U);
}

std::string tf_record(const std::string& event) {
  return with_crc(little_endian(uint64_t{event.size()})) + with_crc(event);
}

}  // namespace

std::string first_event() { return tf_record(bytes_field(kEventFileVersion, "brain.Event:2")); }

std::string event_of(int64_t step, std::span<const Scalar> scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += bytes_field(kSummaryValue, bytes_field(kValueTag, tag) + field_key(kValueFloat, WireType::fixed32) +
                                              little_endian(static_cast<float>(value)));
  }
  return tf_record(field_key(kEventStep, WireType::varint) + varint(step) + bytes_field(kEventSummary, summary));
}

}  // namespace dnamamba::io
