#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/types.hpp"

namespace dnamamba::models {

using kernels::Precision;

// The CPU, or a GPU by its number.
struct Device {
  int gpu = -1;

  [[nodiscard]] bool is_cuda() const { return gpu >= 0; }
  [[nodiscard]] bool is_cpu() const { return gpu < 0; }
  [[nodiscard]] std::string name() const { return is_cuda() ? "cuda:" + std::to_string(gpu) : "cpu"; }
  bool operator==(const Device&) const = default;
};

enum class Type : uint8_t { fp32, bf16, uint8, int32, int64 };

constexpr Type type_of(Precision precision) { return precision == Precision::bf16 ? Type::bf16 : Type::fp32; }

constexpr int64_t bytes_of(Type type) {
  constexpr int64_t kBytes[] = {4, 2, 1, 4, 8};
  return kBytes[static_cast<size_t>(type)];
}

constexpr int64_t bytes_of(Precision precision) { return bytes_of(type_of(precision)); }

// Throws std::logic_error, for a fault in the program and not in its input.
void check(bool holds, const char* rule);

// Rows of adjacent values on some device. It is a view: copies share their memory, which lives as long as any of them.
// It has no arithmetic, which is the kernels' work.
struct Array {
  std::shared_ptr<void> owner;
  void* data = nullptr;
  int64_t rows = 0, columns = 0, stride = 0;  // in elements
  Type type = Type::fp32;
  Device device;

  [[nodiscard]] bool defined() const { return owner != nullptr; }
  [[nodiscard]] int64_t size() const { return rows * columns; }
  [[nodiscard]] int64_t bytes() const { return size() * bytes_of(type); }
  [[nodiscard]] bool is_dense() const { return stride == columns || rows <= 1; }
  [[nodiscard]] Precision precision() const { return type == Type::bf16 ? Precision::bf16 : Precision::fp32; }

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }
  [[nodiscard]] kernels::Rows as_rows() const { return {data, stride}; }

  [[nodiscard]] Array row_range(int64_t first, int64_t count) const;
  [[nodiscard]] Array column_range(int64_t first, int64_t count) const;
  [[nodiscard]] Array from_column(int64_t first) const { return column_range(first, columns - first); }
  // It must be dense.
  [[nodiscard]] Array reshaped(int64_t new_rows, int64_t new_columns) const;
};

using Arrays = std::vector<Array>;

// Uninitialised, and aligned for any vector.
Array host_array(Type type, int64_t rows, int64_t columns);

}  // namespace dnamamba::models
