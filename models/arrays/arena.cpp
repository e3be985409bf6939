#include "models/arrays/arena.hpp"

#include <cstring>

#include "models/arrays/gpu_arena.hpp"

namespace dnamamba::models {

Array Arena::array(Type type, int64_t rows, int64_t columns) {
  const std::shared_ptr<void> owner = allocate(std::max<int64_t>(1, rows * columns * bytes_of(type)));
  return {owner, owner.get(), rows, columns, columns, type, device_};
}

Array Arena::zeros(Type type, int64_t rows, int64_t columns) {
  Array all = array(type, rows, columns);
  clear(all);
  return all;
}

void Arena::copy(const Array& from, const Array& to) {
  check(from.is_dense() && to.is_dense() && from.bytes() == to.bytes(), "a copy's two sides differ");
  std::memmove(to.data, from.data, from.bytes());
}

Array Arena::upload(const Array& on_host) {
  if (on_host.device == device_) return on_host;
  Array uploaded = array(on_host.type, on_host.rows, on_host.columns);
  copy(on_host, uploaded);
  return uploaded;
}

Array Arena::download(const Array& on_device) {
  if (on_device.device.is_cpu()) return on_device;
  Array staged = staging(on_device.type, on_device.rows, on_device.columns);
  copy(on_device, staged);
  return staged;
}

Array Arena::upload_indices(std::span<const int64_t> indices) {
  const Array staged = staging(Type::int64, std::ssize(indices), 1);
  std::ranges::copy(indices, staged.as<int64_t>());
  return upload(staged);
}

std::shared_ptr<void> Arena::allocate(int64_t bytes) { return host_array(Type::uint8, 1, bytes).owner; }

void Arena::clear(const Array& dense) { std::memset(dense.data, 0, dense.bytes()); }

kernels::Launch Arena::launch_with(Arrays& scratch) {
  return {enter(), [this, &scratch](int64_t count) { return scratch.emplace_back(floats(1, count)).as<float>(); }};
}

std::unique_ptr<Arena> make_arena(Device device) {
  if constexpr (DNAMAMBA_WITH_CUDA != 0) {
    if (device.is_cuda()) return make_pooled_gpu_arena(device);
  }
  return std::make_unique<Arena>();
}

Array on_host(const Array& array) {
  if constexpr (DNAMAMBA_WITH_CUDA != 0) {
    if (array.device.is_cuda()) return read_from_gpu(array);
  }
  return array;
}

}  // namespace dnamamba::models
