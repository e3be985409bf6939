#include "models/autograd/tensors.hpp"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>

namespace dnamamba::models {
namespace {

// In the order of Type.
constexpr std::array kScalarTypes{at::kFloat, at::kBFloat16, at::kByte, at::kInt, at::kLong};

}  // namespace

at::Device torch_device(Device device) {
  return device.is_cuda() ? at::Device(at::kCUDA, static_cast<at::DeviceIndex>(device.gpu)) : at::Device(at::kCPU);
}

at::Tensor as_tensor(const Array& array) {
  if (!array.defined()) return {};
  const at::Device device = torch_device(array.device);
  return at::from_blob(
      array.data, {array.rows, array.columns}, {array.stride, 1}, [owner = array.owner](void*) {},
      at::TensorOptions(kScalarTypes[static_cast<size_t>(array.type)]).device(device), device);
}

Tensors as_tensors(const Arrays& arrays) {
  Tensors tensors(arrays.size());
  std::ranges::transform(arrays, tensors.begin(), as_tensor);
  return tensors;
}

Array as_array(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  const auto* type =
      std::ranges::find(kScalarTypes, tensor.scalar_type() == at::kBool ? at::kByte : tensor.scalar_type());
  const bool is_dense = tensor.is_contiguous();
  check(
      type != kScalarTypes.end() && (is_dense || (tensor.dim() == 2 && (tensor.stride(1) == 1 || tensor.size(1) == 1))),
      "a tensor is no array");
  const int64_t columns = c10::multiply_integers(tensor.sizes().slice(1));
  // The storage alone, so that an array keeps no autograd graph alive.
  return {std::make_shared<at::Storage>(tensor.storage()),
          tensor.data_ptr(),
          tensor.size(0),
          columns,
          is_dense ? columns : tensor.stride(0),
          static_cast<Type>(type - kScalarTypes.begin()),
          {tensor.is_cuda() ? tensor.get_device() : -1}};
}

Arrays as_arrays(const Tensors& tensors) {
  Arrays arrays(tensors.size());
  std::ranges::transform(tensors, arrays.begin(), as_array);
  return arrays;
}

std::string save_tensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::map<std::string, ArrayToSave> arrays;
  for (const auto& [name, tensor] : tensors)
    arrays[name] = {as_array(tensor.detach().contiguous()), tensor.sizes().vec()};
  return save_arrays(path, arrays);
}

at::Tensor load_tensor(const io::SafetensorsFile& file, const std::string& name, at::IntArrayRef shape) {
  return as_tensor(load_array(file, name, shape.vec())).view(shape);
}

}  // namespace dnamamba::models
