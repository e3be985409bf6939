#include "pipelines/evaluate/evaluate.hpp"

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"
#include "src/commands/stage_options.hpp"

namespace dnamamba::cli {

Options options_for(pipelines::EvaluateOptions& target) {
  Options shared = inference_options(target.inference);
  shared.front().help = "Genomes, for a model without a head or one that labels bases";
  shared.front().may_be_absent = true;
  const Options own{
      {"--table", "FILE", "Sequences and their labels, as finetune takes them", text(target.table)},
      label_column_option(target.label_columns),
      class_option(target.classes),
      {"--samples", "SHEET", "A table of class and file", text(target.samples)},
      {"--split", "NAME", "Only what the model's run held out as valid or test",
       choice(target.part, {{"valid", io::Part::valid}, {"test", io::Part::test}})},
      {"--confusion", "FILE", "Also write how often each class was taken for each other", text(target.confusion)}};
  return joined(
      {shared, own,
       grouped("A label for each base",
               joined({label_options(target.labels),
                       {flag("--plus-strand", "Count only the plus strand, for loci that are annotated on no other",
                             target.plus_strand_only)}}))});
}

Command evaluate_command() {
  const auto options = std::make_shared<pipelines::EvaluateOptions>();
  return {"evaluate", "Measure a model on labelled rows or on genomes",
          "  dnamamba evaluate -m promoters --table test.csv\n"
          "  dnamamba evaluate -m species --samples genomes.csv --split test\n"
          "  dnamamba evaluate -m @genes-v1 chr8.fa --annotation genes.gtf\n"
          "  dnamamba evaluate -m base chr8.fa",
          everyday_first({"--model", "--table", "--samples", "--annotation", "--output"}, options_for(*options)),
          [options] {
            pipelines::evaluate(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
