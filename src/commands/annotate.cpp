#include "pipelines/annotate/annotate.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command annotate_command() {
  const auto options = std::make_shared<pipelines::AnnotateOptions>();
  Options shared = inference_options(options->inference);
  reword(shared, "--output", "GFF3 of genes, or for other models BED or a track (default: stdout)");
  reword(shared, "--context", "Read overlapping windows of at most N, up to 1Mi (default: the model's)");
  const Options own{
      {"--sites", "FILE", "Also write splice sites, start and stop codons as BED", text(options->sites)},
      {"--tracks", "PREFIX", "Also write each class's probabilities as PREFIX.CLASS.STRAND.bw", text(options->tracks)},
      {"--confidence", "P", "The least probability of a site or an interval in BED (default: 0.5)",
       fraction(options->confidence)}};
  return {"annotate", "Find genes, or give each base another model's labels",
          "  dnamamba annotate genome.fa > genes.gff3\n"
          "  dnamamba annotate genome.fa -o genes.gff3 --sites sites.bed --tracks browser\n"
          "  dnamamba annotate genome.fa -m peaks > peaks.bed",
          everyday_first({"--output", "--model", "--sites"}, joined({shared, own})), [options] {
            pipelines::annotate(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
