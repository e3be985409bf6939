#include "pipelines/api/session.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/api/owning_query.hpp"
#include "pipelines/core/model_source.hpp"

namespace dnamamba::pipelines {
namespace {

std::atomic<models::ArenaMaker> arena_maker = models::make_arena;

QuerySource text_queries(std::span<const std::string> sequences) {
  return [sequences, next = size_t{0}]() mutable -> std::optional<Query> {
    if (next == sequences.size()) return std::nullopt;
    const std::string& text = sequences[next++];
    io::Bases bases;
    if (const size_t place = bases.append(text); place != std::string::npos)
      throw Error(fmt::format("sequence {}, character {}: {}", next, place + 1, io::describe_non_base(text[place])));
    return owning_query(std::move(bases));
  };
}

// What `convert` makes of each sequence's result.
template <class Convert>
auto collect(const Session& session, const EngineSettings& settings, std::span<const std::string> sequences,
             const Convert& convert) {
  std::vector<std::invoke_result_t<Convert, Result>> values;
  session.run(settings, text_queries(sequences), [&](auto results) {
    for (const auto& result : results) values.push_back(convert(*result));
  });
  return values;
}

}  // namespace

Session::Session(std::string name, const CommonOptions& options)
    : name_(std::move(name)),
      runtime_(options, arena_maker),
      model_(std::make_shared<const models::Model>(open_model(name_))),
      prepared_(runtime_.prepare(*model_)) {}

Session::Session(const Session& other, const CommonOptions& options)
    : name_(other.name_), runtime_(options, arena_maker), model_(other.model_), prepared_(runtime_.prepare(*model_)) {}

void Session::take_memory_from(models::ArenaMaker make_arena) { arena_maker = make_arena; }

std::vector<std::vector<float>> Session::embed(std::span<const std::string> sequences,
                                               const EmbeddingOptions& options) const {
  return collect(*this, embedding(options), sequences,
                 [&](const Result& result) { return result.embedding(model_->config.width); });
}

std::vector<double> Session::log_likelihoods(std::span<const std::string> sequences,
                                             const ReadingOptions& options) const {
  return collect(*this, scoring(options), sequences,
                 [](const Result& result) { return result.log_likelihood().value_or(NAN); });
}

size_t Session::output_named(const std::string& class_name) const {
  const std::vector<std::string>& classes = card().classes;
  std::optional<size_t> output;
  if (card().index) {
    output = card().taxonomy().find(class_name);
  } else if (const auto found = std::ranges::find(classes, class_name); found != classes.end()) {
    output = found - classes.begin();
  }
  if (!output)
    throw UsageError(
        fmt::format("--class: {} has no class '{}'; `dnamamba info` lists its classes", name_, class_name));
  return *output;
}

AlleleScorer Session::allele_scorer(ReadingOptions options, const std::string& class_name) const {
  require_ability(card(), name_, models::Ability::score_variants);
  if (card().task == models::Task::genes && !class_name.empty())
    throw UsageError("--class: a gene model gives each variant's largest effect of any kind; leave it out");
  const size_t output = class_name.empty() ? std::max<size_t>(1, card().classes.size()) - 1 : output_named(class_name);
  options.context = 0;
  return {prepared_, runtime_, settings_for(options, Output::log_likelihood, card().pool), output};
}

Mutagenesis Session::mutagenesis(const ReadingOptions& options, const std::string& class_name) const {
  require_ability(card(), name_, models::Ability::explain);
  const std::optional<size_t> output = class_name.empty() ? std::nullopt : std::optional(output_named(class_name));
  return {prepared_, runtime_,
          card().labels_bases() ? annotation(options) : settings_for(options, Output::class_logits, card().pool),
          output};
}

EngineSettings Session::annotation(const ReadingOptions& options) const {
  require_ability(card(), name_, models::Ability::annotate);
  if (options.context > io::kLongestWindow) throw UsageError("--context must be at most 1Mi");
  ReadingOptions bounded = options;
  if (options.context == 0) bounded.context = io::kLongestWindow;
  EngineSettings settings = settings_for(bounded, Output::base_logits, models::Pool::mean);
  settings.bin = 1;
  return settings;
}

EngineSettings Session::embedding(const EmbeddingOptions& options) const {
  if (options.layer > model_->config.layers)
    throw UsageError(fmt::format("--layer must be from 0 to {}, the layers of {}", model_->config.layers, name_));
  EngineSettings settings = settings_for(options.reading, Output::hidden, options.pool);
  settings.layer = options.layer;
  return settings;
}

EngineSettings Session::scoring(const ReadingOptions& options) const {
  require_ability(card(), name_, models::Ability::score_sequences);
  return settings_for(options, Output::log_likelihood, models::Pool::mean);
}

Classification Session::classification(const CallingOptions& options) const {
  const models::Card& own = card();
  require_ability(own, name_, models::Ability::classify);
  EngineSettings settings = settings_for(options.reading, Output::class_logits, own.pool);
  if (options.screens && own.takes_reads) settings.screen = options.windows ? Screen::windows : Screen::reads;
  const models::Calibration& calibration = settings.both_strands ? own.both_strands : own.forward_strand;
  if (!calibration.lengths.empty() && settings.context != own.context)
    io::warn("the model was calibrated at its own context, so with --context its confidence may be off");
  return {settings,
          {own.taxonomy(), calibration, options.confidence.value_or(default_threshold(own)), options.windows,
           own.takes_reads, own.task, own.index}};
}

GeneratorSettings Session::generation(GeneratorSettings asked) const {
  constexpr int64_t kLongest = int64_t{1} << 28U;
  if (asked.length > kLongest) throw UsageError("--length must be at most 256Mi");
  require_ability(card(), name_, models::Ability::generate);
  asked.context = choose_context(asked.context, card());
  return asked;
}

void Session::run(const EngineSettings& settings, QuerySource source, const ResultSink& sink) const {
  run_engine(prepared_, runtime_, settings, std::move(source), sink);
}

void Session::label_bases(const EngineSettings& settings, QuerySource source, const ValueSink& sink) const {
  pipelines::label_bases(prepared_, runtime_, settings, std::move(source), sink);
}

void Session::run(const GeneratorSettings& settings, const RequestSource& source, const SequenceSink& sink) const {
  run_generator(prepared_, runtime_, settings, source, sink);
}

EngineSettings Session::settings_for(const ReadingOptions& options, Output output, models::Pool pool) const {
  const models::Card& own = card();
  // An equivariant model needs only one strand, unless it is read at the last base.
  const bool needs_both =
      own.strands == models::Strands::both || (own.masked && own.takes_reads && pool == models::Pool::last);
  const bool both = options.strand == StrandChoice::from_model ? needs_both : options.strand == StrandChoice::both;
  const std::optional<int64_t> context = choose_context(options.context, own);
  io::note(fmt::format("running on {}: {}, {}", runtime_.describe(),
                       both        ? "both strands"
                       : own.index ? "one strand"
                                   : "forward strand",
                       context ? fmt::format("pieces of at most {} bases", *context) : "records uncut"));
  return {output, pool, both, context, options.batch_tokens};
}

io::Producer Session::producer() const { return producer_of(name_, card()); }

}  // namespace dnamamba::pipelines
