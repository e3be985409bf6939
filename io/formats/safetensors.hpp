// The safetensors format: the length of a JSON header, the header, then the arrays' bytes.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

struct StoredArray {
  std::string dtype;  // such as F32 or BF16
  std::vector<int64_t> shape;
  std::string_view bytes;
};

using StoredArrays = std::map<std::string, StoredArray>;

// Maps the file, so its sizes and checksum can be checked before anything is allocated.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const StoredArrays& arrays() const { return arrays_; }
  [[nodiscard]] std::string checksum() const;

 private:
  std::string name_;
  std::shared_ptr<void> mapping_;
  std::string_view bytes_;
  StoredArrays arrays_;
};

// The first array starts at a multiple of the alignment. Returns the file's checksum.
std::string write_safetensors(const std::filesystem::path& path, const StoredArrays& arrays, size_t alignment = 8);

}  // namespace dnamamba::io
