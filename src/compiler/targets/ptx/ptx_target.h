#pragma once

#include "formats/messages.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tenon::compiler::ptx {

// Turns `module`, the request's own module once parsed, into PTX. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::PtxTarget& target);

} // namespace tenon::compiler::ptx
