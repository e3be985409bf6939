// What is known of each base of a genome: its place in a gene, the intervals that hold it, or a signal.
#pragma once

#include <memory>

#include "io/sequence/transcript.hpp"
#include "models/heads/base_outputs.hpp"
#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

// A window's labels as one strand reads them. A row has what a perfect model would say of a base, and then its weight.
struct LabelRows {
  float* data = nullptr;
  io::Interval window;
  io::Strand strand = io::Strand::forward;
  int64_t width = 0, reverse_shift = 0;

  [[nodiscard]] float* row(int64_t position) const {
    const io::Range range = window.range;
    return data + (strand == io::Strand::forward ? position - range.start : range.end - 1 - position) * (width + 1);
  }
  // `column` is numbered as the forward strand reads it.
  void set(int64_t position, int64_t column, float value) const {
    if (strand == io::Strand::reverse) column += column < reverse_shift ? reverse_shift : -reverse_shift;
    row(position)[column] = value;
  }
};

class BaseLabels {
 public:
  BaseLabels() = default;
  BaseLabels(const BaseLabels&) = delete;
  BaseLabels& operator=(const BaseLabels&) = delete;
  virtual ~BaseLabels() = default;

  // Into [bases, outputs + 1]. A base that is N or has no known label gets no weight.
  void write(const io::Interval& window, io::Strand strand, float weight, float* to) const;
  // The genes that overlap it, if the labels are genes.
  [[nodiscard]] virtual std::vector<const io::Transcript*> genes_in(const io::Interval& /*interval*/) const {
    return {};
  }

  const io::Genome* genome = nullptr;
  models::Card card;                          // the task, the classes and whether they are stranded
  io::Intervals contigs;                      // those that the files say something of
  std::vector<std::vector<int64_t>> anchors;  // for each contig, the sorted places of its sites or intervals
  std::string checksum;

 private:
  // Sets the labels in rows that hold zeros and their weights.
  virtual void paint(const LabelRows& rows) const = 0;
};

// Throws unless the files are all of one kind.
models::Task task_of(const LabelFiles& files);

// The genome must outlive them. With a model's card they get its classes, and any others are an error.
std::unique_ptr<BaseLabels> read_base_labels(const LabelFiles& files, const io::Genome& genome,
                                             const models::Card* model = nullptr);

// The readers of each kind, for `read_base_labels`.
std::unique_ptr<BaseLabels> read_gene_labels(const std::vector<std::string>& paths, const io::Genome& genome);
std::unique_ptr<BaseLabels> read_interval_labels(const std::string& path, const io::Genome& genome,
                                                 const models::Card* model);
std::unique_ptr<BaseLabels> read_signal_labels(const std::string& path, const io::Genome& genome);

}  // namespace dnamamba::pipelines
