#include "pipelines/info/info.hpp"

#include <memory>

#include "src/cli/hand_over.hpp"
#include "src/cli/shared_options.hpp"
#include "src/cli/values.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {

Command info_command() {
  const auto options = std::make_shared<pipelines::InfoOptions>();
  const Options own{{"-m,--model", "MODEL", "Check this model's files and show its card", text(options->model)},
                    flag("--json", "Write JSON", options->json),
                    output_option(options->output)};
  return {"info", "Show the build and the devices, or a model's card",
          "  dnamamba info\n"
          "  dnamamba info -m @reads-v2 --json",
          joined({own, general_options(options->common)}), [options] {
            options->has_training = what_training_lacks().empty();
            pipelines::info(*options);
            return 0;
          }};
}

}  // namespace dnamamba::cli
