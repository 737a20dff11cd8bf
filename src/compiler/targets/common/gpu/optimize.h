// The optimiser's runs over a GPU's thread, in their order.
#pragma once

#include "compiler/targets/common/gpu/thread.h"
#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler::gpu {

// Before there is a Thread: gives functions and `local` variables the attributes that suit a GPU.
void prepare_module(llvm::Module& module, const abi::KernelAbi& kernel);

// Before the thread is placed. The second also splits off the interior (interior.h).
void simplify(llvm::Function& function, Optimizer& optimizer);
void simplify(Thread& thread, Optimizer& optimizer);

// After it is placed and jammed. The second merges neighbouring loads and stores into vectors.
void optimize_loops(const Thread& thread, Optimizer& optimizer);
void optimize_accesses(llvm::Function& function, Optimizer& optimizer);

} // namespace tenon::compiler::gpu
