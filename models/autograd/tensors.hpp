// Between our arrays and libtorch's tensors, which share their memory.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <map>
#include <vector>

#include "models/arrays/array_file.hpp"

namespace dnamamba::models {

using Tensors = std::vector<at::Tensor>;

at::Device torch_device(Device device);

// [rows, columns], outside autograd. Undefined stays undefined, both ways.
at::Tensor as_tensor(const Array& array);
Tensors as_tensors(const Arrays& arrays);
// The first axis becomes the rows, so a vector is a column. The others must be dense.
Array as_array(const at::Tensor& tensor);
Arrays as_arrays(const Tensors& tensors);

using NamedTensors = std::map<std::string, at::Tensor>;

// In fp32, from any device. Returns the file's checksum.
std::string save_tensors(const std::filesystem::path& path, const NamedTensors& tensors);
at::Tensor load_tensor(const io::SafetensorsFile& file, const std::string& name, at::IntArrayRef shape);

}  // namespace dnamamba::models
