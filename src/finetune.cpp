#include <memory>

#include "pipelines/training.hpp"
#include "src/shared_options.hpp"
#include "src/values.hpp"

namespace dnamamba::cli {
namespace {

Setter class_files(std::vector<pipelines::ClassFile>& target) {
  return [&target](const std::string& value) {
    const size_t equals = value.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == value.size()) {
      throw UsageError("'" + value + "' is not NAME=FILE, such as human=hg38.fa");
    }
    target.push_back({value.substr(0, equals), value.substr(equals + 1)});
  };
}

Setter read_errors(io::ReadErrors& target) {
  std::vector<std::pair<std::string, io::ReadErrors>> choices;
  choices.reserve(io::kReadErrorNames.size());
  for (const std::string_view name : io::kReadErrorNames)
    choices.emplace_back(name, static_cast<io::ReadErrors>(choices.size()));
  return choice(target, choices);
}

}  // namespace

Command finetune_command() {
  const auto options = std::make_shared<pipelines::FinetuneOptions>();
  const Options own{
      {"--class", "NAME=FILE", "A genome of a class; repeat it for each", class_files(options->classes),
       Option::Kind::repeatable},
      {"--samples", "SHEET", "Instead, a table of class and file, and optionally parent, taxid, rank, genome and split",
       text(options->samples)},
      {"--valid", "NAME=FILE", "A genome of that class to validate on", class_files(options->valid),
       Option::Kind::repeatable},
      {"-m,--model", "MODEL", "The model to start from (default: @base-v1)", text(options->training.model)},
      flag("--from-scratch", "Start from fresh weights", options->from_scratch),
      {"--min-length", "N", "Mix window lengths down to N (default: --length if given, else 50)",
       count(options->min_length)},
      {"--max-n", "FRACTION", "Skip windows with more N than this (default: 0.01)", fraction(options->max_n)},
      {"--errors", "NAME", "Simulate read errors: none (default), illumina, ont, hifi or mixed",
       read_errors(options->errors)},
      {"--decoys", "FRACTION", "Teach it to leave random sequence unclassified, with this share of samples",
       fraction(options->decoys)},
      flag("--kmers", "Add input tables indexed by the last few bases", options->kmers),
      {"--kmer-length", "K", "A table for the last K bases; repeat it for each (default: 3, 6 and 8)",
       [options](const std::string& value) { options->kmer_lengths.push_back(io::parse_count(value)); },
       Option::Kind::repeatable},
      {"--kmer-width", "N", "The width of each table (default: 16)", count(options->kmer_width)},
      pool_option(options->pool)};
  return {"finetune", "Train a classifier from one or more genomes per class",
          "  dnamamba finetune --class human=hg38.fa --class mouse=mm39.fa -o species\n"
          "  dnamamba finetune --samples genomes.tsv --errors mixed --decoys 0.05 -o taxa\n"
          "  dnamamba finetune --class host=plant.fa --class pest=aphid.fa --from-scratch --preset 250k --max-time 30m",
          joined({own, training_options(options->training)}),
          [options] { return exit_code(pipelines::finetune(*options)); }};
}

}  // namespace dnamamba::cli
