// tenon(1), from the subcommands' own declarations.
#include <algorithm>
#include <map>

#include "cli/commands.h"

namespace tenon::cli {
namespace {

constexpr std::string_view head = R"(.TH TENON 1 "" "Tenon )" TENON_VERSION R"(" "User Commands"
.SH NAME
tenon \- run, check, profile and compile OpenCL kernels
.SH SYNOPSIS
.B tenon
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
Tenon is an OpenCL driver, kernel compiler and linker.
OpenCL programs find the driver through the ICD loader;
.B tenon
holds the tools for people.
.SH COMMANDS
)";

constexpr std::string_view tail = R"(.SH ENVIRONMENT
These apply to every program that runs on Tenon.
The manual's
.I docs/driver.md
lists the rest.
.TP
.B TENON_DEVICES
The kinds of device to list, in order, with commas between them.
.TP
.B TENON_THREADS
The number of threads that run kernels.
.TP
.B TENON_LOG
.BR error ", " info " or " debug :
say on stderr why a call failed, and more.
.TP
.B TENON_CHECK
.BR 1 " or " races :
report kernels' faults.
.TP
.B TENON_TRACE
A file for a Perfetto trace.
.TP
.BR TENON_CACHE ", " TENON_CACHE_DIR
.B 0
turns the cache of compiled kernels off; its folder, by default
.IR ~/.cache/tenon .
.SH EXIT STATUS
0 on success, 1 on failure and 2 for bad usage, unless a command says otherwise.
.SH EXAMPLES
.nf
tenon run demo.cl \-\-global 1600,1000 \-\-save pixels=demo.png
tenon check \-\- python3 solver.py
tenon profile \-\- python3 solver.py
.fi
.SH SEE ALSO
.BR clinfo (1),
and the manual, which starts at
.IR share/doc/tenon/README.md .
)";

std::string roff(std::string_view text) {
  const std::map<char, std::string_view> escapes = {
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}, {'\n', "\n\\&"}};
  std::string result = "\\&"; // So that no line is taken for a request.
  for (const char& letter : text)
    result += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  return result;
}

std::string value_of(const Syntax::Option& option) {
  if (!option.choices.empty())
    return fmt::format("{}", fmt::join(option.choices, "|"));
  return option.is_positional() ? option.names.front() : "VALUE";
}

std::string synopsis_of(const Syntax& syntax) {
  std::string text;
  for (const Syntax::Option& option : syntax.options) {
    const std::string value = value_of(option) + (option.repeats ? "..." : "");
    if (!option.is_positional() && option.is_required)
      text += fmt::format(" {} {}", option.names.back(), value);
    else if (option.names.front() == "PROGRAM")
      text += " -- " + value;
    else if (option.is_positional())
      text += option.is_required ? " " + value : " [" + value + "]";
  }
  const bool has_options = !std::ranges::all_of(syntax.options, &Syntax::Option::is_positional);
  return (has_options ? " [OPTION...]" : "") + text;
}

void print_section(const Subcommand& subcommand) {
  const Syntax syntax = subcommand.syntax();
  fmt::print(".SS \"tenon {}{}\"\n{}.\n", subcommand.name, roff(synopsis_of(syntax)),
             roff(subcommand.summary));
  for (const Syntax::Option& option : syntax.options) {
    fmt::print(".TP\n");
    if (!option.is_positional())
      fmt::print("\\fB{}\\fR ", roff(fmt::format("{}", fmt::join(option.names, ", "))));
    fmt::print("\\fI{}\\fR\n{}\n", option.takes_value ? roff(value_of(option)) : "",
               roff(option.help));
  }
  if (syntax.footer.find("\n ") != std::string::npos) // It has columns.
    fmt::print(".PP\n.nf\n{}\n.fi\n", roff(syntax.footer));
  else if (!syntax.footer.empty())
    fmt::print(".PP\n{}\n", roff(syntax.footer));
}

} // namespace

int manual_command(CommandLine& line) {
  line.footer("To read it: tenon manual | man -l -");
  line.parse();
  fmt::print("{}", head);
  for (const Subcommand& subcommand : subcommands())
    print_section(subcommand);
  fmt::print("{}", tail);
  return 0;
}

} // namespace tenon::cli
