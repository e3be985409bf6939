#include <memory>

#include "pipelines/inference.hpp"
#include "src/shared_options.hpp"
#include "src/values.hpp"

namespace dnamamba::cli {

Command embed_command() {
  const auto options = std::make_shared<pipelines::EmbedOptions>();
  return {
      "embed", "Give each record or window a vector",
      "  dnamamba embed contigs.fa > embeddings.tsv\n"
      "  dnamamba embed genome.fa.gz -m base --window 16Ki -o windows.tsv.zst",
      joined({inference_options(options->inference), {window_option(options->inference), pool_option(options->pool)}}),
      [options] {
        pipelines::embed(*options);
        return 0;
      }};
}

}  // namespace dnamamba::cli
