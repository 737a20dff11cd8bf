// Intel's virtual ISA (docs/visa.md).
#pragma once

#include "formats/messages.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tenon::compiler::visa {

formats::GenerateReply generate(llvm::Module& module, const formats::GenerateRequest& request,
                                const formats::VisaTarget& target);

} // namespace tenon::compiler::visa
