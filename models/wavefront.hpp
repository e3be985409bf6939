// One long sequence on several CPU threads. It is cut into stretches that follow each other through the blocks, so each
// thread has a block to itself. Sharing one block's work among the threads takes half as long again.
#pragma once

#include "models/backbone.hpp"

namespace dnamamba::models {

bool suits_wavefront(const Backbone& backbone, const Layout& layout);

// As Backbone::forward.
Array forward_as_wavefront(const Backbone& backbone, const Context& context, const Array& ids, State& state);

}  // namespace dnamamba::models
