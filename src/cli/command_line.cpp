#include "cli/command_line.h"

#include <algorithm>
#include <iostream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace tenon::cli {

void fail_usage(const std::string& message) {
  std::cerr << message << "\nRun with --help for more information.\n";
  throw Exit{usage_status};
}

CommandLine::CommandLine(const std::string& name, const std::string& summary,
                         std::vector<std::string> words)
    : app_(std::make_unique<CLI::App>(summary, name)), words_(std::move(words)) {}

CommandLine::~CommandLine() = default;

Syntax::Option& CommandLine::declare(const std::string& names, const std::string& help, Need need) {
  return syntax_.options.emplace_back(Syntax::Option{.names = CLI::detail::split(names, ','),
                                                     .help = help,
                                                     .is_required = need == Need::Required});
}

void CommandLine::flag(const std::string& names, bool& value, const std::string& help) {
  declare(names, help, Need::Optional).takes_value = false;
  app_->add_flag(names, value, help);
}

void CommandLine::option(const std::string& names, std::string& value, const std::string& help,
                         Need need) {
  declare(names, help, need);
  app_->add_option(names, value, help)->required(need == Need::Required);
}

void CommandLine::option(const std::string& names, uint32_t& value, const std::string& help,
                         Need need) {
  declare(names, help, need);
  app_->add_option(names, value, help)->required(need == Need::Required);
}

void CommandLine::option(const std::string& names, std::vector<std::string>& values,
                         const std::string& help, Need need) {
  declare(names, help, need).repeats = true;
  CLI::Option* option = app_->add_option(names, values, help)->required(need == Need::Required);
  option->allow_extra_args(option->get_positional()); // An option takes one word each time.
}

void CommandLine::choice(const std::string& names, std::string& value,
                         const std::vector<std::string>& choices, const std::string& help) {
  declare(names, help, Need::Optional).choices = choices;
  app_->add_option(names, value, help)->check(CLI::IsMember(choices));
}

void CommandLine::footer(const std::string& text) {
  syntax_.footer = text;
  app_->footer(text);
}

std::vector<std::string> CommandLine::take_rest() {
  const auto dashes = std::ranges::find(words_, "--");
  std::vector<std::string> rest(std::ranges::next(dashes, 1, words_.end()), words_.end());
  words_.erase(dashes, words_.end());
  return rest;
}

void CommandLine::parse() {
  if (only_declares_)
    throw Exit{0};
  std::ranges::reverse(words_); // CLI11 takes them from the back.
  try {
    app_->parse(words_);
  } catch (const CLI::ParseError& error) {
    throw Exit{app_->exit(error) == 0 ? 0 : usage_status};
  }
}

} // namespace tenon::cli
