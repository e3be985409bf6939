#include <memory>

#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {
namespace {

pipelines::BenchShape parse_shape(const std::string& value) {
  const size_t times = value.find('x');
  if (times == std::string::npos) throw UsageError("'" + value + "' is not BATCHxLENGTH, such as 1024x1024");
  pipelines::BenchShape shape;
  count(shape.batch)(value.substr(0, times));
  count(shape.length)(value.substr(times + 1));
  return shape;
}

}  // namespace

Command bench_command(const TrainingJobs& jobs) {
  using pipelines::BenchMode;
  const auto options = std::make_shared<pipelines::BenchOptions>();
  const Options own{{"--shape", "BATCHxLENGTH", "A batch to time; repeat it for several (default: a standard set)",
                     [&shapes = options->shapes](const std::string& value) { shapes.push_back(parse_shape(value)); },
                     Option::Kind::repeatable},
                    {"--mode", "NAME", "inference, training, both (default) or generation",
                     choice(options->mode, {{"inference", BenchMode::inference},
                                            {"training", BenchMode::training},
                                            {"both", BenchMode::both},
                                            {"generation", BenchMode::generation}})},
                    {"--repeats", "N", "Take the median of N runs (default: 5)", count(options->repeats)},
                    flag("--json", "Write JSON, not a table", options->json),
                    output_option(options->output)};
  return {"bench",
          "Measure inference and training speed on this machine",
          "  dnamamba bench\n"
          "  dnamamba bench --preset 7m --shape 4x128Ki --mode inference --json",
          joined({own, shape_options(options->model), general_options(options->common)}),
          [options, jobs] {
            jobs.bench(*options);
            return 0;
          },
          /*trains=*/true};
}

}  // namespace dnamamba::cli
