#include "compiler/frontend/macro_forecast.h"

#include <clang/Lex/MacroArgs.h>

namespace tenon::compiler {
namespace {

using clang::MacroInfo;
using Tokens = llvm::ArrayRef<clang::Token>;
namespace tok = clang::tok;

// Each macro's text is read once, so a blow-up takes few steps.
constexpr unsigned max_steps = 4096;

// What some text expands to. Doubles do not wrap.
struct Yield {
  double expansions = 0;
  double tokens = 0;                   // Besides those of the arguments.
  llvm::SmallVector<double, 4> copies; // Of each argument, if the text is a macro's.
};

// Its methods return false, or nothing, for text that it cannot foresee.
class Forecast {
public:
  explicit Forecast(const clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  std::optional<Yield> of(const MacroInfo& macro) {
    // A macro that leads back to itself finds nothing here.
    if (const auto [known, is_new] = yields_.try_emplace(&macro); !is_new)
      return known->second;
    Yield yield{.expansions = 1};
    yield.copies.resize(macro.getNumParams());
    if (macro.isBuiltinMacro() || macro.isVariadic() || !add_all(macro.tokens(), &macro, 1, yield))
      return std::nullopt;
    return yields_[&macro] = yield;
  }

  // `text` appears `times` in the result. It is from the body of `owner`, if there is one.
  bool add_all(Tokens text, const MacroInfo* owner, double times, Yield& sum) {
    return add_list(text, owner, times, sum) && text.empty();
  }

private:
  // Reads up to a bracket that it has not opened.
  bool add_list(Tokens& rest, const MacroInfo* owner, double times, Yield& sum) {
    while (add_item(rest, owner, times, sum)) {
      if (!take(rest, tok::comma))
        return true;
      sum.tokens += times;
    }
    return false;
  }

  // Likewise, or up to a comma outside brackets.
  bool add_item(Tokens& rest, const MacroInfo* owner, double times, Yield& sum) {
    while (!rest.empty() && !rest.front().isOneOf(tok::comma, tok::r_paren)) {
      const clang::Token& token = rest.consume_front();
      if (++steps_ > max_steps || token.isOneOf(tok::hash, tok::hashhash) || token.isAnnotation() ||
          !add_token(token, rest, owner, times, sum))
        return false;
    }
    return true;
  }

  bool add_token(const clang::Token& token, Tokens& rest, const MacroInfo* owner, double times,
                 Yield& sum) {
    if (token.is(tok::l_paren)) {
      sum.tokens += 2 * times;
      return add_list(rest, owner, times, sum) && take(rest, tok::r_paren);
    }
    if (const clang::IdentifierInfo* name = token.getIdentifierInfo()) {
      if (const int number = owner != nullptr ? owner->getParameterNum(name) : -1; number >= 0) {
        sum.copies[number] += times;
        return true;
      }
      if (const MacroInfo* macro = preprocessor_.getMacroInfo(name))
        return add_use(*macro, rest, owner, times, sum);
      if (name->getPPKeywordID() == tok::pp_defined)
        return false;
    }
    sum.tokens += times;
    return true;
  }

  bool add_use(const MacroInfo& macro, Tokens& rest, const MacroInfo* owner, double times,
               Yield& sum) {
    const std::optional<Yield> yield = of(macro);
    if (!yield)
      return false;
    // An argument is expanded once however often it is copied, and perhaps never if it is not.
    sum.expansions += times > 0 ? yield->expansions : 0;
    sum.tokens += product(times, yield->tokens);
    if (macro.isObjectLike())
      return true;
    if (!take(rest, tok::l_paren))
      return false;
    for (const auto [number, copies] : enumerate(yield->copies))
      if ((number != 0 && !take(rest, tok::comma)) ||
          !add_item(rest, owner, product(times, copies), sum))
        return false;
    return take(rest, tok::r_paren);
  }

  // Either may be infinite.
  static double product(double first, double second) {
    return first == 0 || second == 0 ? 0 : first * second;
  }

  static bool take(Tokens& rest, tok::TokenKind kind) {
    const bool is_next = !rest.empty() && rest.front().is(kind);
    rest = rest.drop_front(is_next ? 1 : 0);
    return is_next;
  }

  const clang::Preprocessor& preprocessor_;
  llvm::SmallDenseMap<const MacroInfo*, std::optional<Yield>, 8> yields_;
  unsigned steps_ = 0;
};

} // namespace

double forecast_tokens(const clang::Preprocessor& preprocessor, const MacroInfo& macro,
                       const clang::MacroArgs* arguments) {
  Forecast forecast(preprocessor);
  std::optional<Yield> sum = forecast.of(macro);
  if (!sum)
    return 0;
  for (const auto [number, copies] : enumerate(sum->copies)) {
    const clang::Token* first = arguments->getUnexpArgument(number);
    if (!forecast.add_all({first, clang::MacroArgs::getArgLength(first)}, nullptr, copies, *sum))
      return 0;
  }
  return sum->expansions + sum->tokens;
}

} // namespace tenon::compiler
