#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct hts_md5_context;

namespace dnamamba::io {

// MD5, as `md5sum` prints it and SAM headers hold it. It tells damage and mix-ups, not tampering.
class Checksum {
 public:
  Checksum();

  Checksum& add(std::string_view bytes);

  template <class T>
  Checksum& add_values(std::span<const T> values) {
    return add({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  std::string finish();

 private:
  std::unique_ptr<hts_md5_context, void (*)(hts_md5_context*)> context_;
};

std::string checksum_of_file(const std::string& path);

}  // namespace dnamamba::io
