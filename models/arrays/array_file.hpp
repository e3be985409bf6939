// Arrays to and from safetensors files.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/formats/safetensors.hpp"
#include "models/arrays/array.hpp"

namespace dnamamba::models {

using Shape = std::vector<int64_t>;

// Uninitialised fp32 on the host. Its rows are the first axis, and a vector is one row.
Array host_floats(const Shape& shape);

// Values in fp32 on any device, and how they are to be stored.
struct ArrayToSave {
  Array values;
  Shape shape;
  Precision precision = Precision::fp32;
};

// Returns the file's checksum.
std::string save_arrays(const std::filesystem::path& path, const std::map<std::string, ArrayToSave>& arrays);

// As host_floats. Throws, before allocating, if the array is absent or has another shape.
Array load_array(const io::SafetensorsFile& file, const std::string& name, const Shape& shape);

}  // namespace dnamamba::models
