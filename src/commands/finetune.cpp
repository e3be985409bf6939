#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"
#include "src/commands/stage_options.hpp"

namespace dnamamba::cli {
namespace {

Setter read_errors(std::optional<io::ReadErrors>& target) {
  std::vector<std::pair<std::string, std::optional<io::ReadErrors>>> choices;
  choices.reserve(io::kReadErrorNames.size());
  for (const std::string_view name : io::kReadErrorNames)
    choices.emplace_back(name, static_cast<io::ReadErrors>(choices.size()));
  return choice(target, choices);
}

Options taxon_options(pipelines::GenomeClassOptions& target) {
  return grouped(
      "Genomes in a taxonomy (the model gets a k-mer index, and can answer \"something else\")",
      {{"--taxonomy", "DIR",
        "NCBI's taxdump, for a sheet of file and taxid. A sheet of file and GTDB lineage needs none",
        text(target.taxonomy)},
       {"--genomes", "DIR", "Instead of a sheet, a folder from NCBI's datasets", text(target.folder)},
       {"--index-density", "N", "Index one k-mer in N, a power of two (default: 8)", count(target.index_density)},
       {"--patch", "N", "The bases that make one position of a fresh model (default: 16)", count(target.patch)}});
}

Options table_options(pipelines::FinetuneOptions& target) {
  using pipelines::StrandChoice;
  using pipelines::TaskChoice;
  return grouped("Tables (by default the rows decide the head, strands and schedule, and a tenth is held out)",
                 {label_column_option(target.table.label_columns),
                  {"--task", "NAME",
                   "classification, multi-label or regression (default: the first, if the labels allow no other)",
                   choice(target.table.task, {{"classification", TaskChoice::classification},
                                              {"multi-label", TaskChoice::multi_label},
                                              {"regression", TaskChoice::regression}})},
                  {"--class-weights", "NAME", "none (default), or balanced to weight each class inversely to its share",
                   choice(target.table.balanced, {{"none", false}, {"balanced", true}})},
                  flag("--exact-labels", "Take labels that look like slips for others as classes of their own",
                       target.table.exact_labels),
                  {"--head", "NAME",
                   "pooled, or aligned to learn each position apart, for rows of one length that share a landmark",
                   choice(target.table.aligned, {{"pooled", false}, {"aligned", true}})},
                  {"--aligned", "", "Short for --head aligned",
                   [&target](const std::string&) { target.table.aligned = true; }, Option::Kind::flag},
                  {"--strand", "NAME", "forward, or both if a reverse complement has the same label",
                   choice(target.table.strand, {{"forward", StrandChoice::forward}, {"both", StrandChoice::both}})},
                  {"--patience", "N", "Stop after N of the 20 validations without a better model",
                   count(target.training.patience)}});
}

}  // namespace

Options options_for(pipelines::FinetuneOptions& target) {
  const Options own{
      {"inputs", "FILE", "Genomes whose bases have labels", collect(target.labelled_genomes), Option::Kind::inputs,
       "Options", /*may_be_absent=*/true},
      class_option(target.genomes.classes),
      {"--samples", "SHEET", "Instead, a table of class and file, and optionally parent, taxid, rank, genome and split",
       text(target.genomes.samples)},
      {"--table", "FILE", "Instead, CSV or TSV of sequence and label, or BED with --reference",
       text(target.table.path)},
      {"--valid", "[NAME=]FILE", "A genome of that class, a table or a labelled genome to validate on",
       collect(target.valid), Option::Kind::repeatable},
      {"-m,--model", "MODEL", "The model to start from (default: @base-v2, or @reads-v2 for genomes in a taxonomy)",
       text(target.training.model)},
      flag("--from-scratch", "Start from fresh weights", target.from_scratch),
      {"--min-length", "N", "Mix window lengths down to N (default: --length if given, else 50)",
       count(target.genomes.min_length)},
      {"--max-n", "FRACTION", "Skip windows with more N than this (default: 0.01)", fraction(target.genomes.max_n)},
      {"--errors", "NAME",
       "Simulate read errors: none (default), illumina, ont, hifi or mixed (in a taxonomy, by length)",
       read_errors(target.genomes.errors)},
      {"--decoys", "FRACTION", "Teach it to leave random sequence unclassified, with this share of samples",
       fraction(target.genomes.decoys)},
      flag("--kmers", "Add input tables indexed by the last few bases", target.kmers),
      {"--kmer-length", "K", "A table for the last K bases; repeat it for each (default: 3, 6 and 8)",
       [&target](const std::string& value) { target.kmer_lengths.push_back(io::parse_count(value)); },
       Option::Kind::repeatable},
      {"--kmer-width", "N", "The width of each table (default: 16)", count(target.kmer_width)},
      flag("--freeze", "Train only the head: a linear probe", target.training.freeze),
      {"--pool", "NAME", "mean (default) of the positions that are not N, or the last one",
       choice(target.pool, {{"mean", pipelines::PoolChoice::mean}, {"last", pipelines::PoolChoice::last}})}};
  return joined(
      {own,
       grouped("A label for each base (by default fresh alternating layers, windows up to 16Ki, and twenty epochs)",
               label_options(target.labels)),
       taxon_options(target.genomes), table_options(target), training_options(target.training)});
}

Command finetune_command(const TrainingJobs& jobs) {
  const auto options = std::make_shared<pipelines::FinetuneOptions>();
  return {"finetune",
          "Train a model on genomes of known classes, on a table of labels, or on an annotation",
          "  dnamamba finetune --class human=hg38.fa --class mouse=mm39.fa -o hosts\n"
          "  dnamamba finetune --samples genomes.tsv --taxonomy taxdump -o species\n"
          "  dnamamba finetune -m @reads-v2 --class human=hg38.fa -o with-host\n"
          "  dnamamba finetune --samples classes.tsv --errors mixed --decoys 0.05 -o taxa\n"
          "  dnamamba finetune genome.fa --annotation genes.gff3 -o genes\n"
          "  dnamamba finetune --table train.csv --valid dev.csv -o promoters\n"
          "  dnamamba finetune --class host=plant.fa --class pest=aphid.fa --from-scratch --preset 250k --max-time 30m",
          everyday_first({"--output", "--table", "--samples", "--taxonomy", "--class", "--annotation", "--valid",
                          "--model", "--max-time", "--resume"},
                         options_for(*options)),
          [options, jobs] { return exit_code(jobs.finetune(*options)); },
          /*trains=*/true};
}

}  // namespace dnamamba::cli
