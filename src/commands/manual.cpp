// The man page, the option reference and shell completion, all made from the commands' own declarations.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "io/base/line_reader.hpp"
#include "io/base/output_file.hpp"
#include "io/base/text.hpp"
#include "src/cli/shared_options.hpp"
#include "src/commands/commands.hpp"

namespace dnamamba::cli {
namespace {

std::string roff(std::string_view words) {
  std::string escaped = "\\&";
  for (const char letter : words) {
    if (letter == '-' || letter == '\\') escaped += '\\';
    escaped += letter == '\'' ? "\\(aq" : std::string(1, letter == '\\' ? 'e' : letter);
  }
  return escaped;
}

std::string man_section(const Command& command) {
  std::string page = fmt::format(".SH \"DNAMAMBA {}\"\n{}.\n", io::upper_case(command.name), roff(command.summary));
  for (const Option& option : joined({command.options, {config_option()}})) {
    const std::string names = fmt::format("{}", fmt::join(io::split_fields(option.names, ","), ", "));
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", option.kind == Option::Kind::inputs ? "" : roff(names),
                        roff(option.value_name), roff(option.help));
  }
  page += ".PP\n.EX\n";
  for (const std::string_view line : io::split_fields(command.examples, "\n")) page += roff(line) + '\n';
  return page + ".EE\n";
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = R"(.TH DNAMAMBA 1 "" "dnamamba )" DNAMAMBA_VERSION R"("
.SH NAME
dnamamba \- train and run long-context Mamba models on DNA
.SH SYNOPSIS
\fBdnamamba\fR \fICOMMAND\fR [\fIOPTIONS\fR] [\fIFILE\fR...]
.SH DESCRIPTION
Each option takes one value. Counts take k, M, G, Ki, Mi or Gi, and times s, m, h or d. The file \- is stdin or stdout.
The full manual is in share/doc/dnamamba.
.SH EXIT STATUS
0 done; 1 bad input or a failed run; 2 bad usage; 75 stopped by \-\-stop\-after; 137 out of host memory; 128 + signal.
)";
  for (const Command& command : commands) page += man_section(command);
  return page;
}

std::string markdown_row(const Option& option) {
  std::string usage = fmt::format("{}", fmt::join(io::split_fields(option.names, ","), ", "));
  if (!option.value_name.empty()) usage += ' ' + option.value_name;
  if (option.kind == Option::Kind::inputs) usage = option.value_name + "...";
  std::string help;
  for (const char letter : option.help) help += letter == '*' ? "\\*" : std::string(1, letter);
  return fmt::format("| `{}` | {} |\n", usage, help);
}

std::string markdown_section(const Command& command) {
  std::string page = fmt::format("\n## {}\n\n{}.\n\n", command.name, command.summary);
  for (const std::string_view line : io::split_fields(command.examples, "\n")) page += fmt::format("  {}\n", line);
  std::vector<std::pair<std::string, std::string>> tables;
  for (const Option& option : joined({command.options, {config_option()}})) {
    if (option.group == kHiddenGroup) continue;
    const auto table = std::ranges::find_if(tables, [&](const auto& each) { return each.first == option.group; });
    (table == tables.end() ? tables.emplace_back(option.group, "") : *table).second += markdown_row(option);
  }
  for (const auto& [group, rows] : tables) page += fmt::format("\n| {} | Meaning |\n|---|---|\n{}", group, rows);
  return page;
}

std::string option_reference(const std::vector<Command>& commands) {
  std::string page =
      "# Options\n\n`dnamamba manual --markdown` writes this page. "
      "[commands.md](commands.md) explains what the commands share.\n";
  for (const Command& command : commands) page += markdown_section(command);
  return page;
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names, cases;
  for (const Command& command : commands) {
    names += command.name + ' ';
    cases += "    " + command.name + ") words='--help";
    for (const Option& option : joined({command.options, {config_option()}})) {
      if (option.kind != Option::Kind::inputs)
        cases += fmt::format(" {}", fmt::join(io::split_fields(option.names, ","), " "));
    }
    cases += "' ;;\n";
  }
  return fmt::format(R"sh(_dnamamba() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=''
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word != -* ]]; then
    words=''
  fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$words" -- "$word" || true))
}}
complete -o default -F _dnamamba dnamamba
)sh",
                     cases, names);
}

}  // namespace

Command manual_command() {
  const auto write = std::make_shared<decltype(&man_page)>(man_page);
  const auto choose = [write](decltype(&man_page) other) -> Setter {
    return [write, other](const std::string& /*value*/) { *write = other; };
  };
  return {"manual",
          "Print the man page, or the script that completes commands in bash",
          "  dnamamba manual | man -l -\n"
          "  source <(dnamamba manual --completion)",
          {{"--completion", "", "Print the script", choose(bash_completion), Option::Kind::flag},
           {"--markdown", "", "Print the options as Markdown", choose(option_reference), Option::Kind::flag}},
          [write] {
            io::write_file("-", (*write)(all_commands({})));
            return 0;
          }};
}

}  // namespace dnamamba::cli
