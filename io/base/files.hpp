// Whole files, and checks on paths that come before any long work.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

[[noreturn]] void fail_with_errno(std::string_view name, std::string_view action);

// Refuses a file over `limit` bytes before reading any of it.
std::string read_file(const std::filesystem::path& path, int64_t limit);

// Makes a folder's entries survive a power cut.
void sync_folder(const std::filesystem::path& folder);

std::filesystem::path make_temporary_folder();

// With its parents. Throws unless it can then be written in, and returns whether it is new.
bool make_output_folder(const std::filesystem::path& folder);

// Without its folders, which would put the user's own paths into a file that they share.
std::string plain_name(std::filesystem::path path);

// Each must be a readable file or pipe, and stdin may be named once. Opens none. Skips empty paths.
void check_inputs(const std::vector<std::string>& paths);

// The same, for a reader such as "a pipeline" that reads them again, and so takes no pipes.
void check_rereadable_inputs(const std::vector<std::string>& paths, std::string_view reader);

}  // namespace dnamamba::io
