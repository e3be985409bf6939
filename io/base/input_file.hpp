#pragma once

#include <htslib/hfile.h>
#include <htslib/hts.h>

#include <string>

#include "io/base/owned.hpp"

namespace dnamamba::io {

// A local file, a pipe or stdin (`-`), opened once, with what htslib takes its first bytes for.
struct InputFile {
  explicit InputFile(const std::string& path);

  [[nodiscard]] std::string format_description() const;

  std::string name;  // for messages
  Owned<hFILE, hclose_abruptly> handle;
  htsFormat format{};
};

std::string input_name(const std::string& path);

}  // namespace dnamamba::io
