#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

struct InfoOptions {
  CommonOptions common;  // accepted so that one set of flags suits every command
  std::string model;     // empty for the build and the devices
  bool json = false;
  bool has_training = false;  // whether dnamamba-train can run
  std::string output = "-";
};

void info(const InfoOptions& options);

}  // namespace dnamamba::pipelines
