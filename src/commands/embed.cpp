#include "pipelines/embed/embed.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command embed_command() {
  const auto options = std::make_shared<pipelines::EmbedOptions>();
  using pipelines::PoolChoice;
  const Options own{
      window_option(options->inference),
      shard_option(options->inference),
      {"--regions", "BED", "Embed these intervals of the genome, each on its strand", text(options->regions)},
      {"--pool", "NAME", "mean (default) of the positions that are not N, the last one, or none for a vector a base",
       choice(options->pool, {{"mean", PoolChoice::mean}, {"last", PoolChoice::last}, {"none", PoolChoice::none}})},
      {"--layer", "K", "Take the residual stream after K layers, not the final hidden state",
       parsed(options->layer, io::parse_count)},
      {"--index", "FILE", "For -o NAME.npy or NAME.safetensors, the table of its rows (default: NAME.index.tsv)",
       text(options->index)}};
  return {"embed", "Give each record, window, region or base a vector",
          "  dnamamba embed contigs.fa > embeddings.tsv\n"
          "  dnamamba embed genome.fa.gz -m base --window 16Ki -o windows.npy\n"
          "  dnamamba embed hg38.fa --regions peaks.bed --layer 6 --pool none -o bases.safetensors",
          everyday_first({"--output", "--model", "--window", "--regions"},
                         joined({inference_options(options->inference), own})),
          [options] {
            pipelines::embed(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
