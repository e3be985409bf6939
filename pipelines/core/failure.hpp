#pragma once

#include <exception>
#include <string>

namespace dnamamba::pipelines {

struct Failure {
  enum class Kind : uint8_t { failed, bad_usage, out_of_host_memory } kind;
  std::string message;
};

// What to tell the user of anything that a job throws.
Failure describe_failure(const std::exception& exception);

}  // namespace dnamamba::pipelines
