#pragma once

#include <functional>

namespace dnamamba::cli {

// What both programs' `main` does around their command line: it sets the process up, and turns a failure into a message
// and an exit code.
int run_program(const std::function<int()>& command_line);

}  // namespace dnamamba::cli
