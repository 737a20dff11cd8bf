// The size of a macro's expansion, worked out without expanding it.
#pragma once

#include <clang/Lex/Preprocessor.h>

namespace tenon::compiler {

// At least how many tokens and expansions come of a macro that a file names, with these arguments
// (null for a macro without parameters). It is 0 if that takes more than a glance: where tokens are
// pasted or made into strings, or where a macro is variadic, built in, recursive or only named.
double forecast_tokens(const clang::Preprocessor& preprocessor, const clang::MacroInfo& macro,
                       const clang::MacroArgs* arguments);

} // namespace tenon::compiler
