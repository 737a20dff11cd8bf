// The scripts only ask `tenon completion --after`, so they hold for any version's options.
#include <algorithm>
#include <map>

#include "cli/commands.h"

namespace tenon::cli {
namespace {

// When they are offered no word, each falls back on file names.
const std::map<std::string, std::string_view> scripts = {{"bash", R"(_tenon() {
  mapfile -t COMPREPLY < <("$1" completion --after -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o bashdefault -o default -F _tenon tenon
)"},
                                                         {"zsh", R"script(#compdef tenon
_tenon() {
  local -a offers=(${(f)"$(${(Q)words[1]} completion --after -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#offers)); then
    compadd -a offers
  else
    compset -P '*='
    _files
  fi
}
if [[ $funcstack[1] == _tenon ]]; then _tenon; else compdef _tenon tenon; fi
)script"},
                                                         {"fish", R"(function __tenon_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l offers (tenon completion --after -- $words[2..] "$current" 2>/dev/null)
    string join \n -- $offers
    set -q offers[1]
end
complete -c tenon -f -n '__tenon_offers >/dev/null' -a '(__tenon_offers)'
)"}};

// `before` are the words between the subcommand and the one that is being typed.
std::vector<std::string> offers_of(const Syntax& syntax, std::span<const std::string> before,
                                   std::string_view typed) {
  if (std::ranges::count(before, "--") != 0)
    return {};
  if (!before.empty() && before.back() == "=") // Bash splits --name=value there.
    before = before.first(before.size() - 1);
  std::vector<std::string> names{"--help"};
  std::vector<std::string> choices;
  for (const Syntax::Option& option : syntax.options) {
    if (option.is_positional())
      choices.insert(choices.end(), option.choices.begin(), option.choices.end());
    else if (option.takes_value && !before.empty() &&
             std::ranges::count(option.names, before.back()) != 0)
      return option.choices;
    else
      names.insert(names.end(), option.names.begin(), option.names.end());
  }
  return typed.starts_with('-') ? names : choices;
}

void print_offers(std::span<const std::string> words) {
  const std::string_view typed = words.empty() ? "" : std::string_view(words.back());
  std::vector<std::string> offers;
  if (words.size() <= 1)
    for (const Subcommand& subcommand : subcommands())
      offers.emplace_back(subcommand.name);
  else if (const Subcommand* subcommand = find_subcommand(words.front()))
    offers = offers_of(subcommand->syntax(), words.subspan(1, words.size() - 2), typed);
  for (const std::string& offer : offers)
    if (offer.starts_with(typed))
      fmt::print("{}\n", offer);
}

} // namespace

int completion_command(CommandLine& line) {
  std::string shell;
  bool offers = false;
  const std::vector<std::string> words = line.take_rest();
  line.choice("SHELL", shell, {"bash", "zsh", "fish"}, "The shell");
  line.flag("--after", offers, "For the scripts: list what the last word after -- may become");
  line.footer(R"text(To complete in this shell:
  eval "$(tenon completion bash)"    or zsh
  tenon completion fish | source)text");
  line.parse();

  if (offers)
    print_offers(words);
  else if (shell.empty())
    fail_usage("SHELL is required");
  else
    fmt::print("{}", scripts.at(shell));
  return 0;
}

} // namespace tenon::cli
