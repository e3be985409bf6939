#include "pipelines/explain/explain.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command explain_command() {
  const auto options = std::make_shared<pipelines::ExplainOptions>();
  Options shared = inference_options(options->inference);
  reword(shared, "--output", "NAME.npz, for the scores; NAME.ohe.npz and NAME.index.tsv are written beside it");
  const Options own{
      {"--class", "NAME", "The class to explain (default: the second of two, donor for genes, or else the likeliest)",
       text(options->class_name)},
      {"--html", "FILE", "Also write a page of sequence logos", text(options->html)}};
  return {"explain", "Change each base in turn, to show what a model's answer rests on",
          "  dnamamba explain peaks.fa -m bound -o scores.npz --html logos.html\n"
          "  dnamamba explain exon.fa --class acceptor -o scores.npz",
          everyday_first({"--output", "--model", "--class", "--html"}, joined({shared, own})), [options] {
            pipelines::explain(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
