// The timings, which are `dnamamba bench` over a range of shapes.
#include "experiments/studies.hpp"
#include "io/base/files.hpp"
#include "pipelines/bench/bench.hpp"

namespace dnamamba::experiments {
namespace {

struct Timing {
  Contender model;
  pipelines::BenchMode mode;
  std::vector<pipelines::BenchShape> shapes;

  [[nodiscard]] Findings run(bool quick, const pipelines::TrainingOptions& trial) const {
    const std::string path = std::filesystem::path(trial.output) / "bench.json";
    io::make_output_folder(trial.output);
    // A run of generation is already thousands of steps.
    const int64_t repeats = quick || mode == pipelines::BenchMode::generation ? 1 : 3;
    pipelines::bench({trial.common, model.shape, shapes, mode, repeats, /*json=*/true, path});
    const io::Json timed = io::read_json(path);
    Findings findings{timed.at("results")};
    for (io::Json& row : findings.rows) {
      row["device"] = timed.at("device");
      if (mode == pipelines::BenchMode::generation) {
        findings.points.push_back({model.name, row.at("batch"), 1e6 * row.at("generation_mbp_per_s").get<double>()});
        continue;
      }
      for (const std::string pass : {"inference", "training"}) {
        const io::Json& rate = row.at(pass + "_mbp_per_s");
        if (rate.is_number())
          findings.points.push_back(
              {model.name + ", " + pass, row.at("length"), row.at("length").get<double>() / rate.get<double>() / 1e3});
      }
    }
    return findings;
  }
};

Study timing_study(const ExperimentOptions& options, io::Plot plot, pipelines::BenchMode mode,
                   const std::vector<pipelines::BenchShape>& shapes) {
  Study study{std::move(plot)};
  for (const char* mixer : {"mamba1", "mamba2", "transformer"}) {
    const Timing timing{options.quick ? contender(mixer, 2, 16) : contender(mixer, 12, 128), mode, shapes};
    study.trials.push_back({mixer, std::bind_front(&Timing::run, timing, options.quick)});
  }
  return study;
}

}  // namespace

Study speed_study(const ExperimentOptions& options) {
  const int64_t tokens = options.quick ? 512 : int64_t{1} << 17U;
  std::vector<pipelines::BenchShape> shapes;
  for (int64_t length = 128; length <= tokens; length *= 4) shapes.push_back({tokens / length, length});
  return timing_study(
      options, {"Time against length", {"length", io::Plot::Scale::log2}, {"ms a sequence", io::Plot::Scale::log10}},
      pipelines::BenchMode::both, shapes);
}

Study generation_study(const ExperimentOptions& options) {
  std::vector<pipelines::BenchShape> shapes;
  for (int64_t batch = 1; batch <= (options.quick ? 4 : 1024); batch *= 4)
    shapes.push_back({batch, options.quick ? 32 : 2048});
  return timing_study(
      options, {"Generation", {"sequences at once", io::Plot::Scale::log2}, {"bases a second", io::Plot::Scale::log10}},
      pipelines::BenchMode::generation, shapes);
}

}  // namespace dnamamba::experiments
