// The kernel ABI: worked out once by the compiler, and all that the driver launches by.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/type.h"

namespace tenon::abi {

// Numbered as in a spir64 module.
enum class AddressSpace : uint8_t { Private, Global, Constant, Local, Generic };

// What an argument's place in the argument block holds.
enum class ArgumentKind : uint8_t {
  Value,  // The value itself, in OpenCL C's layout.
  Buffer, // The 64-bit address of a global or constant allocation, or 0.
  Local,  // A 64-bit offset into the work-group's local memory.
};

struct Argument {
  std::string name;
  std::string type_name; // As CL_KERNEL_ARG_TYPE_NAME gives it.
  ArgumentKind kind = ArgumentKind::Value;
  AddressSpace space = AddressSpace::Private;
  bool is_const = false; // The qualifiers of what a pointer points to.
  bool is_volatile = false;
  bool is_restrict = false;
  TypeRef type;        // The value's type, or the pointee's; null for void or an incomplete type.
  uint32_t offset = 0; // In the argument block.
  uint32_t size = 0;
};

enum class Resource : uint8_t {
  Argument,
  PrintfData,
  PrintfIndex,
  Metadata,
  Constants,
  PrivateScratch,
  FaultReport,
};

// One memory resource of a kernel. A target maps its slot to a pointer, descriptor or surface.
struct Binding {
  Resource resource = Resource::Argument;
  uint32_t slot = 0;
  uint32_t argument = 0; // Which one, for Resource::Argument.
  uint32_t offset = 0;   // Where the argument block holds its 64-bit address.
};

using Extent = std::array<uint64_t, 3>;

// The argument block and local memory start at a multiple of this, as does every buffer that the
// driver allocates. It is the size of the largest built-in type, long16.
inline constexpr uint32_t base_alignment = 128;

struct KernelAbi {
  std::string name;
  std::string attributes; // As CL_KERNEL_ATTRIBUTES gives them.
  std::vector<Argument> arguments;
  std::vector<Binding> bindings;
  uint32_t block_size = 0;    // Of the argument block.
  uint64_t local_bytes = 0;   // The kernel's own `local` variables; local arguments lie after them.
  uint64_t private_bytes = 0; // Per work-item, before optimisation.
  std::optional<Extent> required_group_size;
  // Whether work-groups can be observed: through barriers, local memory, or group or local ids
  // and sizes. If not, a device may cut the range up as it likes.
  bool uses_groups = true;
};

struct ProgramAbi {
  std::vector<KernelAbi> kernels;
};

} // namespace tenon::abi
