#pragma once

#include <string>

#include "io/json.hpp"
#include "tests/support/files.hpp"
#include "tests/support/table.hpp"

namespace dnamamba::test {

// Runs the real program on the best device here, with two genomes that differ in GC content.
class Workspace : public InFolder {
 protected:
  void SetUp() override {
    write("at.fa", ">at1\n" + random_dna(20000, 1, 0.2) + "\n>at2\nNNNN" + random_dna(3000, 2, 0.2) + '\n');
    write("gc.fa", ">gc1\n" + random_dna(20000, 3, 0.8) + '\n');
  }

  // A model that trains in a moment.
  static constexpr const char* kTiny = " --layers 1 --width 16 --length 64 --batch-tokens 1024 ";

  [[nodiscard]] static std::string pretrain(const std::string& more) {
    return "dnamamba pretrain at.fa" + (kTiny + more);
  }

  [[nodiscard]] std::vector<io::Json> metrics(const std::string& folder) const {
    std::vector<io::Json> lines;
    const std::string text = read(folder + "/metrics.jsonl");
    for (const std::string_view line : io::split_fields(text, "\n")) lines.push_back(io::Json::parse(line));
    return lines;
  }
};

}  // namespace dnamamba::test
