#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler::visa {

// Turns `module`, the request's own module once parsed, into a vISA binary. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::VisaTarget& target, Diagnostics& diagnostics);

} // namespace tenon::compiler::visa
