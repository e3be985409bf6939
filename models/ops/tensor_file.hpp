// Tensors to and from safetensors files.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

#include "io/formats/safetensors.hpp"

namespace dnamamba::models {

using NamedTensors = std::map<std::string, at::Tensor>;

// Takes fp32 and bf16 tensors on any device, and returns the file's checksum.
std::string save_tensors(const std::filesystem::path& path, const NamedTensors& tensors);

// An fp32 copy on the CPU. Throws, before allocating, if the tensor is absent or has another shape.
at::Tensor load_tensor(const io::SafetensorsFile& file, const std::string& name, at::IntArrayRef shape);

}  // namespace dnamamba::models
