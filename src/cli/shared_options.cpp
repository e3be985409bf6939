#include "src/cli/shared_options.hpp"

#include <algorithm>

#include "experiments/options/ablations.hpp"
#include "io/base/log.hpp"
#include "src/cli/values.hpp"

namespace dnamamba::cli {
namespace {

using pipelines::Precision;
using Kind = Option::Kind;

Options schedule_options(pipelines::TrainingOptions& target) {
  return grouped(
      "Schedule",
      {{"--length", "N", "Window length, up to 1Mi (default: the model's, or 1024)", count(target.length)},
       flag("--length-warmup", "Double the length from 1024 over the first half of the run", target.length_warmup),
       {"--tokens", "N", "Bases to train on in all (default: two epochs, at least 4Mi)", count(target.tokens)},
       {"--epochs", "X", "The same, in multiples of the training bases", above_zero(target.epochs, io::parse_number)},
       {"--batch-tokens", "N", "Bases per step (default: about 1000 steps, up to 1Mi)", count(target.batch_tokens)},
       {"--micro-batch-tokens", "N", "Bases in memory at once (default: what fits)", count(target.micro_batch_tokens)},
       {"--lr", "X", "Peak learning rate (default: what suits the width and the mixer)",
        above_zero(target.learning_rate, io::parse_number)},
       {"--max-time", "T", "Fit the whole schedule into this time, such as 8m or 2h",
        parsed(target.max_time, io::parse_duration)},
       stop_after_option(target.stop_after),
       {"--checkpoint-every", "T", "Time between checkpoints (default: 10m)",
        parsed(target.checkpoint_every, io::parse_duration)},
       {"--rank-timeout", "T", "Under torchrun or srun, fail if another rank is silent for this long (default: 30m)",
        parsed(target.rank_timeout, io::parse_duration)},
       flag("--resume", "Go on from the output folder's newest checkpoint, if it has one", target.resume),
       flag("--dry-run", "Print the plan, with its time and memory, and write nothing", target.dry_run)});
}

Options ablation_options(pipelines::ShapeOptions& target) {
  return grouped(
      kHiddenGroup,
      {{"--selective", "LIST", "For mamba1: which of delta,b,c depend on the input (default: all), or none",
        [&target](const std::string& parts) { target = experiments::with_selective(target, parts); }},
       {"--without", "PART", "For mamba3: leave out its rotation, trapezoid or bias",
        [&target](const std::string& part) { target = experiments::without_part(target, part); }, Kind::repeatable},
       {"--convolution", "", "For mamba3: add Mamba-2's short convolution",
        [&target](const std::string&) { target = experiments::with_convolution(target); }, Kind::flag}});
}

Setter objective(pipelines::ShapeOptions& target) {
  return [&target](const std::string& name) {
    choice(target.masked, {{"causal", false}, {"masked", true}, {"contrastive", std::nullopt}})(name);
    target.contrastive = !target.masked;
  };
}

Option reference_option(std::string& target) {
  return {"--reference", "FASTA", "The reference of a CRAM, or of a table's intervals; it may be 2bit", text(target)};
}

}  // namespace

Options grouped(const std::string& group, Options options) {
  for (Option& option : options) option.group = group;
  return options;
}

Options joined(std::initializer_list<Options> lists) {
  Options all;
  for (const Options& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Options everyday_first(const std::vector<std::string>& names, Options options) {
  Options everyday;
  const auto take = [&](const std::string& name) {
    const auto option = std::ranges::find(options, name, long_name);
    everyday.push_back(*option);
    options.erase(option);
  };
  take("inputs");
  std::ranges::for_each(names, take);
  return joined({grouped("Everyday options", everyday), options});
}

void reword(Options& options, const std::string& name, const std::string& help) {
  std::ranges::find(options, name, long_name)->help = help;
}

Options general_options(pipelines::CommonOptions& target) {
  return grouped("General",
                 {{"--device", "NAME", "auto (default), cpu, cuda or cuda:N", text(target.device)},
                  {"--precision", "NAME",
                   "auto (default: bf16 on a GPU or with AMX, int16 with AVX2, else fp32; a CPU trains in fp32), fp32, "
                   "bf16 or int16",
                   choice(target.precision, {{"auto", std::nullopt},
                                             {"fp32", Precision::fp32},
                                             {"bf16", Precision::bf16},
                                             {"int16", Precision::int16}})},
                  {"--max-gpu-memory", "SIZE", "Size batches for this much, such as 8G",
                   above_zero(target.max_gpu_memory, io::parse_bytes)},
                  {"-t,--threads", "N", "CPU threads (default: all that this process may use)", count(target.threads)},
                  {"--seed", "N", "Random seed (default: 0)", parsed(target.seed, io::parse_count)},
                  force_option(target.force),
                  quiet_option()});
}

Options shape_options(pipelines::ShapeOptions& target) {
  const Options everyday = grouped(
      "Shape of a fresh model",
      {{"--preset", "NAME", "250k, 700k, 1.4m (default), 3.5m, 7m, 19m or 40m", text(target.preset)},
       {"--layers", "N", "Blocks, instead of the preset's", parsed(target.layers, io::parse_count)},
       {"--width", "N", "Width, instead of the preset's", count(target.width)},
       {"--mixer", "NAME", "mamba1, mamba2 (default), mamba3 or gated-deltanet", text(target.mixer)},
       {"--mimo-rank", "N", "For mamba3: N inputs and outputs to each head's state", count(target.mimo_rank)},
       flag("--negative-eigenvalues", "For gated-deltanet: let an update flip the state's sign",
            target.negative_eigenvalues),
       {"--states", "N", "The size of the state, instead of the mixer's", count(target.states)},
       {"--mlp", "N", "Follow each layer with a SwiGLU of N hidden units, rounded up to a multiple of 128",
        count(target.mlp)},
       {"--attention-every", "K", "Make every Kth layer attention", count(target.attention_every)},
       {"--objective", "NAME",
        "causal (default) predicts the next base; masked reads both ways and fills in bases; contrastive embeds each "
        "file's stretches alike",
        objective(target)},
       flag("--equivariant", "For masked: give a reverse complement exactly the mirrored result", target.equivariant),
       flag("--alternating", "For masked: let each layer read one way, every second one backwards, at half the cost",
            target.alternating)});
  return joined({everyday, ablation_options(target)});
}

Options split_options(io::SplitOptions& target) {
  return grouped(
      "Held-out data (by default a tenth of each file, at most 32Mi bases)",
      {{"--valid-contigs", "GLOBS", "Validate on these contigs, such as 'chr8,chr1?'", collect(target.valid_contigs),
        Kind::repeatable},
       {"--test-contigs", "GLOBS", "Neither train nor validate on these", collect(target.test_contigs),
        Kind::repeatable},
       {"--exclude-contigs", "GLOBS", "Leave these out altogether", collect(target.exclude_contigs), Kind::repeatable},
       {"--holdout", "BED", "Validate on these intervals", text(target.holdout)},
       {"--regions", "BED", "Use only these intervals; a train/valid/test column is honoured", text(target.regions)},
       flag("--keep-alt-contigs", "Also use *_alt, *_fix, *_decoy and HLA-* contigs", target.keep_alt_contigs)});
}

Options training_options(pipelines::TrainingOptions& target) {
  return joined({{{"-o,--output", "DIR", "The model's folder (default: " + target.output + ")", text(target.output)},
                  {"--save-precision", "NAME", "fp32 (default), or bf16 for a model half the size",
                   choice(target.save_precision, {{"fp32", Precision::fp32}, {"bf16", Precision::bf16}})},
                  reference_option(target.reference),
                  {"--description", "TEXT", "A note for the model's card", text(target.description)}},
                 shape_options(target.shape),
                 schedule_options(target),
                 split_options(target.split),
                 general_options(target.common)});
}

Options inference_options(pipelines::InferenceOptions& target) {
  using pipelines::StrandChoice;
  return joined({{{"inputs", "FILE", "FASTA, FASTQ, 2bit, SAM, BAM, CRAM or a table; plain, gzip or zstd; - is stdin",
                   collect(target.inputs), Kind::inputs},
                  model_option(target.model),
                  output_option(target.output),
                  reference_option(target.reference),
                  {"--strand", "NAME", "forward, or both for the mean of the two (default: the model's)",
                   choice(target.reading.strand, {{"forward", StrandChoice::forward}, {"both", StrandChoice::both}})},
                  {"--context", "N", "Cut records into pieces of at most N; 0 for no cut (default: the model's)",
                   parsed(target.reading.context, io::parse_count)},
                  {"--batch-tokens", "N", "Bases on the device at once (default: what suits it)",
                   count(target.reading.batch_tokens)}},
                 general_options(target.common)});
}

Options label_options(pipelines::LabelFiles& target) {
  return {{"--annotation", "FILE", "GTF or GFF3 of the genomes' genes; repeat it for each file",
           collect(target.annotations), Kind::repeatable},
          {"--labels", "BED", "Instead, intervals, with their class in the fourth column", text(target.intervals)},
          {"--signal", "BIGWIG", "Instead, a number for each base", text(target.signal)}};
}

Option class_option(std::vector<pipelines::ClassFile>& target) {
  return {"--class", "NAME=FILE", "A genome of a class; repeat it for each",
          [&target](const std::string& value) { target.push_back(pipelines::ClassFile::parse(value)); },
          Kind::repeatable};
}

Option label_column_option(std::vector<std::string>& target) {
  return {"--label-column", "NAME", "The table's column of labels (default: label); several of 0 and 1 are multi-label",
          collect(target), Kind::repeatable};
}

Option window_option(pipelines::InferenceOptions& target) {
  return {"--window", "N", "One row for each window of N bases", count(target.window)};
}

Option model_option(std::string& target) {
  return {"-m,--model", "MODEL", "A model's folder or a bundled name (default: " + target + ")", text(target)};
}

Option output_option(std::string& target) {
  return {"-o,--output", "FILE", "Where to write; .gz and .zst compress (default: stdout)", text(target)};
}

Option shard_option(pipelines::InferenceOptions& target) {
  return {"--shard", "I/N", "Give only rows I, I + N, I + 2N and so on; `dnamamba merge` joins them",
          parsed(target.shard, pipelines::Shard::parse)};
}

Option stop_after_option(std::optional<double>& target) {
  return {"--stop-after", "T", "Checkpoint and exit with 75 after this time", parsed(target, io::parse_duration)};
}

Option force_option(bool& target) {
  return flag("--force", "Let an output replace a file of sequences, alignments or variants", target);
}

Option quiet_option() {
  return {"--quiet", "", "Print only warnings and errors", [](const std::string&) { io::set_quiet(true); }, Kind::flag};
}

Option config_option() {
  return {"--config", "FILE", "A TOML file of options; the command line wins", {}, Kind::single, "General"};
}

int exit_code(pipelines::Outcome outcome) {
  constexpr int kStopped = 75, kSignalled = 128;
  if (outcome.kind == pipelines::Outcome::Kind::finished) return 0;
  return outcome.kind == pipelines::Outcome::Kind::time_is_up ? kStopped : kSignalled + outcome.signal;
}

}  // namespace dnamamba::cli
