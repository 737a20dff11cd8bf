#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler::ptx {

// Turns `module`, the request's own module once parsed, into PTX. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::PtxTarget& target, Diagnostics& diagnostics);

} // namespace tenon::compiler::ptx
