#include "compiler/builtins/link_builtins.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

#include "compiler/builtins/body.h"
#include "compiler/builtins/constant_powers.h"

namespace tenon::compiler {
namespace {

using namespace builtins;
using namespace llvm;

using OverloadsByStem = StringMap<SmallVector<const Overloads*, 2>>;

const OverloadsByStem& overloads_by_stem() {
  static const OverloadsByStem index = [] {
    OverloadsByStem index;
    for (const auto family :
         {atomic_overloads(), collective_overloads(), conversion_overloads(), integer_overloads(),
          math_overloads(), memory_overloads(), relational_overloads(), sub_group_overloads(),
          work_group_overloads()})
      for (const Overloads& overloads : family)
        for (const StringRef stem : split(overloads.stems, ' '))
          index[stem].push_back(&overloads);
    return index;
  }();
  return index;
}

// See `Overloads::pattern`.
bool fits(char letter, const Parameter& actual, const Parameter& generic) {
  const bool sized_alike =
      !actual.pointer && actual.is(integers) && bits_of(actual.scalar) == bits_of(generic.scalar);
  switch (letter) {
  case 'T':
    return actual == generic;
  case 'G':
    return actual == generic && actual.lanes <= 4;
  case 'P':
    return actual == Parameter{generic.scalar, generic.lanes, true};
  case 'S':
    return actual == generic || actual == Parameter{generic.scalar};
  case 'Q':
    return actual == Parameter{Scalar::Int, generic.lanes, true};
  case 'N':
    return actual == Parameter{Scalar::Int, generic.lanes} || actual == Parameter{Scalar::Int};
  case 'U':
    return sized_alike && actual.lanes == generic.lanes;
  case 'V':
    return sized_alike && actual.lanes > 1 && generic.lanes > 1;
  case 'b':
    return actual == Parameter{Scalar::UChar, 4} || actual == Parameter{Scalar::Char, 4};
  case 'm':
    return actual == Parameter{Scalar::UInt, 4};
  case 'p':
    return actual.pointer;
  case 'z':
    return actual == Parameter{Scalar::ULong} || actual == Parameter{Scalar::Long};
  case 'i':
    return actual == Parameter{Scalar::UInt} || actual == Parameter{Scalar::Int};
  default:
    return actual == Parameter{Scalar::Named};
  }
}

struct Match {
  const Overloads* overloads;
  std::string letters;
  Signature signature;
  Parameter generic;
};

std::optional<Match> match(const Overloads& overloads, const Signature& signature) {
  const auto [required, optional] = overloads.pattern.split('|');
  Match found{&overloads, (required + optional).str(), signature};
  const size_t count = signature.parameters.size();
  if (count < required.size() || count > found.letters.size())
    return std::nullopt;
  if (const size_t first = required.find_first_of("TGP"); first != StringRef::npos) {
    found.generic = signature.parameters[first];
    found.generic.pointer = false;
    if (!found.generic.is(overloads.types))
      return std::nullopt;
  }
  for (const auto& [letter, parameter] : zip(found.letters, signature.parameters))
    if (!fits(letter, parameter, found.generic))
      return std::nullopt;
  return found;
}

std::optional<Match> find_builtin(StringRef mangled_name) {
  const std::optional<Signature> signature = parse_signature(mangled_name);
  if (!signature)
    return std::nullopt;
  for (const Overloads* overloads : overloads_by_stem().lookup(signature->stem))
    if (std::optional<Match> found = match(*overloads, *signature))
      return found;
  return std::nullopt;
}

Value* generate_in_float(Body& body, Generator generate) {
  for (Value*& argument : body.args)
    if (argument->getType()->getScalarType()->isHalfTy())
      argument = convert_real(body, argument, body.getFloatTy(), Rounding::Default);
  body.generic.scalar = Scalar::Float;
  Value* result = generate(body);
  if (!result->getType()->isFPOrFPVectorTy())
    return result;
  return convert_real(body, result, body.getHalfTy(), Rounding::Default);
}

// False if the program declared the function itself, with the wrong result.
bool define(Function& function, const Match& found, Library& library) {
  if (function.arg_size() != found.signature.parameters.size())
    return false;
  Body body(function, found.signature, found.generic, library);
  for (auto [letter, argument] : zip(found.letters, body.args))
    if ((letter == 'S' || letter == 'N') && found.generic.lanes > 1 &&
        !argument->getType()->isVectorTy())
      argument = body.CreateVectorSplat(found.generic.lanes, argument);

  const Overloads& overloads = *found.overloads;
  Value* result = overloads.widens_half && found.generic.scalar == Scalar::Half
                      ? generate_in_float(body, overloads.generate)
                      : overloads.generate(body);
  if ((result != nullptr ? result->getType() : body.getVoidTy()) != function.getReturnType()) {
    function.deleteBody();
    return false;
  }
  if (result != nullptr)
    body.CreateRet(result);
  else
    body.CreateRetVoid();
  function.setLinkage(GlobalValue::InternalLinkage);
  function.setSubprogram(nullptr);
  return true;
}

} // namespace

void link_builtins(Module& module, const LibraryMode& mode, Diagnostics& diagnostics) {
  SmallVector<Function*> declared;
  for (Function& function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      declared.push_back(&function);

  Library library(module, mode);
  for (Function* function : declared) {
    const std::optional<Match> found = find_builtin(function->getName());
    if (!found)
      continue;
    if (define(*function, *found, library))
      expand_constant_powers(*function, found->signature);
    else
      diagnostics.error("the declaration of '" + demangle(function->getName()) +
                        "' differs from the built-in function's");
  }
}

bool is_builtin(StringRef mangled_name) {
  return find_builtin(mangled_name).has_value();
}

} // namespace tenon::compiler
