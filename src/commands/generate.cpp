#include "pipelines/generate/generate.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command generate_command() {
  const auto options = std::make_shared<pipelines::GenerateOptions>();
  const Options own{
      {.names = "inputs",
       .value_name = "FILE",
       .help = "Prompts, one for each record of FASTA, FASTQ, 2bit, SAM, BAM or CRAM; - is stdin",
       .set = collect(options->inputs),
       .kind = Option::Kind::inputs,
       .may_be_absent = true},
      {"--prompt", "BASES", "A prompt, instead of files (default: none)", text(options->prompt)},
      model_option(options->model),
      output_option(options->output),
      {"--length", "N", "Bases to add to each prompt (default: 1000)", count(options->length)},
      {"-n,--sequences", "N", "Sequences for each prompt (default: 1)", count(options->samples)},
      {"--temperature", "X", "Below 1 (default) favours likely bases, and 0 takes the likeliest",
       parsed(options->temperature, io::parse_number)},
      {"--top-k", "K", "Draw from only the K likeliest of the four bases", count(options->top_k)},
      {"--context", "N",
       "Read the last N bases of a prompt, and attend that far back; 0 for no limit (default: the model's)",
       parsed(options->context, io::parse_count)},
      {"--reference", "FASTA", "The reference of a CRAM", text(options->reference)}};
  return {"generate", "Continue sequences with bases drawn from a model",
          "  dnamamba generate --prompt GATTACA --length 500 -n 10\n"
          "  dnamamba generate promoters.fa -m base --temperature 0.8 --seed 1 -o continued.fa",
          everyday_first({"--prompt", "--length", "--sequences", "--temperature", "--output"},
                         joined({own, general_options(options->common)})),
          [options] {
            pipelines::generate(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
