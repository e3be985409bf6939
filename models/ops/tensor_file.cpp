#include "models/ops/tensor_file.hpp"

#include <ATen/ops/empty.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::models {

std::string save_tensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::vector<at::Tensor> on_host;
  io::StoredArrays arrays;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor& copy = on_host.emplace_back(tensor.detach().cpu().contiguous());
    TORCH_CHECK(copy.scalar_type() == at::kFloat || copy.scalar_type() == at::kBFloat16, "weights are fp32 or bf16");
    arrays[name] = {copy.scalar_type() == at::kFloat ? "F32" : "BF16",
                    copy.sizes().vec(),
                    {static_cast<const char*>(copy.const_data_ptr()), copy.nbytes()}};
  }
  return io::write_safetensors(path, arrays);
}

at::Tensor load_tensor(const io::SafetensorsFile& file, const std::string& name, at::IntArrayRef shape) {
  static const std::map<std::string, at::ScalarType> types{
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16},
      {"I64", at::kLong},   {"I32", at::kInt},   {"U8", at::kByte}};
  const auto found = file.arrays().find(name);
  if (found == file.arrays().end()) {
    throw Error(fmt::format("{}: it has no tensor {}, so it belongs to another kind of model", file.name(), name));
  }
  const io::StoredArray& array = found->second;
  if (at::IntArrayRef(array.shape) != shape) {
    throw Error(
        fmt::format("{}: tensor {} has shape {}, but the model's settings need {}; they belong to different models",
                    file.name(), name, array.shape, shape.vec()));
  }
  const at::Tensor stored = at::empty(shape, types.at(array.dtype));
  std::copy(array.bytes.begin(), array.bytes.end(), static_cast<char*>(stored.data_ptr()));
  at::Tensor tensor = stored.to(at::kFloat);
  if (!tensor.isfinite().all().item<bool>()) {
    throw Error(fmt::format("{}: tensor {} holds NaN or infinity; the model is damaged", file.name(), name));
  }
  return tensor;
}

}  // namespace dnamamba::models
