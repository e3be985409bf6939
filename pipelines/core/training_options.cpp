#include "pipelines/core/training_options.hpp"

#include "io/base/error.hpp"

namespace dnamamba::pipelines {

ClassFile ClassFile::parse(const std::string& value) {
  const size_t equals = value.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == value.size())
    throw UsageError("'" + value + "' is not NAME=FILE, such as human=hg38.fa");
  return {value.substr(0, equals), value.substr(equals + 1)};
}

}  // namespace dnamamba::pipelines
