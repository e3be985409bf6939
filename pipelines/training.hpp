// The jobs that train a model.
#pragma once

#include "io/read_errors.hpp"
#include "pipelines/options.hpp"

namespace dnamamba::pipelines {

struct PretrainOptions {
  TrainingOptions training{.output = "pretrained"};
  std::vector<std::string> genomes;
  std::vector<std::string> valid;
};

struct ClassFile {
  std::string name, path;
};

struct FinetuneOptions {
  TrainingOptions training{.output = "finetuned"};  // with no model, the bundled base model
  std::vector<ClassFile> classes;
  std::vector<ClassFile> valid;
  bool from_scratch = false;
  std::optional<int64_t> min_length;
  double max_n = 0.01;
  PoolChoice pool = PoolChoice::mean;
  std::string samples;
  io::ReadErrors errors = io::ReadErrors::none;
  double decoys = 0;
  bool kmers = false;
  std::vector<int64_t> kmer_lengths;
  std::optional<int64_t> kmer_width;
};

Outcome pretrain(const PretrainOptions& options);
Outcome finetune(const FinetuneOptions& options);

}  // namespace dnamamba::pipelines
