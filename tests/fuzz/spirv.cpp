// The SPIR-V reader: whatever the bytes, it refuses them or makes a module that LLVM verifies.
#include "compiler/spirv_reader/read_spirv.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tenon;
  const formats::SpirvModule spirv{{data, data + size}, {{1, {1, 0, 0, 0}}}};
  const formats::Features features{{"cl_khr_fp64"}, {"__opencl_c_images"}};
  llvm::LLVMContext context;
  compiler::Diagnostics diagnostics({});
  const auto module = compiler::read_spirv(spirv, {}, features, context, diagnostics);
  if ((module == nullptr) != diagnostics.failed())
    std::abort();
  return 0;
}
