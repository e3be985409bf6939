#include "models/arrays/array.hpp"

#include <sys/mman.h>

#include <new>
#include <stdexcept>

namespace dnamamba::models {

void check(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("a fault in dnamamba: ") + rule);
}

Array Array::row_range(int64_t first, int64_t count) const {
  check(first >= 0 && count >= 0 && first + count <= rows, "rows lie outside their array");
  return {owner, as<char>() + first * stride * bytes_of(type), count, columns, stride, type, device};
}

Array Array::column_range(int64_t first, int64_t count) const {
  check(first >= 0 && count >= 0 && first + count <= columns, "columns lie outside their array");
  return {owner, as<char>() + first * bytes_of(type), rows, count, stride, type, device};
}

Array Array::reshaped(int64_t new_rows, int64_t new_columns) const {
  check(is_dense() && new_rows * new_columns == size(), "an array cannot take that shape");
  return {owner, data, new_rows, new_columns, new_columns, type, device};
}

Array host_array(Type type, int64_t rows, int64_t columns) {
  static constexpr std::align_val_t kCacheLine{64};
  constexpr size_t kHugePage = size_t{2} << 20U;
  size_t bytes = rows * columns * bytes_of(type);
  const std::shared_ptr<void> owner(::operator new(bytes, kCacheLine),
                                    [](void* memory) { ::operator delete(memory, kCacheLine); });
  // An allocator gives an array this large back to the system, so each one faults its pages in anew. Huge pages
  // make that cheaper.
  if (void* first = owner.get(); bytes >= 4 * kHugePage && std::align(kHugePage, kHugePage, first, bytes) != nullptr)
    madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {owner, owner.get(), rows, columns, columns, type, {}};
}

}  // namespace dnamamba::models
