#include "io/base/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/base/error.hpp"
#include "io/base/files.hpp"

namespace dnamamba::io {

namespace fs = std::filesystem;

FolderLock::FolderLock(const fs::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno(folder.string(), "cannot open the folder");
  // Any other failure means a file system without locks, which must not stop a run.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw Error(fmt::format("{}: another run is using this folder; wait for it or choose another -o", folder.string()));
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

ClaimedFolder::ClaimedFolder(const fs::path& folder) {
  if (make_output_folder(folder)) removed_if_empty_.emplace(folder);
  lock_.emplace(folder);
}

}  // namespace dnamamba::io
