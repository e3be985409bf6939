#pragma once

#include <string>
#include <utility>
#include <vector>

namespace dnamamba::io {

inline constexpr const char* kProgram = "dnamamba";

// What made an output, for every format that has a header to say it in.
struct Producer {
  std::string version, model;
  std::string md5;        // of the model's weights
  std::string head_md5;   // empty without a head
  std::string index_md5;  // of parts of its index, if it has one

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> fields() const {
    std::vector<std::pair<std::string, std::string>> all{{"version", version}, {"model", model}, {"md5", md5}};
    if (!head_md5.empty()) all.emplace_back("head_md5", head_md5);
    if (!index_md5.empty()) all.emplace_back("index_md5", index_md5);
    return all;
  }

  [[nodiscard]] std::string describe_model() const {
    return "model " + model + ", md5 " + md5 + (head_md5.empty() ? "" : ", head md5 " + head_md5) +
           (index_md5.empty() ? "" : ", index md5 " + index_md5);
  }

  [[nodiscard]] std::string describe() const { return kProgram + (' ' + version) + ", " + describe_model(); }
};

}  // namespace dnamamba::io
