#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"
#include "src/commands/stage_options.hpp"

namespace dnamamba::cli {

Options options_for(pipelines::PretrainOptions& target) {
  const Options own{
      {"inputs", "GENOME", "FASTA or 2bit; plain, gzip or zstd; - is stdin", collect(target.genomes),
       Option::Kind::inputs},
      {"-m,--model", "MODEL", "Continue from this model, not from fresh weights", text(target.training.model)},
      {"--valid", "GENOME", "Validate on this file", collect(target.valid), Option::Kind::repeatable},
      {"--copy-hints", "WHEN",
       "on or off: tell the model what earlier copies of the last bases went on with (default: on from 16Ki)",
       choice(target.copy_hints, {{"on", true}, {"off", false}})}};
  Options shared = training_options(target.training);
  reword(shared, "--length",
         "Window length, up to 1Mi (default: rising from 1024 to what suits the genome and the device)");
  reword(shared, "--tokens", "Bases to train on in all (default: what suits the genome and the device)");
  return joined({own, shared});
}

Command pretrain_command(const TrainingJobs& jobs) {
  const auto options = std::make_shared<pipelines::PretrainOptions>();
  return {"pretrain",
          "Train a model to predict the bases of a genome",
          "  dnamamba pretrain hg38.fa\n"
          "  dnamamba pretrain hg38.fa.gz -o base --valid-contigs chr8 --max-time 2h\n"
          "  dnamamba pretrain hg38.fa -m base -o long --length 1Mi --length-warmup --stop-after 4h --resume",
          everyday_first({"--output", "--valid-contigs", "--max-time", "--dry-run", "--resume"}, options_for(*options)),
          [options, jobs] { return exit_code(jobs.pretrain(*options)); },
          /*trains=*/true};
}

}  // namespace dnamamba::cli
