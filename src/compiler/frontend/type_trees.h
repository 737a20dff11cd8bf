#pragma once

namespace clang {
class ASTContext;
class CodeGenerator;
} // namespace clang

namespace tenon::compiler {

// Attaches to each kernel and program-scope variable of the generator's finished module what the
// AST says of its types (signatures.h). An argument that cannot be passed is an error in Clang's
// log.
void record_types(clang::ASTContext& ast, clang::CodeGenerator& generator);

} // namespace tenon::compiler
