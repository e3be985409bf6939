#pragma once

#include <filesystem>
#include <optional>

#include "io/base/signals.hpp"

namespace dnamamba::io {

// Keeps other processes out of a folder while it lives.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

// An output folder, made and locked. A new one that stays empty is removed again.
class ClaimedFolder {
 public:
  explicit ClaimedFolder(const std::filesystem::path& folder);

 private:
  std::optional<TemporaryPath> removed_if_empty_;
  std::optional<FolderLock> lock_;
};

}  // namespace dnamamba::io
