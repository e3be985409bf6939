#include "pipelines/api/requests.hpp"

#include <fmt/format.h>

#include "io/base/log.hpp"
#include "io/base/units.hpp"

namespace dnamamba::pipelines {

Requests::Requests(io::FragmentSource prompts, int64_t samples, std::optional<int64_t> context)
    : prompts_(std::move(prompts)), samples_(samples), context_(context) {}

std::optional<Request> Requests::next() {
  if (!prompt_ || sample_ == samples_) {
    const std::optional<io::Fragment> fragment = prompts_();
    if (!fragment) return std::nullopt;
    const io::Record& record = fragment->first;
    prompt_ = std::make_shared<const Prompt>(Prompt::of(record, prompt_ ? prompt_->index + 1 : 0, context_));
    if (record.bases.size() == 0) ++empty_;
    if (std::ssize(prompt_->tokens) < record.bases.size()) ++cut_;
    sample_ = 0;
  }
  return Request{prompt_, sample_++};
}

void Requests::log_cuts() const {
  if (cut_ == 0) return;
  io::note(fmt::format("only the last {} bases of {} were read; --context changes that", *context_,
                       io::count_of(cut_, "prompt")));
}

}  // namespace dnamamba::pipelines
