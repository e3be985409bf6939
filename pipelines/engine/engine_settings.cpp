#include "pipelines/engine/engine_settings.hpp"

#include <fmt/format.h>

#include "io/base/log.hpp"
#include "pipelines/core/model_source.hpp"

namespace dnamamba::pipelines {

EngineSettings choose_engine_settings(const InferenceOptions& options, const models::Card& card, const Runtime& runtime,
                                      Output output, models::Pool pool) {
  // An equivariant model needs only one strand, unless it is read at the last base.
  const bool needs_both =
      card.strands == models::Strands::both || (card.masked && card.takes_reads && pool == models::Pool::last);
  const bool both = options.strand == StrandChoice::from_model ? needs_both : options.strand == StrandChoice::both;
  const std::optional<int64_t> context = choose_context(options.context, card);
  io::note(fmt::format("running on {}: {}, {}", runtime.describe(), both ? "both strands" : "forward strand",
                       context ? fmt::format("pieces of at most {} bases", *context) : "records uncut"));
  return {output, pool, both, context, options.batch_tokens};
}

}  // namespace dnamamba::pipelines
