#pragma once

#include <cctype>
#include <string>
#include <utility>
#include <vector>

namespace dnamamba::test {

struct TwoBitLayout {
  bool is_big_endian = false;
  int version = 0;
  bool stores_backwards = false;  // the last record's data comes first
};

// A 2bit file of those names and letters, with N as gaps and lower case as masks.
inline std::string two_bit(const std::vector<std::pair<std::string, std::string>>& records, TwoBitLayout layout = {}) {
  const auto number = [&](uint64_t value, size_t size = 4) {
    std::string bytes;
    for (size_t i = 0; i < size; ++i)
      bytes += static_cast<char>(value >> 8 * (layout.is_big_endian ? size - 1 - i : i));
    return bytes;
  };
  const auto blocks = [&](const std::string& letters, const char* members) {
    std::string starts, lengths;
    for (size_t start = letters.find_first_of(members); start != std::string::npos;) {
      const size_t end = std::min(letters.size(), letters.find_first_not_of(members, start));
      starts += number(start);
      lengths += number(end - start);
      start = letters.find_first_of(members, end);
    }
    return number(starts.size() / 4) + starts + lengths;
  };
  const size_t offset_size = layout.version == 1 ? 8 : 4;
  size_t first_offset = 16;
  for (const auto& [name, letters] : records) first_offset += 1 + name.size() + offset_size;
  std::vector<size_t> offsets(records.size());
  std::string data;
  for (size_t turn = 0; turn < records.size(); ++turn) {
    const size_t index = layout.stores_backwards ? records.size() - 1 - turn : turn;
    const std::string& letters = records[index].second;
    offsets[index] = first_offset + data.size();
    data += number(letters.size()) + blocks(letters, "Nn") + blocks(letters, "acgtn") + number(0);
    for (size_t i = 0; i < letters.size(); ++i) {
      if (i % 4 == 0) data += '\0';
      const size_t code = std::string_view("TCAGN").find(static_cast<char>(std::toupper(letters[i]))) % 4;
      data.back() = static_cast<char>(static_cast<uint8_t>(data.back()) | code << (6 - 2 * (i % 4)));
    }
  }
  std::string file = number(0x1a412743) + number(layout.version) + number(records.size()) + number(0);
  for (size_t i = 0; i < records.size(); ++i)
    file += number(records[i].first.size(), 1) + records[i].first + number(offsets[i], offset_size);
  return file + data;
}

}  // namespace dnamamba::test
