#include "pipelines/info/info.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <htslib/hts.h>

#include "io/base/output_file.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "io/formats/output_guard.hpp"
#include "kernels/device/instruction_set.hpp"
#include "models/arrays/gpu.hpp"
#include "models/model_folder.hpp"
#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {
namespace {

io::Json describe_devices() {
  io::Json devices{{"cpu", io::count_of(default_threads(), "thread") + ", " + kernels::cpu::instruction_set()}};
  const models::GpuList& list = models::find_gpus();
  if (list.gpus.empty()) devices["cuda"] = "none: " + list.why_none;
  for (size_t index = 0; index < list.gpus.size(); ++index) {
    const models::Gpu& gpu = list.gpus[index];
    devices[fmt::format("cuda:{}", index)] =
        fmt::format("{}, {}, compute capability {}.{}{}", gpu.name, io::format_bytes(static_cast<double>(gpu.memory)),
                    gpu.major, gpu.minor, gpu.supported() ? "" : " (too old)");
  }
  return devices;
}

io::Json describe_program(bool has_training) {
  const std::string cuda = models::cuda_version();
  return {{"version", DNAMAMBA_VERSION},
          {"build",
           {{"cuda", cuda.empty() ? "none" : cuda},
            {"training", has_training ? "installed" : "not installed"},
            {"htslib", hts_version()}}},
          {"devices", describe_devices()},
          {"bundled_models", models::bundled_models()}};
}

io::Json describe_model(const std::string& name) {
  const std::filesystem::path folder = models::find_model(name);
  const models::Model model = models::load_model(folder);
  io::Json json{{"model", name},
                {"folder", folder.string()},
                {"mixer", models::mixer_of(model.config).option_name},
                {"layers", model.config.layers},
                {"width", model.config.width},
                {"parameters", model.parameter_count()}};
  json.update(model.card.to_json());
  return json;
}

// An outline, with each entry of a list on one line.
void append_outline(const io::Json& json, size_t indent, std::string& text) {
  const auto plain = [](const io::Json& value) {
    return value.is_string() ? io::plain_field(value.get<std::string>()) : value.dump();
  };
  for (const auto& [key, value] : json.items()) {
    text.append(indent, ' ');
    if (json.is_array()) {
      text += '-';
      for (const auto& [name, field] : value.items()) text += (name.empty() ? " " : " " + name + '=') + plain(field);
      text += '\n';
    } else if (value.is_structured()) {
      text += key + ":\n";
      append_outline(value, indent + 2, text);
    } else {
      text += key + ": " + plain(value) + '\n';
    }
  }
}

}  // namespace

void info(const InfoOptions& options) {
  io::guard_outputs({.results = {options.output}},
                    options.model.empty() ? std::vector<std::string>() : models::model_files(options.model),
                    options.common.force);
  io::OutputFile file(options.output);
  io::Json json = options.model.empty() ? describe_program(options.has_training) : describe_model(options.model);
  if (!options.json && json.contains(io::Json::json_pointer("/head/calibration")))
    json["head"]["calibration"] = "fitted by read length; --json shows it";
  if (!options.json && json.contains("can"))
    json["can"] = fmt::format("{}", fmt::join(json["can"].get<std::vector<std::string>>(), ", "));
  std::string text;
  if (!options.json) append_outline(json, 0, text);
  file.write(options.json ? io::json_text(json) : text);
  file.commit();
}

}  // namespace dnamamba::pipelines
