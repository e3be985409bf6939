#include <memory>

#include "pipelines/inference.hpp"
#include "src/shared_options.hpp"
#include "src/values.hpp"

namespace dnamamba::cli {

Command classify_command() {
  const auto options = std::make_shared<pipelines::ClassifyOptions>();
  const Options own{
      {"--confidence", "P", "Below this, a read is unclassified (default: 0.9)", fraction(options->confidence)},
      flag("--probabilities", "Add a column for each class", options->probabilities),
      window_option(options->inference),
      flag("--paired", "The two files hold the mates of each pair", options->paired),
      flag("--interleaved", "Mates alternate in each file", options->interleaved)};
  return {"classify", "Give each read, pair or contig a class",
          "  dnamamba classify reads.bam > calls.tsv\n"
          "  dnamamba classify -m species --paired R1.fq.gz R2.fq.gz -o calls.tsv.gz\n"
          "  dnamamba classify assembly.fa --window 10k --probabilities",
          joined({inference_options(options->inference), own}), [options] {
            pipelines::classify(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
