#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/cli/command.hpp"

namespace dnamamba::cli {

// Keys are long names without their dashes, at the top or in a table named after the command.
// Any other key is an error.
ConfigValues read_config_file(const std::string& path, const Command& command);

// A file with a table for each of some commands. Keys before the first table are for all of them.
class PipelineFile {
 public:
  // Refuses other tables, and keys outside them that `general` lacks.
  PipelineFile(const std::string& path, const std::vector<std::string>& stages, const Command& general);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has(const std::string& stage) const;
  [[nodiscard]] ConfigValues values(const Command& stage) const;

 private:
  struct Tables;

  std::string name_;
  std::shared_ptr<const Tables> tables_;
  ConfigValues general_;
};

}  // namespace dnamamba::cli
