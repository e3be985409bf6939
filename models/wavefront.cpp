#include "models/wavefront.hpp"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace dnamamba::models {
namespace {

constexpr int64_t kStretchRows = 512;

}  // namespace

bool suits_wavefront(const Backbone& backbone, const Layout& layout) {
  const int64_t threads = tbb::this_task_arena::max_concurrency();
  return layout.arena().device().is_cpu() && backbone.streams() && layout.sequences().size() == 1 &&
         layout.sequences()[0].length >= 2 * kStretchRows && threads > 1 &&
         threads <= 2 * std::ssize(backbone.blocks());
}

Array forward_as_wavefront(const Backbone& backbone, const Context& context, const Array& ids, State& state) {
  const kernels::Sequence whole = context.layout.sequences()[0];
  Array residual = backbone.forward(context, ids, state, /*layers=*/0);
  std::vector<Layout> stretches;
  for (int64_t first = 0; first < whole.length; first += kStretchRows) {
    const int64_t end = std::min(whole.length, first + kStretchRows);
    const kernels::Sequence stretch{end - first, first == 0 ? whole.state_in : 0,
                                    end == whole.length ? whole.state_out : 0};
    stretches.push_back(backbone.layout({&stretch, 1}, context.arena()));
  }

  using tbb::filter_mode;
  int64_t next = 0;
  auto stages = tbb::make_filter<void, int64_t>(filter_mode::serial_in_order, [&](tbb::flow_control& flow) {
    if (next == std::ssize(stretches)) flow.stop();
    return next++;
  });
  // Each thread has a task arena of one slot, so that a block's parallel loops stay on that thread.
  tbb::enumerable_thread_specific<tbb::task_arena> alone{1};
  for (size_t block = 0; block < state.size(); ++block) {
    stages = stages & tbb::make_filter<int64_t, int64_t>(filter_mode::serial_in_order, [&, block](int64_t stretch) {
               const Layout& layout = stretches[stretch];
               const Array rows = residual.row_range(stretch * kStretchRows, layout.sequences()[0].length);
               alone.local().execute([&] {
                 backbone.blocks()[block]->forward({context.weights, layout, context.precision}, rows, state[block],
                                                   nullptr);
               });
               return stretch;
             });
  }
  // Otherwise a thread that waits here could start on a whole other batch.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_pipeline(stretches.size(),
                           stages & tbb::make_filter<int64_t, void>(filter_mode::parallel, [](int64_t) {}));
  });
  normalise_in_place(context.arena(), residual);
  return residual;
}

}  // namespace dnamamba::models
