#pragma once

#include <stdexcept>

namespace dnamamba {

// Bad input or a failed run. The message names the file, the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Options that make no sense, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

class HostMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace dnamamba
