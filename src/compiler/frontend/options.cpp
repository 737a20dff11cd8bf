#include "compiler/frontend/options.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::compiler {
namespace {

using namespace llvm;

enum Effect : unsigned {
  Ignored = 0, // A permission or a hint that we have no use for, or the driver's business.
  ForClang = 1,
  RelaxesMath = 2,
  Contracts = 4,
  Silences = 8,
  Promotes = 16,
};

struct Flag {
  StringLiteral name;
  unsigned effects;
  bool BuildOptions::* sets = nullptr;
};

constexpr auto flags = std::to_array<Flag>({
    {"-cl-single-precision-constant", ForClang},
    {"-cl-fp32-correctly-rounded-divide-sqrt", ForClang},
    {"-cl-mad-enable", ForClang | Contracts},
    {"-cl-no-signed-zeros", ForClang},
    {"-cl-finite-math-only", ForClang},
    {"-cl-unsafe-math-optimizations", ForClang | RelaxesMath | Contracts},
    {"-cl-fast-relaxed-math", ForClang | RelaxesMath | Contracts},
    {"-cl-uniform-work-group-size", ForClang, &BuildOptions::uniform_groups},
    {"-cl-denorms-are-zero", Ignored, &BuildOptions::may_flush_denormals},
    {"-cl-opt-disable", Ignored, &BuildOptions::unoptimized},
    {"-g", Ignored, &BuildOptions::debug_info},
    {"-w", ForClang | Silences},
    {"-Werror", ForClang | Promotes},
    {"-cl-no-signed-zeroes", Ignored}, // The linker option's spelling before OpenCL 2.2.
    {"-cl-strict-aliasing", Ignored},
    {"-cl-no-subgroup-ifp", Ignored},
    {"-cl-kernel-arg-info", Ignored},
    {"-create-library", Ignored},
    {"-enable-link-options", Ignored},
    {"-O0", Ignored},
    {"-O1", Ignored},
    {"-O2", Ignored},
    {"-O3", Ignored},
});

constexpr auto languages = std::to_array<Language>({
    {"CL1.0", 100},
    {"CL1.1", 110},
    {"CL1.2", 120},
    {"CL2.0", 200},
    {"CL3.0", 300},
    {"CL3.1", 310},
    {"CLC++", 200},
    {"CLC++1.0", 200},
    {"CLC++2021", 300},
});

// Each takes a value, in the same word or in the next.
constexpr auto valued_options = std::to_array<StringLiteral>({"-D", "-U", "-I"});

std::optional<std::vector<std::string>> split_words(StringRef text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && isSpace(letter)) {
      in_word = false;
      continue;
    }
    const bool starts_word = !std::exchange(in_word, true);
    if (starts_word)
      words.emplace_back();
    const StringRef escapable = quote == 0 ? "\"\\ " : quote == '"' ? "\"\\" : "";
    if (letter == '\\' && at + 1 < text.size() && escapable.contains(text[at + 1]))
      words.back() += text[++at];
    else if (quote == 0 && (letter == '"' || (letter == '\'' && starts_word)))
      quote = letter;
    else if (quote != 0 && letter == quote)
      quote = 0;
    else
      words.back() += letter;
  }
  if (quote != 0)
    return std::nullopt;
  return words;
}

void apply(const Flag& flag, BuildOptions& options) {
  if (flag.effects & ForClang)
    options.clang_arguments.emplace_back(flag.name);
  if (flag.sets != nullptr)
    options.*flag.sets = true;
  options.relaxed_math |= (flag.effects & RelaxesMath) != 0;
  options.contracts_freely |= (flag.effects & Contracts) != 0;
  if (flag.effects & Silences)
    options.warnings = Diagnostics::Warnings::Hidden;
  if ((flag.effects & Promotes) && options.warnings != Diagnostics::Warnings::Hidden)
    options.warnings = Diagnostics::Warnings::Errors;
}

} // namespace

std::optional<BuildOptions> parse_options(StringRef text, Diagnostics& diagnostics) {
  const auto refuse = [&](const Twine& why) {
    diagnostics.error(why);
    return std::nullopt;
  };
  const std::optional<std::vector<std::string>> words = split_words(text);
  if (!words)
    return refuse("the build options have a quote that is never closed");

  BuildOptions options;
  for (auto next = words->begin(); next != words->end();) {
    StringRef word = *next++;
    const auto* flag = find_if(flags, [&](const Flag& known) { return known.name == word; });
    if (flag != flags.end()) {
      apply(*flag, options);
    } else if (is_contained(valued_options, word.take_front(2))) {
      if (word.size() == 2 && next == words->end())
        return refuse("the build option '" + word + "' needs a value");
      options.clang_arguments.emplace_back(word.take_front(2));
      options.clang_arguments.push_back(word.size() == 2 ? *next++ : word.drop_front(2).str());
    } else if (word == "-s") {
      if (next == words->end())
        return refuse("the build option '-s' needs the path of the source");
      options.source_path = *next++;
    } else if (word.consume_front("-cl-std=")) {
      const auto names = map_range(languages, [](const Language& known) { return known.name; });
      const auto found = find(names, word.upper());
      if (found == names.end())
        return refuse("unknown language version '" + word + "'; there are " + join(names, ", "));
      options.language = languages.at(found - names.begin());
    } else if (word.starts_with("-cl-nv-")) {
      // Programs give NVIDIA's tuning options to any device of that vendor. Some take a number.
      if (next != words->end() && !next->empty() && isDigit(next->front()))
        ++next;
    } else if (word.starts_with("-W") && !word.contains(',')) {
      options.clang_arguments.emplace_back(word);
    } else if (!word.empty()) {
      return refuse("unknown build option '" + word + "'");
    }
  }
  return options;
}

} // namespace tenon::compiler
