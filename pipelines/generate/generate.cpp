#include "pipelines/generate/generate.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/units.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/api/requests.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"

namespace dnamamba::pipelines {
namespace {

// The one prompt of a run without files, which may be empty.
io::Record typed_prompt(const GenerateOptions& options) {
  if (!options.prompt.empty() && !options.inputs.empty())
    throw UsageError("give --prompt or files of prompts, not both");
  io::Record record{"sample"};
  const size_t refused = record.bases.append(options.prompt);
  if (refused != std::string_view::npos) {
    throw UsageError("--prompt: " + io::describe_non_base(options.prompt[refused]) +
                     "; give a file of prompts without the option");
  }
  return record;
}

std::string fasta_record(const Request& request, std::string_view bases) {
  constexpr size_t kLineLength = 60;
  std::string text = fmt::format(">{}_{}\n", request.prompt->id, request.sample + 1);
  for (size_t first = 0; first < bases.size(); first += kLineLength)
    text.append(bases.substr(first, kLineLength)) += '\n';
  return text;
}

}  // namespace

void generate(const GenerateOptions& options) {
  std::optional<io::Fragment> typed = io::Fragment{typed_prompt(options)};
  std::vector<std::string> inputs = options.inputs;
  inputs.push_back(options.reference);
  check_paths(options.model, inputs, {.data = {options.output}}, options.common.force);
  const Session session(options.model, options.common);
  const GeneratorSettings settings =
      session.generation({options.length, options.context, {options.temperature, options.top_k}, options.common.seed});
  io::FragmentReader reader(io::each_alone(options.inputs), options.reference);
  const io::FragmentSource only_typed = [&] { return std::exchange(typed, std::nullopt); };
  Requests requests(options.inputs.empty() ? only_typed : reader.fragments(), options.samples, settings.context);
  io::OutputFile file(options.output);
  io::note("running on " + session.runtime().describe());

  const io::Stopwatch watch;
  int64_t written = 0;
  session.run(
      settings, [&] { return requests.next(); },
      [&](const Request& request, std::string_view bases) {
        file.write(fasta_record(request, bases));
        ++written;
      });
  reader.log_summary();
  if (!options.inputs.empty() && requests.empty_prompts() > 0)
    io::warn(io::count_of(requests.empty_prompts(), "prompt") + " had no bases, so generation started from nothing");
  requests.log_cuts();
  file.commit();
  const double bases = static_cast<double>(written) * static_cast<double>(options.length);
  io::note(fmt::format("{}, {} in {} ({}/s)", io::count_of(written, "sequence"), io::format_bases(bases),
                       io::format_duration(watch.seconds()), io::format_bases(bases / watch.seconds())));
}

}  // namespace dnamamba::pipelines
