#include "io/formats/safetensors.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/json.hpp"
#include "io/base/output_file.hpp"

namespace dnamamba::io {
namespace {

constexpr size_t kLengthBytes = sizeof(uint64_t);

[[noreturn]] void fail(const std::string& name, std::string_view cause) {
  throw Error(fmt::format("{}: {}; copy or download the model again", name, cause));
}

// 0 for a type that no model of ours holds.
int64_t element_bytes(const std::string& dtype) {
  static const std::map<std::string, int64_t> sizes{{"F64", 8}, {"I64", 8},  {"F32", 4}, {"I32", 4},
                                                    {"F16", 2}, {"BF16", 2}, {"U8", 1}};
  const auto found = sizes.find(dtype);
  return found == sizes.end() ? 0 : found->second;
}

StoredArray locate(const std::string& file, const std::string& name, const Json& entry, std::string_view data) {
  StoredArray array{entry.at("dtype"), entry.at("shape"), {}};
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (end > data.size()) fail(file, fmt::format("it is truncated inside tensor {}", name));
  int64_t size = element_bytes(array.dtype);
  bool valid = size > 0 && begin <= end;
  for (const int64_t extent : array.shape) valid = valid && extent >= 0 && !__builtin_mul_overflow(size, extent, &size);
  if (!valid || static_cast<uint64_t>(size) != end - begin) {
    fail(file, fmt::format("the type, shape and size of tensor {} disagree", name));
  }
  array.bytes = data.substr(begin, size);
  return array;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : name_(path) {
  check_inputs({name_});
  const size_t size = std::filesystem::file_size(path);
  if (size < kLengthBytes) fail(name_, "it is truncated");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (descriptor >= 0) close(descriptor);
  if (start == MAP_FAILED) fail_with_errno(name_, "cannot read it");
  mapping_.reset(start, [size](void* mapped) { munmap(mapped, size); });
  bytes_ = {static_cast<const char*>(start), size};

  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, start, kLengthBytes);
  if (header_bytes > kLongestJson)
    fail(name_, "it is not a safetensors file, or its header passes the limit of 16 MiB");
  if (header_bytes > size - kLengthBytes) fail(name_, "it is truncated inside its header");
  const Json header = parse_json(bytes_.substr(kLengthBytes, header_bytes), name_);
  try {
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__")
        arrays_[name] = locate(name_, name, entry, bytes_.substr(kLengthBytes + header_bytes));
    }
  } catch (const Json::exception&) {
    fail(name_, "its header is not that of a safetensors file");
  }
  // Otherwise a small file could ask for any amount of memory.
  size_t claimed = 0;
  for (const auto& [name, array] : arrays_) claimed += array.bytes.size();
  if (claimed > size) fail(name_, "its tensors overlap");
}

std::string SafetensorsFile::checksum() const { return Checksum().add(bytes_).finish(); }

std::string write_safetensors(const std::filesystem::path& path, const StoredArrays& arrays, size_t alignment) {
  Json header{{"__metadata__", {{"format", "pt"}}}};
  std::vector<std::string_view> parts;
  size_t offset = 0;
  for (const auto& [name, array] : arrays) {
    header[name] = {
        {"dtype", array.dtype}, {"shape", array.shape}, {"data_offsets", {offset, offset + array.bytes.size()}}};
    offset += array.bytes.size();
    parts.push_back(array.bytes);
  }
  std::string text = header.dump();
  text.append(-(kLengthBytes + text.size()) % alignment, ' ');
  const uint64_t header_bytes = text.size();
  parts.insert(parts.begin(), {std::string_view(reinterpret_cast<const char*>(&header_bytes), kLengthBytes), text});

  OutputFile file(path, OutputFile::Encoding::none);
  Checksum checksum;
  for (const std::string_view part : parts) {
    file.write(part);
    checksum.add(part);
  }
  file.commit();
  return checksum.finish();
}

}  // namespace dnamamba::io
