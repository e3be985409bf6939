#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/base/output_file.hpp"
#include "io/base/producer.hpp"

namespace dnamamba::io {

// Of an fp32 array. Its size does not depend on the shape.
std::string npy_header(const std::vector<int64_t>& shape);

// An fp32 matrix written a row at a time, as NumPy's .npy or as safetensors with one tensor.
class MatrixFile {
 public:
  [[nodiscard]] static bool is_named_by(const std::string& path);

  // It must be a regular file, because the header that counts the rows is written last.
  MatrixFile(const std::string& path, std::string tensor_name, int64_t columns, Producer producer);

  void write(std::span<const float> rows);
  void commit();

 private:
  [[nodiscard]] std::string header() const;

  OutputFile file_;
  bool is_npy_;
  std::string tensor_name_;
  Producer producer_;  // .npy has no place for it
  int64_t columns_, values_ = 0;
};

}  // namespace dnamamba::io
