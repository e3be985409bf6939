// The options that several jobs share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/sources/split.hpp"
#include "kernels/types.hpp"
#include "models/format/config.hpp"

namespace dnamamba::pipelines {

using kernels::Precision;

enum class StrandChoice : uint8_t { from_model, forward, both };
enum class PoolChoice : uint8_t { mean, last, none };
enum class TaskChoice : uint8_t { from_labels, classification, multi_label, regression };

struct CommonOptions {
  std::string device = "auto";         // auto, cpu, cuda or cuda:N
  std::optional<Precision> precision;  // by default, what suits the device
  std::optional<int64_t> max_gpu_memory;
  std::optional<int64_t> threads;
  int64_t seed = 0;
  bool force = false;  // lets an output replace sequences, alignments or variants
  // Told of each batch's bases once the model has read them, on any thread. What it throws ends the job.
  std::function<void(int64_t)> on_progress;
};

struct ShapeOptions {
  std::optional<std::string> preset, mixer;
  std::optional<int64_t> layers, width;
  std::optional<int64_t> mimo_rank, mlp, attention_every, states;
  bool negative_eigenvalues = false, equivariant = false, alternating = false;
  std::optional<bool> masked;  // with -m, only a check on the model
  bool contrastive = false;
  // A study's further changes to the config, and the options that the card records for them.
  std::vector<std::function<void(models::Config&)>> edits;
  io::Json edit_options = io::Json::object();

  [[nodiscard]] bool any() const {
    return preset || mixer || layers || width || mimo_rank || mlp || attention_every || negative_eigenvalues ||
           equivariant || alternating || states || !edit_options.empty();
  }
};

// Where neither the options nor the model's card give a length.
inline constexpr int64_t kDefaultWindow = 1024;

// The training hyperparameters that differ between jobs. No command has options for these.
struct Recipe {
  double weight_decay = 0.1;
  double epsilon = 1e-8;               // AdamW's: gradients far below it no longer move the weights
  bool holds_rate = false;             // after a short warm-up, in place of the cosine
  int64_t first_length = 1024;         // of the length warm-up
  bool shares_lengths_evenly = false;  // in the warm-up the full length then gets no more of the run than another
  int64_t validations = 20;
  bool replays_steps = false;  // as CUDA graphs, which suits steps that keep their shape
};

struct TrainingOptions {
  CommonOptions common;
  std::string output;
  std::string model;  // empty for fresh weights
  std::string reference;
  ShapeOptions shape;
  io::SplitOptions split;
  Recipe recipe;
  std::optional<int64_t> length, tokens, batch_tokens, micro_batch_tokens;
  std::optional<double> epochs, learning_rate;
  bool length_warmup = false;
  std::optional<double> max_time, stop_after;  // seconds
  double checkpoint_every = 600;
  double rank_timeout = 1800;
  bool resume = false;
  bool dry_run = false;
  bool freeze = false;              // all but the head
  std::optional<int64_t> patience;  // validations without a better model, where the objective ranks them
  Precision save_precision = Precision::fp32;
  std::string description;
};

// Every `count`th of something, from the one numbered `index`.
struct Shard {
  int64_t index = 0, count = 1;

  // From I/N, where I counts from 1.
  static Shard parse(const std::string& value);
  // The word by which its outputs tell `merge` what they are, such as shard_3_of_8. Empty for the whole.
  [[nodiscard]] std::string mark() const;
  static std::optional<Shard> from_mark(std::string_view word);
  [[nodiscard]] bool holds(int64_t position) const { return position % count == index; }
  bool operator==(const Shard&) const = default;
};

inline constexpr const char* kDefaultClassifier = "@reads-v2";
inline constexpr const char* kDefaultBaseModel = "@base-v2";
inline constexpr const char* kDefaultGeneModel = "@genes-v1";
inline constexpr double kDefaultConfidence = 0.9;

// How sequences are put to a model.
struct ReadingOptions {
  StrandChoice strand = StrandChoice::from_model;
  std::optional<int64_t> context;  // 0 for no cut
  std::optional<int64_t> batch_tokens;
};

struct InferenceOptions {
  CommonOptions common;
  std::vector<std::string> inputs;
  std::string model;
  std::string output = "-";
  std::string reference;
  ReadingOptions reading;
  std::optional<int64_t> window;
  Shard shard;
};

// How a training run ended.
struct Outcome {
  enum class Kind : uint8_t { finished, time_is_up, signalled } kind = Kind::finished;
  int signal = 0;
};

}  // namespace dnamamba::pipelines
