#include "pipelines/generate/generate.hpp"

#include <fmt/format.h>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/units.hpp"
#include "io/sources/fragment_reader.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/model_source.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kLongest = int64_t{1} << 28U;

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

class Requests {
 public:
  Requests(const GenerateOptions& options, const io::Record& typed, std::optional<int64_t> context)
      : samples_(options.samples), context_(context) {
    if (options.inputs.empty()) {
      take(typed);
    } else {
      reader_.emplace(io::each_alone(options.inputs), options.reference);
    }
  }

  std::optional<Request> next() {
    if (!prompt_ || sample_ == samples_) {
      const auto fragment = reader_ ? reader_->next() : std::nullopt;
      if (!fragment) return std::nullopt;
      if (fragment->first.bases.size() == 0) ++empty_;
      take(fragment->first);
    }
    return Request{prompt_, sample_++};
  }

  void log_summary() const {
    if (reader_) reader_->log_summary();
    if (empty_ > 0) io::warn(io::count_of(empty_, "prompt") + " had no bases, so generation started from nothing");
    if (cut_ > 0) {
      io::note(fmt::format("only the last {} bases of {} were read; --context changes that", *context_,
                           io::count_of(cut_, "prompt")));
    }
  }

 private:
  void take(const io::Record& record) {
    prompt_ = std::make_shared<const Prompt>(Prompt::of(record, prompt_ ? prompt_->index + 1 : 0, context_));
    if (std::ssize(prompt_->tokens) < record.bases.size()) ++cut_;
    sample_ = 0;
  }

  int64_t samples_, sample_ = 0, cut_ = 0, empty_ = 0;
  std::optional<int64_t> context_;
  std::optional<io::FragmentReader> reader_;
  std::shared_ptr<const Prompt> prompt_;
};

std::string fasta_record(const Request& request, std::string_view bases) {
  constexpr size_t kLineLength = 60;
  std::string text = fmt::format(">{}_{}\n", request.prompt->id, request.sample + 1);
  for (size_t first = 0; first < bases.size(); first += kLineLength)
    text.append(bases.substr(first, kLineLength)) += '\n';
  return text;
}

}  // namespace

void generate(const GenerateOptions& options) {
  if (options.length > kLongest) throw UsageError("--length must be at most 256Mi");
  const io::Record typed = typed_prompt(options);
  std::vector<std::string> inputs = options.inputs;
  inputs.push_back(options.reference);
  check_paths(options.model, inputs, {.data = {options.output}}, options.common.force);
  const Session session(options.model, options.common);
  const GeneratorSettings settings =
      session.generation({options.length, options.context, {options.temperature, options.top_k}, options.common.seed});
  Requests requests(options, typed, settings.context);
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
  requests.log_summary();
  file.commit();
  const double bases = static_cast<double>(written) * static_cast<double>(options.length);
  io::note(fmt::format("{}, {} in {} ({}/s)", io::count_of(written, "sequence"), io::format_bases(bases),
                       io::format_duration(watch.seconds()), io::format_bases(bases / watch.seconds())));
}

}  // namespace dnamamba::pipelines
