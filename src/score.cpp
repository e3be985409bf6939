#include <memory>

#include "pipelines/inference.hpp"
#include "src/shared_options.hpp"
#include "src/values.hpp"

namespace dnamamba::cli {

Command score_command() {
  const auto options = std::make_shared<pipelines::ScoreOptions>();
  return {"score", "Give each record its log-likelihood and bits per base",
          "  dnamamba score contigs.fa\n"
          "  samtools view -h reads.bam chr21 | dnamamba score - -m base --strand forward",
          inference_options(options->inference), [options] {
            pipelines::score(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
