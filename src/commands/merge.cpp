#include "pipelines/merge/merge.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command merge_command() {
  const auto options = std::make_shared<pipelines::MergeOptions>();
  return {"merge",
          "Join the tables, reports or VCFs of a run's shards",
          "  dnamamba merge calls.{1..8}.tsv -o calls.tsv.gz\n"
          "  dnamamba merge shard.{1..8}.report -o sample.report",
          {{"inputs", "FILE", "One from each shard, in any order", collect(options->inputs), Option::Kind::inputs},
           output_option(options->output),
           force_option(options->force),
           quiet_option()},
          [options] {
            pipelines::merge(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
