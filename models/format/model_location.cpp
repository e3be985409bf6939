#include "models/format/model_location.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>

#include <algorithm>
#include <map>

#include "io/base/error.hpp"
#include "io/base/fields.hpp"
#include "models/format/published.hpp"

namespace dnamamba::models {
namespace {

namespace fs = std::filesystem;

// Beside the folder of the program, or of the shared library, that holds this code.
fs::path bundle_folder() {
  Dl_info symbol;
  link_map* holder = nullptr;
  dladdr1(reinterpret_cast<void*>(&bundle_folder), &symbol, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP);
  const fs::path file = *holder->l_name == '\0' ? "/proc/self/exe" : holder->l_name;
  return fs::canonical(file).parent_path().parent_path() / "share/dnamamba/models";
}

// A missing folder has no entries.
fs::directory_iterator entries(const fs::path& folder) {
  std::error_code absent;
  return {folder, absent};
}

}  // namespace

std::vector<std::string> bundled_models() {
  std::vector<std::string> names;
  for (const auto& entry : entries(bundle_folder())) {
    if (entry.is_directory()) names.push_back('@' + entry.path().filename().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<fs::path> list_checkpoints(const fs::path& run_folder) {
  std::map<int64_t, fs::path> by_step;
  for (const auto& entry : entries(run_folder / kCheckpointsFolder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kCheckpointPrefix)) continue;
    if (const auto step = io::parse_integer(name.substr(kCheckpointPrefix.size()))) by_step[*step] = entry.path();
  }
  std::vector<fs::path> folders;
  folders.reserve(by_step.size());
  for (const auto& [step, folder] : by_step) folders.push_back(folder);
  return folders;
}

fs::path find_model(const std::string& name) {
  if (name.starts_with('@')) {
    const auto bundled = bundled_models();
    if (std::find(bundled.begin(), bundled.end(), name) != bundled.end()) return bundle_folder() / name.substr(1);
    throw Error(fmt::format("{}: no such bundled model; {} has {}", name, bundle_folder().string(),
                            bundled.empty() ? "none" : fmt::format("{}", fmt::join(bundled, ", "))));
  }
  const fs::path folder = name;
  const auto checkpoints = list_checkpoints(folder);
  if (!checkpoints.empty() && !fs::exists(folder / kCardFile)) return checkpoints.back();
  if (!fs::exists(folder / kConfigFile)) {
    throw Error(fmt::format("{}: expected a model: a folder with {} and {}, or a bundled name such as @base-v2", name,
                            kConfigFile, kWeightsFile));
  }
  return name;
}

std::vector<std::string> model_files(const std::string& name) {
  const fs::path folder = find_model(name);
  return {folder / kConfigFile, folder / kWeightsFile,   folder / kHeadFile,
          folder / kKmersFile,  folder / kCopiesFile,    folder / kIndexFile,
          folder / kCardFile,   folder / kTokenizerFile, folder / kTokenizerConfigFile};
}

}  // namespace dnamamba::models
