// The reflection of a Vulkan shader module: JSON in an OpString (docs/vulkan-shaders.md).
#pragma once

#include <string>
#include <vector>

#include "abi/shader_entry.h"

namespace tenon::formats {

// The module's entry points. Throws FormatError if it is not a shader that Tenon made, or if its
// copy plans or constant data contradict themselves.
std::vector<abi::ShaderAbi> read_shaders(ByteView module);

} // namespace tenon::formats
