#include "models/arrays/array_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "io/base/error.hpp"
#include "kernels/device/row_buffer.hpp"
#include "models/arrays/arena.hpp"

namespace dnamamba::models {
namespace {

// On ARM, GCC 12 has only the older name.
#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

using Reader = void (*)(const char*, std::span<float>);

// A file's values need not be aligned.
template <class Stored>
void read_as(const char* bytes, std::span<float> values) {
  for (float& value : values) {
    Stored stored;
    std::memcpy(&stored, bytes, sizeof(stored));
    bytes += sizeof(stored);
    if constexpr (std::is_same_v<Stored, uint16_t>) {
      value = kernels::cpu::widen(stored);
    } else {
      value = static_cast<float>(stored);
    }
  }
}

Array narrowed(const Array& floats) {
  Array halves = host_array(Type::bf16, floats.rows, floats.columns);
  kernels::cpu::write_floats(Precision::bf16, floats.as<float>(), floats.size(), halves.data, 0);
  return halves;
}

}  // namespace

Array host_floats(const Shape& shape) {
  const auto columns = shape.begin() + (shape.size() > 1 ? 1 : 0);
  return host_array(Type::fp32, shape.size() > 1 ? shape[0] : 1,
                    std::accumulate(columns, shape.end(), int64_t{1}, std::multiplies()));
}

std::string save_arrays(const std::filesystem::path& path, const std::map<std::string, ArrayToSave>& arrays) {
  Arrays copies;
  io::StoredArrays stored;
  for (const auto& [name, array] : arrays) {
    const bool is_bf16 = array.precision == Precision::bf16;
    const Array& copy = copies.emplace_back(is_bf16 ? narrowed(on_host(array.values)) : on_host(array.values));
    stored[name] = {is_bf16 ? "BF16" : "F32", array.shape, {copy.as<char>(), static_cast<size_t>(copy.bytes())}};
  }
  return io::write_safetensors(path, stored);
}

Array load_array(const io::SafetensorsFile& file, const std::string& name, const Shape& shape) {
  static const std::map<std::string, Reader> readers{
      {"F64", read_as<double>},  {"F32", read_as<float>},   {"F16", read_as<Half>},  {"BF16", read_as<uint16_t>},
      {"I64", read_as<int64_t>}, {"I32", read_as<int32_t>}, {"U8", read_as<uint8_t>}};
  const auto found = file.arrays().find(name);
  if (found == file.arrays().end()) {
    throw Error(fmt::format("{}: it has no tensor {}, so it belongs to another kind of model", file.name(), name));
  }
  const io::StoredArray& stored = found->second;
  if (stored.shape != shape) {
    throw Error(
        fmt::format("{}: tensor {} has shape {}, but the model's settings need {}; they belong to different models",
                    file.name(), name, stored.shape, shape));
  }
  Array array = host_floats(shape);
  const std::span values(array.as<float>(), array.size());
  readers.at(stored.dtype)(stored.bytes.data(), values);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error(fmt::format("{}: tensor {} holds NaN or infinity; the model is damaged", file.name(), name));
  }
  return array;
}

}  // namespace dnamamba::models
