#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/base/producer.hpp"
#include "pipelines/api/allele_scorer.hpp"
#include "pipelines/api/classifier.hpp"
#include "pipelines/api/generator.hpp"
#include "pipelines/api/mutagenesis.hpp"
#include "pipelines/engine/overlapping_windows.hpp"

namespace dnamamba::pipelines {

struct EmbeddingOptions {
  ReadingOptions reading;
  models::Pool pool = models::Pool::mean;
  std::optional<int64_t> layer;
};

struct CallingOptions {
  ReadingOptions reading;
  std::optional<double> confidence;  // by default, what suits the model
  bool windows = false;              // whether the queries are windows of records
  bool screens = true;               // for adapters and the like, if the model takes reads
};

// How a model's results become calls.
struct Classification {
  EngineSettings settings;
  Classifier classifier;
};

// A model that is ready on its device, and every inference job that it can do. It changes nothing process-wide, so a
// program may hold several. Use one from one thread at a time.
//
// A caller asks for a job's settings, which refuses a model that was not trained for the job, and streams its sequences
// through `run`. `embed` and `log_likelihoods` do both for sequences in memory.
class Session {
 public:
  // The name is what `-m` takes.
  Session(std::string name, const CommonOptions& options);
  // The same weights with other options, whatever has become of their folder.
  Session(const Session& other, const CommonOptions& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // For a program that also runs libtorch, so that later sessions share its allocator. Two allocators would each keep
  // idle GPU memory from the other.
  static void take_memory_from(models::ArenaMaker make_arena);

  // A sequence without any A, C, G or T gets NaN.
  [[nodiscard]] std::vector<std::vector<float>> embed(std::span<const std::string> sequences,
                                                      const EmbeddingOptions& options = {}) const;
  [[nodiscard]] std::vector<double> log_likelihoods(std::span<const std::string> sequences,
                                                    const ReadingOptions& options = {}) const;
  // It scores loci in memory. With a class head it compares that class, or by default the last.
  [[nodiscard]] AlleleScorer allele_scorer(ReadingOptions options = {}, const std::string& class_name = {}) const;
  [[nodiscard]] Mutagenesis mutagenesis(const ReadingOptions& options = {}, const std::string& class_name = {}) const;

  [[nodiscard]] EngineSettings embedding(const EmbeddingOptions& options) const;
  [[nodiscard]] EngineSettings scoring(const ReadingOptions& options) const;
  [[nodiscard]] Classification classification(const CallingOptions& options) const;
  [[nodiscard]] EngineSettings annotation(const ReadingOptions& options) const;
  // The context in `asked` is the value of --context.
  [[nodiscard]] GeneratorSettings generation(GeneratorSettings asked) const;

  void run(const EngineSettings& settings, QuerySource source, const ResultSink& sink) const;
  // With the settings of `annotation`.
  void label_bases(const EngineSettings& settings, QuerySource source, const ValueSink& sink) const;
  void run(const GeneratorSettings& settings, const RequestSource& source, const SequenceSink& sink) const;

  // What the options and the model's card decide between them, which it logs.
  [[nodiscard]] EngineSettings settings_for(const ReadingOptions& options, Output output, models::Pool pool) const;

  [[nodiscard]] const Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const models::Model& model() const { return *model_; }
  [[nodiscard]] const models::Card& card() const { return model_->card; }
  [[nodiscard]] const models::PreparedModel& prepared() const { return prepared_; }
  // For the headers of what its jobs write.
  [[nodiscard]] io::Producer producer() const;

 private:
  [[nodiscard]] size_t output_named(const std::string& class_name) const;

  std::string name_;
  Runtime runtime_;
  std::shared_ptr<const models::Model> model_;
  models::PreparedModel prepared_;
};

}  // namespace dnamamba::pipelines
