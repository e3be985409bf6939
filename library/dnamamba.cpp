#include "dnamamba/dnamamba.hpp"

#include "io/base/log.hpp"
#include "pipelines/api/session.hpp"
#include "pipelines/core/failure.hpp"

#if DNAMAMBA_TRAINING
#include "experiments/baselines/baselines.hpp"
#include "experiments/options/needs_baselines.hpp"
#include "models/autograd/libtorch.hpp"
#endif

namespace dnamamba {
namespace {

// The caller knows none of our exceptions.
template <class Action>
auto with_plain_errors(const Action& action) {
  try {
    return action();
  } catch (const std::exception& failure) {
    throw std::runtime_error(pipelines::describe_failure(failure).message);
  }
}

}  // namespace

struct Model::Loaded : pipelines::Session {
  using Session::Session;
};

Model::Model(const std::string& name, const std::string& device, int64_t threads) {
  // The library has its own copy of the log.
  io::set_quiet(true);
#if DNAMAMBA_TRAINING
  if (experiments::needs_baselines(name)) {
    models::give_threads_to_tbb();
    models::baselines::register_all();
    pipelines::Session::take_memory_from(models::make_torch_arena);
  }
#endif
  const pipelines::CommonOptions options{.device = device,
                                         .threads = threads > 0 ? std::optional(threads) : std::nullopt};
  loaded_ = with_plain_errors([&] { return std::make_shared<const Loaded>(name, options); });
}

int64_t Model::width() const { return loaded_->model().config.width; }

std::vector<std::vector<float>> Model::embed(const std::vector<std::string>& sequences) const {
  return with_plain_errors([&] { return loaded_->embed(sequences); });
}

std::vector<double> Model::log_likelihoods(const std::vector<std::string>& sequences) const {
  return with_plain_errors([&] { return loaded_->log_likelihoods(sequences); });
}

}  // namespace dnamamba
