#include "io/formats/matrix_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <utility>

#include "io/base/files.hpp"
#include "io/base/json.hpp"
#include "io/base/text.hpp"

namespace dnamamba::io {
namespace {

// Both formats allow padding with spaces, so the header's size need not depend on the rows.
constexpr size_t kNpyHeaderBytes = 256, kSafetensorsHeaderBytes = 2048;

template <class Count>
std::string with_length(std::string prefix, std::string text, size_t size) {
  const auto length = static_cast<Count>(size - prefix.size() - sizeof(Count));
  text.resize(length, ' ');
  return prefix.append(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

}  // namespace

std::string npy_header(const std::vector<int64_t>& shape) {
  std::string text = with_length<uint16_t>(
      std::string("\x93NUMPY\x01") + '\0',
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({})}}", fmt::join(shape, ", ")),
      kNpyHeaderBytes);
  text.back() = '\n';
  return text;
}

bool MatrixFile::is_named_by(const std::string& path) {
  return lower_case(path).ends_with(".npy") || lower_case(path).ends_with(".safetensors");
}

MatrixFile::MatrixFile(const std::string& path, std::string tensor_name, int64_t columns, Producer producer)
    : file_(path, OutputFile::Encoding::none),
      is_npy_(lower_case(path).ends_with(".npy")),
      tensor_name_(std::move(tensor_name)),
      producer_(std::move(producer)),
      columns_(columns) {
  file_.require_regular();
  file_.write(std::string(header().size(), '\0'));
}

void MatrixFile::write(std::span<const float> rows) {
  file_.write({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
  values_ += std::ssize(rows);
}

std::string MatrixFile::header() const {
  const int64_t rows = values_ / columns_;
  if (is_npy_) return npy_header({rows, columns_});
  const Json tensor{{"dtype", "F32"}, {"shape", {rows, columns_}}, {"data_offsets", {0, values_ * sizeof(float)}}};
  Json metadata{{"program", kProgram}};
  for (const auto& [key, value] : producer_.fields()) metadata[key] = value;
  std::string json = json_line({{tensor_name_, tensor}, {"__metadata__", metadata}});
  json.pop_back();
  return with_length<uint64_t>("", json, kSafetensorsHeaderBytes);
}

void MatrixFile::commit() {
  file_.flush();
  if (lseek(file_.descriptor(), 0, SEEK_SET) != 0) fail_with_errno(file_.name(), "cannot write it");
  file_.write(header());
  file_.commit();
}

}  // namespace dnamamba::io
