#pragma once

#include <string>
#include <vector>

#include "io/sources/sequence_files.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {

// Each as "id:BASES".
using Records = std::vector<std::string>;

class ReadingRecords : public InFolder {
 protected:
  [[nodiscard]] Records records(const std::string& name, const std::string& reference = {}) const {
    io::SequenceFiles files(reference.empty() ? "" : path(reference));
    const auto reader = files.open(path(name));
    Records all;
    while (const auto record = reader->next()) all.push_back(record->id + ':' + letters_of(record->bases));
    return all;
  }

  [[nodiscard]] Records records_in(const std::string& text) const {
    write("input", text);
    return records("input");
  }

  [[nodiscard]] std::string error_reading(const std::string& name, const std::string& reference = {}) const {
    return error_of([&] { return records(name, reference); });
  }

  [[nodiscard]] std::string error_in(const std::string& text) const {
    return error_of([&] { return records_in(text); });
  }
};

}  // namespace dnamamba::test
