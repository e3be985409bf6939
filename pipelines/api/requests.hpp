#pragma once

#include "pipelines/api/generator.hpp"

namespace dnamamba::pipelines {

// A source of requests: `samples` of them for each prompt in turn.
class Requests {
 public:
  Requests(io::FragmentSource prompts, int64_t samples, std::optional<int64_t> context);

  // Empty at the end.
  std::optional<Request> next();

  [[nodiscard]] int64_t empty_prompts() const { return empty_; }
  // Says how many prompts were longer than the context.
  void log_cuts() const;

 private:
  io::FragmentSource prompts_;
  int64_t samples_, sample_ = 0, cut_ = 0, empty_ = 0;
  std::optional<int64_t> context_;
  std::shared_ptr<const Prompt> prompt_;
};

}  // namespace dnamamba::pipelines
