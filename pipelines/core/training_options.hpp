// The options of the jobs that train a model.
#pragma once

#include "io/sequence/read_errors.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

inline constexpr double kDefaultMaxN = 0.01;

struct PretrainOptions {
  TrainingOptions training{.output = "pretrained"};
  std::vector<std::string> genomes;
  std::vector<std::string> valid;
};

struct ClassFile {
  std::string name, path;

  // From NAME=FILE.
  static ClassFile parse(const std::string& value);
};

struct FinetuneOptions {
  TrainingOptions training{.output = "finetuned"};  // with no model, the bundled base model
  std::vector<ClassFile> classes;
  std::vector<std::string> valid;  // NAME=FILE, or beside a table FILE
  bool from_scratch = false;
  std::optional<int64_t> min_length;
  double max_n = kDefaultMaxN;
  PoolChoice pool = PoolChoice::mean;
  std::string samples;
  io::ReadErrors errors = io::ReadErrors::none;
  double decoys = 0;
  bool kmers = false;
  std::vector<int64_t> kmer_lengths;
  std::optional<int64_t> kmer_width;
  std::string table;
  std::vector<std::string> label_columns;
  TaskChoice task = TaskChoice::from_labels;
  bool balanced = false;
  bool aligned = false;
  bool exact_labels = false;
  StrandChoice strand = StrandChoice::from_model;
};

}  // namespace dnamamba::pipelines
