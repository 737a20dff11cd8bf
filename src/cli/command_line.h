// A subcommand's options. CLI11 is slow to compile, so it stays behind this class.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace tenon::cli {

inline constexpr int usage_status = 2;

// Ends the command with this status; whatever there was to say has been printed.
struct Exit {
  int status;
};

// Prints the message as CLI11 would, and throws Exit.
[[noreturn]] void fail_usage(const std::string& message);

enum class Need : uint8_t { Optional, Required };

// What a subcommand takes, for the man page and for completion.
struct Syntax {
  struct Option {
    std::vector<std::string> names; // "-o", "--output"; or one without a dash, for a positional.
    std::string help;
    bool takes_value = true;
    bool is_required = false;
    bool repeats = false;
    std::vector<std::string> choices;

    bool is_positional() const { return !names.front().starts_with('-'); }
  };

  std::vector<Option> options;
  std::string footer;
};

// A subcommand binds its variables, calls parse(), and goes on to use them. Names are as in
// CLI11: "FILE" is a positional argument, and "-o,--output" an option.
class CommandLine {
public:
  CommandLine(const std::string& name, const std::string& summary, std::vector<std::string> words);
  ~CommandLine();

  void flag(const std::string& names, bool& value, const std::string& help);
  void option(const std::string& names, std::string& value, const std::string& help,
              Need need = Need::Optional);
  void option(const std::string& names, uint32_t& value, const std::string& help,
              Need need = Need::Optional);
  // An option that may be repeated, or a positional argument that takes the remaining words.
  void option(const std::string& names, std::vector<std::string>& values, const std::string& help,
              Need need = Need::Optional);
  void choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  // Text for the end of --help.
  void footer(const std::string& text);

  // The words after "--", untouched: CLI11 would split one in brackets at its commas.
  std::vector<std::string> take_rest();

  // Throws Exit after --help or a usage error.
  void parse();

  // Makes parse() throw Exit at once.
  void only_declare() { only_declares_ = true; }
  const Syntax& syntax() const { return syntax_; }

private:
  Syntax::Option& declare(const std::string& names, const std::string& help, Need need);

  Syntax syntax_;
  bool only_declares_ = false;
  std::unique_ptr<CLI::App> app_;
  std::vector<std::string> words_;
};

} // namespace tenon::cli
