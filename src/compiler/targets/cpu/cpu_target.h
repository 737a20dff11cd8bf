#pragma once

#include "formats/messages.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tenon::compiler::cpu {

// Turns `module`, the request's own module once parsed, into an image. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::CpuTarget& target);

} // namespace tenon::compiler::cpu
