// Where models lie, and the names of their files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dnamamba::models {

inline constexpr const char* kConfigFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kHeadFile = "head.safetensors";
inline constexpr const char* kKmersFile = "kmers.safetensors";
inline constexpr const char* kCopiesFile = "copies.safetensors";
inline constexpr const char* kIndexFile = "index.safetensors";
inline constexpr const char* kCardFile = "dnamamba.json";
inline constexpr const char* kSplitFile = "split.bed";
inline constexpr const char* kCheckpointsFolder = "checkpoints";
inline constexpr std::string_view kCheckpointPrefix = "step-";

// The folder that `-m` means: a bundled model's for @name, and an unfinished run's newest checkpoint.
std::filesystem::path find_model(const std::string& name);

// The paths that loading it may read.
std::vector<std::string> model_files(const std::string& name);

// With their @.
std::vector<std::string> bundled_models();

// A run's complete checkpoints, oldest first.
std::vector<std::filesystem::path> list_checkpoints(const std::filesystem::path& run_folder);

}  // namespace dnamamba::models
