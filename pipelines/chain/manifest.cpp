#include "pipelines/chain/manifest.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/output_file.hpp"
#include "models/format/model_location.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifestFile = "pipeline.json";
constexpr int kManifestVersion = 1;

// The options listed here change at most the rounding, or name files that count by their content.
bool shapes_the_result(const std::string& option) {
  static const std::set<std::string> others{
      "--device",           "--threads",      "--max-gpu-memory", "--quiet", "--micro-batch-tokens", "--stop-after",
      "--checkpoint-every", "--rank-timeout", "--samples",        "--model", "--description",        "--force"};
  return !others.contains(option);
}

// JSON's keys must be UTF-8, and a file's name need not be.
std::string key_for_name(const std::string& name) { return io::Json::parse(io::json_line(name)); }

}  // namespace

Manifest::Manifest(fs::path folder)
    : folder_(std::move(folder)),
      json_{{"format_version", kManifestVersion}, {"work", io::Json::object()}, {"files", io::Json::object()}} {
  if (!fs::exists(folder_ / kManifestFile)) return;
  json_ = io::read_json(folder_ / kManifestFile);
  if (json_["format_version"] != kManifestVersion || !json_["work"].is_object() || !json_["files"].is_object()) {
    throw Error((folder_ / kManifestFile).string() +
                ": it is damaged, or from a newer dnamamba or another program; choose another -o");
  }
}

// A file is read again only if the file system says that something has happened to it.
std::string Manifest::file_checksum(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) io::fail_with_errno(path, "cannot read it");
  const io::Json seen{status.st_size, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  io::Json& entry = json_["files"][key_for_name(fs::canonical(path))];
  if (entry["seen"] != seen) entry = {{"seen", seen}, {"md5", io::checksum_of_file(path)}};
  return entry["md5"];
}

std::string Manifest::key_of(const Work& work) {
  io::Json parts = io::Json::array();
  for (const auto& [option, values] : work.typed) {
    if (!shapes_the_result(option)) continue;
    for (const std::string& value : values) {
      // A file may move, alone or as NAME=FILE.
      const auto is_input = [&](const std::string& text) {
        return std::find(work.inputs.begin(), work.inputs.end(), text) != work.inputs.end();
      };
      const size_t file = value.find('=') + 1;
      parts.push_back(
          {option, is_input(value) ? "" : value.substr(0, is_input(value.substr(file)) ? file : value.size())});
    }
  }
  for (const std::string& input : work.inputs) parts.push_back(file_checksum(input));
  for (const std::string& file : work.model.empty() ? std::vector<std::string>() : models::model_files(work.model)) {
    if (fs::exists(file)) parts.push_back(file_checksum(file));
  }
  return io::Checksum().add(io::json_line(parts)).finish();
}

Manifest::Status Manifest::status(const Work& work) {
  const io::Json entry = json_["work"].value(key_for_name(work.name), io::Json());
  if (!entry.is_object()) return Status::fresh;
  if (entry.value("made_from", "") != key_of(work)) return Status::changed;
  if (!entry.contains("outputs")) return Status::started;
  for (const auto& [name, size] : entry["outputs"].items()) {
    std::error_code absent;
    if (size != fs::file_size(folder_ / name, absent)) return Status::changed;
  }
  return Status::done;
}

void Manifest::remove_outputs(const Work& work) {
  const io::Json outputs =
      json_["work"].value(key_for_name(work.name), io::Json::object()).value("outputs", io::Json::object());
  for (const auto& [name, size] : outputs.items()) {
    const fs::path path = fs::path(name).lexically_normal();
    if (*path.begin() != "evaluate" && *path.begin() != "classify") continue;
    // One that has changed may be the user's, so it is left for the guard of outputs to judge.
    std::error_code absent;
    if (io::stamp_holds(folder_ / path).value_or(size == fs::file_size(folder_ / path, absent)))
      fs::remove(folder_ / path);
  }
}

std::vector<std::string> Manifest::work_names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : json_.at("work").items()) names.push_back(name);
  return names;
}

void Manifest::start(const Work& work) {
  const std::string key = key_of(work);
  remove_outputs(work);
  fs::remove(folder_ / kReportFile);
  json_["work"][key_for_name(work.name)] = {{"made_from", key}};
}

void Manifest::finish(const Work& work, const std::vector<std::string>& outputs) {
  io::Json written = io::Json::object();
  for (const std::string& output : outputs) {
    if (fs::exists(output)) written[fs::path(output).lexically_relative(folder_).string()] = fs::file_size(output);
  }
  json_["work"][key_for_name(work.name)]["outputs"] = written;
  save();
}

void Manifest::save() const { io::write_file(folder_ / kManifestFile, io::json_text(json_)); }

}  // namespace dnamamba::pipelines
