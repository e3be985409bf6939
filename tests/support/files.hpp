#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

namespace dnamamba::test {

// A test with a folder of its own, removed afterwards.
class InFolder : public testing::Test {
 protected:
  void TearDown() override;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  // Returns the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] bool exists(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

  struct Run {
    int code = 0;
    std::string out, err;
  };
  // Runs bash in the folder, with the built program on the path.
  [[nodiscard]] Run shell(const std::string& script) const;
  // The same, failing the test unless it exits with 0. Returns its stdout.
  std::string succeed(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)
  // Expects that exit code, and one error line that holds `message`.
  void expect_refusal(const std::string& script, int code, const std::string& message) const;

 private:
  static std::filesystem::path make_folder();

  std::filesystem::path folder_ = make_folder();
};

// The golden models and real genomes, which are not part of the project. Empty if they are absent.
std::filesystem::path outside_data(const std::string& name);

// From the repository's root.
std::filesystem::path project_file(const std::string& name);

std::string random_dna(int64_t length, int64_t seed, double gc = 0.5);
std::string reverse_complement(const std::string& dna);

template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const std::exception& failure) {
    return failure.what();
  }
  return "no error";
}

}  // namespace dnamamba::test
