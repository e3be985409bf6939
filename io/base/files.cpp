#include "io/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "io/base/error.hpp"
#include "io/base/units.hpp"

namespace dnamamba::io {

namespace fs = std::filesystem;

void fail_with_errno(std::string_view name, std::string_view action) {
  throw Error(fmt::format("{}: {}: {}", name, action, std::generic_category().message(errno)));
}

std::string read_file(const fs::path& path, int64_t limit) {
  std::error_code failure;
  const auto size = static_cast<int64_t>(fs::file_size(path, failure));
  if (failure) throw Error(fmt::format("{}: cannot read it: {}", path.string(), failure.message()));
  if (size > limit) {
    throw Error(
        fmt::format("{}: it is larger than the limit of {}", path.string(), format_bytes(static_cast<double>(limit))));
  }
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), size)) fail_with_errno(path.string(), "cannot read it");
  return bytes;
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno(folder.string(), "cannot open the folder");
  // Some network file systems cannot sync a folder, and have no need to.
  fsync(descriptor);
  close(descriptor);
}

fs::path make_temporary_folder() {
  std::string name = fs::absolute(fs::temp_directory_path()) / "dnamamba-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_with_errno(name, "cannot make a temporary folder; set TMPDIR");
  return name;
}

bool make_output_folder(const fs::path& folder) {
  if (folder.empty() || folder == "-") throw UsageError("this command writes a folder; give it a name");
  std::error_code failure;
  const bool is_new = fs::create_directories(folder, failure);
  if (failure) throw Error(fmt::format("{}: cannot make the output folder: {}", folder.string(), failure.message()));
  if (access(folder.c_str(), W_OK) != 0) fail_with_errno(folder.string(), "cannot write in the output folder");
  return is_new;
}

std::string plain_name(fs::path path) {
  if (!path.has_filename()) path = path.parent_path();
  return path.filename();
}

void check_inputs(const std::vector<std::string>& paths) {
  const auto is_stdin = [](const std::string& path) {
    return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0";
  };
  if (std::count_if(paths.begin(), paths.end(), is_stdin) > 1) {
    throw UsageError("stdin is named twice, but can be read only once");
  }
  for (const std::string& path : paths) {
    if (path.empty() || is_stdin(path)) continue;
    if (access(path.c_str(), R_OK) != 0) fail_with_errno(path, "cannot read it");
    if (fs::is_directory(path)) throw Error(fmt::format("{}: expected a file, but it is a directory", path));
  }
}

void check_rereadable_inputs(const std::vector<std::string>& paths, std::string_view reader) {
  check_inputs(paths);
  for (const std::string& path : paths) {
    if (!path.empty() && !fs::is_regular_file(path))
      throw UsageError(fmt::format("{}: {} reads it more than once, and so takes files and no pipes", path, reader));
  }
}

}  // namespace dnamamba::io
