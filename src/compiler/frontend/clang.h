#pragma once

#include <memory>

#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/frontend/options.h"

namespace tenon::compiler {

struct CompiledSource {
  std::unique_ptr<llvm::Module> module; // Null after an error.
  bool repeatable = true;               // It did not ask for the date or the time.
};

// Runs Clang on the file `name`. The spir64 module is as for -O2 but no LLVM pass has run on it; it
// has line tables, and its kernels and variables carry their types (signatures.h).
CompiledSource compile_source(llvm::StringRef name,
                              llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files,
                              const BuildOptions& options, const formats::Features& features,
                              llvm::LLVMContext& context, Diagnostics& diagnostics);

} // namespace tenon::compiler
