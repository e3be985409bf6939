#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command experiment_command(const TrainingJobs& jobs) {
  const auto options = std::make_shared<experiments::ExperimentOptions>();
  const std::string studies = fmt::format("{}", fmt::join(experiments::kStudyNames, ", "));
  const Options own{
      {"inputs", "STUDY [FILE]", "One of " + studies + "; then its genomes or its file of bytes",
       [options](const std::string& value) {
         (options->study.empty() ? options->study : options->inputs.emplace_back()) = value;
       },
       Option::Kind::inputs, "Options", /*may_be_absent=*/true},
      {"-o,--output", "DIR", "The study's folder (default: its name); a second run goes on there",
       text(options->output)},
      class_option(options->classes),
      flag("--quick", "Only try the machinery, in seconds on a CPU", options->quick),
      {"--only", "GLOB", "Run only these trials", collect(options->only), Option::Kind::repeatable},
      {"--budget", "X", "Train for X times the recipe's steps", above_zero(options->budget, io::parse_number)},
      {"--lr", "X", "Peak learning rate, instead of the recipe's",
       above_zero(options->learning_rate, io::parse_number)},
      stop_after_option(options->stop_after)};
  return {"experiment",
          "Repeat a study of the Mamba papers, and write its table and plot",
          "  dnamamba experiment induction -o induction\n"
          "  dnamamba experiment model-size hg38.fa --valid-contigs chr8 --only 'mamba1-*'\n"
          "  dnamamba experiment species --class cow=cow.fa --class dog=dog.fa --test-contigs chr2",
          joined({own, split_options(options->split), general_options(options->common)}),
          [options, studies, jobs] {
            if (options->study.empty()) throw UsageError("name a study: " + studies);
            return exit_code(jobs.experiment(*options));
          },
          /*trains=*/true};
}

}  // namespace dnamamba::cli
