// A shader's reflection: whatever is accepted can be packed without leaving its blocks.
#include "formats/shader.h"

#include "formats/format_error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tenon;
  try {
    for (abi::ShaderAbi& shader : formats::read_shaders({data, size})) {
      std::erase_if(shader.parameters, [](const abi::ShaderParameter& run) {
        return run.source == abi::ShaderParameter::Source::Block; // Its size is the kernel's.
      });
      abi::pack_parameters(shader, {}, {});
    }
  } catch (const formats::FormatError&) {
    return 0;
  }
  return 0;
}
