#include <memory>

#include "pipelines/classify/options.hpp"
#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"
#include "src/commands/stage_options.hpp"

namespace dnamamba::cli {
namespace {

Options report_options(pipelines::ClassifyOptions& target) {
  using pipelines::CallFormat;
  return grouped(
      "Reports",
      {{"--format", "NAME", "tsv (default), or kraken for Kraken 2's five columns",
        choice(target.format, {{"tsv", CallFormat::tsv}, {"kraken", CallFormat::kraken}})},
       flag("--probabilities", "Add a column for each class", target.probabilities),
       {"--report", "FILE", "A Kraken 2 report, which MultiQC reads", text(target.report)},
       {"--html", "FILE", "A page with the verdict, the tree of taxa, and how the calls were made", text(target.html)},
       {"--abundance", "FILE", "Each taxon's estimated share of the bases, with an interval", text(target.abundance)},
       {"--foreign", "FILE", "A BED of the stretches of long records that are of another organism",
        text(target.foreign)}});
}

Options copy_options(pipelines::ClassifyOptions& target) {
  using Kind = Option::Kind;
  return grouped(
      "Copying reads",
      {{"--reads-out", "FILE", "FASTQ, FASTA or BAM; without --keep or --drop, a BAM tagged with the calls",
        text(target.reads_out)},
       {"--reads-out2", "FILE", "Put second mates here", text(target.reads_out2)},
       {"--singles-out", "FILE",
        "Then put reads without a mate here (default: NAME.singles.fq for --reads-out NAME.fq)",
        text(target.singles_out)},
       {"--keep", "TAXON", "Copy only reads that belong to it: a name or a taxid", collect(target.keep),
        Kind::repeatable},
       {"--drop", "TAXON", "Copy only reads that have no part of it", collect(target.drop), Kind::repeatable},
       flag("--approximate", "Let --drop go on where the model holds only a sample of the genome", target.approximate),
       {"--ambiguous", "NAME", "keep or drop (default) reads that may or may not belong to the taxon",
        choice(target.keep_ambiguous, {{"keep", true}, {"drop", false}})}});
}

}  // namespace

Options options_for(pipelines::ClassifyOptions& target) {
  Options shared = inference_options(target.inference);
  shared.front().may_be_absent = true;
  const Options own{
      {"--samples", "SHEET", "Instead of files, a table of sample and fastq_1, fastq_2, bam or fasta",
       text(target.samples)},
      {"--outdir", "DIR", "Where their outputs go; -o and the like then give only endings", text(target.outdir)},
      {"--confidence", "P",
       "Call the lowest taxon that reaches this (default: 0.9; for a table's model, its likeliest label)",
       fraction(target.confidence)},
      {"--max-reads", "N", "For a quick look, only the first N reads, pairs or windows", count(target.max_reads)},
      window_option(target.inference),
      {"--step", "N", "Start a window every N bases (default: its length)", count(target.step)},
      {"--regions", "BED", "Classify these intervals of the genome", text(target.regions)},
      shard_option(target.inference),
      flag("--paired", "The two files hold the mates of each pair", target.paired),
      flag("--interleaved", "Mates alternate in each file, and a read without one is an error", target.interleaved),
      flag("--unpaired", "Do not look for mates: give each read its own call", target.unpaired),
      flag("--no-screen", "Do not set aside adapters, poly-G and poly-A tails, and runs of one base",
           target.no_screen)};
  return joined({shared, own, report_options(target), copy_options(target)});
}

Command classify_command() {
  const auto options = std::make_shared<pipelines::ClassifyOptions>();
  return {"classify", "Give each read, pair or contig a taxon",
          "  dnamamba classify reads.bam --report reads.report --html reads.html > calls.tsv\n"
          "  dnamamba classify --paired R1.fq.gz R2.fq.gz --keep bacteria --reads-out 1.fq.gz --reads-out2 2.fq.gz\n"
          "  dnamamba classify -m species --samples samples.csv --outdir calls\n"
          "  dnamamba classify assembly.fa --foreign spans.bed",
          everyday_first({"--output", "--model", "--paired", "--html", "--abundance", "--foreign", "--drop",
                          "--reads-out", "--samples", "--outdir"},
                         options_for(*options)),
          [options] {
            pipelines::classify(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
