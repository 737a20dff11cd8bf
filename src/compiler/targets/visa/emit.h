// From a function whose every instruction the machine has, to a vISA kernel.
#pragma once

#include "abi/visa_launch.h"
#include "compiler/diagnostics.h"
#include "compiler/targets/visa/flow.h"
#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

// Reports each instruction that it lacks after all.
code::Kernel emit(const Flow& flow, const abi::VisaLaunch& launch, const Machine& machine,
                  Diagnostics& diagnostics);

} // namespace tenon::compiler::visa
