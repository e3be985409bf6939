#include "pipelines/score/score.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command score_command() {
  const auto options = std::make_shared<pipelines::ScoreOptions>();
  const Options track{
      {"--track", "FILE", "Also write the bits at each base: bigWig if named .bw, else bedGraph", text(options->track)},
      {"--bin", "N", "Average the track over bins of N bases", count(options->bin)}};
  const Options variants{
      {"--variants", "FILE", "Annotate this VCF or BCF instead; the input is its reference", text(options->variants)},
      {"--flank", "N",
       "Bases on each side of a variant (default: half the model's length, at most 4096; for genes 2048)",
       parsed(options->flank, io::parse_count)},
      {"--class", "NAME", "For a model with a head, the class whose change is given (default: its last)",
       text(options->delta_class)},
      flag("--skip-mismatches", "Leave records whose REF is not the reference's unscored, and go on",
           options->skip_mismatches)};
  Options shared = inference_options(options->inference);
  reword(shared, "--model", "A model's folder or a bundled name (default: @base-v2, or @genes-v1 for --variants)");
  const Options all =
      joined({shared, {shard_option(options->inference)}, grouped("Tracks", track), grouped("Variants", variants)});
  return {"score", "Give the likelihood of records or bases, or the effect of variants",
          "  dnamamba score contigs.fa\n"
          "  dnamamba score chr21.fa --track surprise.bw --bin 10\n"
          "  dnamamba score hg38.fa --variants calls.vcf.gz -o scored.vcf.gz",
          everyday_first({"--output", "--model", "--variants", "--track"}, all), [options] {
            pipelines::score(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
