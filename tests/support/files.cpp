#include "tests/support/files.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>

#include "io/base/files.hpp"
#include "io/base/random.hpp"

namespace dnamamba::test {

namespace fs = std::filesystem;

namespace {

fs::path program_folder() { return fs::canonical("/proc/self/exe").parent_path(); }

}  // namespace

fs::path InFolder::make_folder() { return io::make_temporary_folder(); }

void InFolder::TearDown() { fs::remove_all(folder_); }

std::string InFolder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string InFolder::read(const std::string& name) const { return io::read_file(path(name), int64_t{1} << 30U); }

InFolder::Run InFolder::shell(const std::string& script) const {
  write(".script", "set -o pipefail\nPATH='" + program_folder().string() + "':$PATH\n" + script + '\n');
  const std::string command = "cd '" + folder_.string() + "' && bash .script >.out 2>.err </dev/null";
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read(".out"), read(".err")};
}

std::string InFolder::succeed(const std::string& script) const {
  const Run run = shell("set -e\n" + script);
  EXPECT_EQ(run.code, 0) << script << '\n' << run.err;
  return run.out;
}

void InFolder::expect_refusal(const std::string& script, int code, const std::string& message) const {
  const Run run = shell(script);
  EXPECT_EQ(run.code, code) << script << '\n' << run.err;
  const size_t error = run.err.find("error: ");
  ASSERT_NE(error, std::string::npos) << script << '\n' << run.err;
  EXPECT_THAT(run.err.substr(error), testing::HasSubstr(message)) << script;
  EXPECT_EQ(run.err.find('\n', error), run.err.size() - 1) << run.err;
}

// Through the build's link to share/, so that the tests need no compiled-in path.
fs::path project_file(const std::string& name) {
  return fs::canonical(program_folder() / "../share").parent_path() / name;
}

fs::path outside_data(const std::string& name) {
  const char* root = std::getenv("DNAMAMBA_TEST_DATA");
  const fs::path path = (root != nullptr ? fs::absolute(root) : project_file("../shared")) / name;
  return fs::exists(path) ? path : fs::path();
}

std::string random_dna(int64_t length, int64_t seed, double gc) {
  io::Random random{seed};
  std::string dna(length, 'N');
  for (char& letter : dna) {
    const char* pair = random.uniform() < gc ? "CG" : "AT";
    letter = pair[random.below(2)];
  }
  return dna;
}

std::string reverse_complement(const std::string& dna) {
  std::string result(dna.rbegin(), dna.rend());
  for (char& letter : result) letter = "TGCAN"[std::string_view("ACGTN").find(letter)];
  return result;
}

}  // namespace dnamamba::test
