#include <CLI/CLI.hpp>
#include <iostream>

#include "io/base/error.hpp"
#include "io/formats/output_guard.hpp"
#include "src/cli/command.hpp"
#include "src/cli/config_file.hpp"
#include "src/cli/shared_options.hpp"

namespace dnamamba::cli {
namespace {

constexpr const char* kSummary = "dnamamba: train and run long-context Mamba models on DNA";
constexpr const char* kExamples = R"(Examples:
  dnamamba classify reads.bam > calls.tsv
  dnamamba annotate genome.fa > genes.gff3
  dnamamba embed contigs.fa -o embeddings.tsv.gz
  dnamamba pretrain hg38.fa -o base
  dnamamba finetune -m base --class human=hg38.fa --class mouse=mm39.fa -o species

`dnamamba COMMAND --help` lists a command's options.)";

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (option.kind == Option::Kind::flag) {
    const std::string& help = option.help;
    return app.add_flag(option.names, help)->disable_flag_override()->group(option.group);
  }
  CLI::Option* declared = app.add_option(option.names)->description(option.help)->type_name(option.value_name);
  declared->group(option.group);
  if (option.kind == Option::Kind::inputs) return declared->expected(0, -1)->allow_extra_args();
  // One value per occurrence, so that no option can swallow an input.
  declared->allow_extra_args(false);
  return option.kind == Option::Kind::repeatable ? declared->take_all() : declared;
}

void declare(CLI::App& app, const Command& command) {
  CLI::App* sub = app.add_subcommand(command.name, command.summary)->group("Commands");
  sub->footer("Examples:\n" + command.examples);
  // Groups are shown in the order of their first options, and --help would be the very first.
  sub->set_help_flag();
  for (const Option& option : command.options) declare(*sub, option);
  declare(*sub, config_option());
  sub->set_help_flag("-h,--help", "Print this help")->group("General");
}

ConfigValues given_values(const CLI::App& parsed, const Command& command) {
  const CLI::Option* config = parsed.get_option("--config");
  const std::string config_path = config->empty() ? "" : config->results().front();
  if (config_path == "-") throw UsageError("--config: give a file; stdin is for sequences");
  ConfigValues values = config->empty() ? ConfigValues() : read_config_file(config_path, command);
  for (const Option& option : command.options) {
    const std::string name = long_name(option);
    if (!parsed.get_option(name)->empty()) values[name] = parsed.get_option(name)->results();
    if (option.value_name != "FILE" || option.kind != Option::Kind::single || !values.contains(name)) continue;
    for (const std::string& value : values[name]) io::check_output_is_no_input(value, {config_path});
  }
  return values;
}

}  // namespace

void set_options(const Command& command, const ConfigValues& values) {
  for (const Option& option : command.options) {
    const auto given = values.find(long_name(option));
    if (given == values.end() || given->second.empty()) {
      if (option.kind == Option::Kind::inputs && !option.may_be_absent)
        throw UsageError("give at least one input file (- is stdin); see `dnamamba " + command.name + " --help`");
      continue;
    }
    try {
      for (const std::string& value : given->second) {
        if (value.empty()) throw UsageError("its value is empty");
        option.set(value);
      }
    } catch (const UsageError& failure) {
      throw UsageError(given->first + ": " + failure.what());
    }
  }
}

int run_command_line(int argc, char** argv, const std::vector<Command>& commands,
                     void (*before_running)(const Command&, const ConfigValues&)) {
  CLI::App app(kSummary, "dnamamba");
  app.set_version_flag("--version", DNAMAMBA_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  for (const Command& command : commands) declare(app, command);
  app.footer(kExamples);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& failure) {
    const auto chosen = app.get_subcommands();
    throw UsageError(failure.what() + ("; see `dnamamba " + (chosen.empty() ? "" : chosen[0]->get_name() + ' ')) +
                     "--help`");
  }
  for (const Command& command : commands) {
    if (!app.got_subcommand(command.name)) continue;
    const ConfigValues values = given_values(*app.get_subcommand(command.name), command);
    set_options(command, values);
    if (before_running != nullptr) before_running(command, values);
    return command.run();
  }
  std::cerr << app.help();
  throw UsageError("name a command");
}

}  // namespace dnamamba::cli
