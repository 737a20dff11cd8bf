#pragma once

#include "compiler/diagnostics.h"

namespace tenon::compiler::spirv {

// Turns `module`, the request's own module once parsed, into a Vulkan shader. It is used up.
formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::SpirvTarget& target, Diagnostics& diagnostics);

} // namespace tenon::compiler::spirv
