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
  std::optional<bool> copy_hints;
};

struct ClassFile {
  std::string name, path;

  // From NAME=FILE.
  static ClassFile parse(const std::string& value);
};

// Learning to tell the reads of some genomes apart.
struct GenomeClassOptions {
  std::vector<ClassFile> classes;
  std::string samples;
  std::string folder, taxonomy;  // from NCBI
  std::optional<int64_t> patch, index_density;
  std::optional<int64_t> min_length;
  double max_n = kDefaultMaxN;
  std::optional<io::ReadErrors> errors;
  std::optional<double> decoys;
};

// Learning the labels of a table's rows.
struct TableOptions {
  std::string path;  // empty for genomes
  std::vector<std::string> label_columns;
  TaskChoice task = TaskChoice::from_labels;
  bool balanced = false, exact_labels = false;
  std::optional<bool> aligned;
  StrandChoice strand = StrandChoice::from_model;

  [[nodiscard]] bool has_settings() const {
    return !label_columns.empty() || task != TaskChoice::from_labels || balanced || aligned || exact_labels ||
           strand != StrandChoice::from_model;
  }
};

// The files that give each base of a genome its labels.
struct LabelFiles {
  std::vector<std::string> annotations;
  std::string intervals, signal;

  [[nodiscard]] std::vector<std::string> paths() const {
    std::vector<std::string> all = annotations;
    all.insert(all.end(), {intervals, signal});
    std::erase(all, "");
    return all;
  }
};

struct FinetuneOptions {
  TrainingOptions training{.output = "finetuned"};  // with no model, the bundled base model
  GenomeClassOptions genomes;
  TableOptions table;
  std::vector<std::string> labelled_genomes;
  LabelFiles labels;
  std::vector<std::string> valid;  // NAME=FILE for genomes of a class, and else FILE
  bool from_scratch = false;
  PoolChoice pool = PoolChoice::mean;
  bool kmers = false;
  std::vector<int64_t> kmer_lengths;
  std::optional<int64_t> kmer_width;

  [[nodiscard]] bool labels_bases() const { return !labelled_genomes.empty() || !labels.paths().empty(); }
};

}  // namespace dnamamba::pipelines
