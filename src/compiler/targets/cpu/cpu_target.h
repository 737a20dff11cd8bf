#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler::cpu {

// Turns `module`, the request's own module once parsed, into an image. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::CpuTarget& target, Diagnostics& diagnostics);

} // namespace tenon::compiler::cpu
