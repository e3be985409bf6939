#include "io/base/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <cstdlib>

#include "io/base/files.hpp"

namespace dnamamba::io {

std::string input_name(const std::string& path) { return path == "-" ? "stdin" : path; }

InputFile::InputFile(const std::string& path) : name(input_name(path)) {
  // Readers give their own message, once.
  hts_set_log_level(HTS_LOG_OFF);
  // htslib never sees the path, which it might take for a URL.
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) handle.reset(hdopen(descriptor, "r"));
  if (!handle || hts_detect_format(handle.get(), &format) < 0) fail_with_errno(name, "cannot read it");
  // pzstd starts with a skippable frame, which htslib does not know as zstd.
  uint32_t magic = 0;
  if (hpeek(handle.get(), &magic, sizeof magic) == sizeof magic &&
      (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
    format.compression = zstd_compression;
}

std::string InputFile::format_description() const {
  const Owned<char, std::free> description(hts_format_description(&format));
  return description.get();
}

}  // namespace dnamamba::io
