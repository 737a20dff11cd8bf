// The kernel ABI: worked out once by the compiler, and all that the driver launches by.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/type.h"
#include "support/bytes.h"

namespace tenon::abi {

// Numbered as in a spir64 module.
enum class AddressSpace : uint8_t { Private, Global, Constant, Local, Generic };

// What an argument's place in the argument block holds.
enum class ArgumentKind : uint8_t {
  Value,  // The value itself, in OpenCL C's layout.
  Buffer, // The 64-bit address of a global or constant allocation, or 0.
  Local,  // A 64-bit offset into the work-group's local memory.
  // The 64-bit address of the pixels. It has a binding and an Allocation, as a buffer has.
  Image,
  // 32 bits: OpenCL C's CLK_ flags for coordinates, addressing and filter.
  Sampler,
};

enum class ImageType : uint8_t {
  Image1D,
  Image1DArray,
  Image1DBuffer,
  Image2D,
  Image2DArray,
  Image3D,
  Image2DDepth,
  Image2DArrayDepth,
};

enum class ImageAccess : uint8_t { None, ReadOnly, WriteOnly, ReadWrite };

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
  ImageType image_type = ImageType::Image1D; // Of an image.
  ImageAccess access = ImageAccess::None;    // None for all but images.

  // Whether its place holds an address, and it has a Binding.
  bool is_bound() const { return kind == ArgumentKind::Buffer || kind == ArgumentKind::Image; }
  bool has_allocation() const { return is_bound() || kind == ArgumentKind::Local; }
};

enum class Resource : uint8_t {
  Argument,
  PrintfData,
  PrintfIndex,
  Metadata,
  Constants,
  PrivateScratch,
  FaultReport,
  Variable, // A program-scope variable or a named allocation.
  Images,   // The ImageRecords (records.h).
};

// One memory resource of a kernel. A target maps its slot to a pointer, descriptor or surface.
struct Binding {
  Resource resource = Resource::Argument;
  uint32_t slot = 0;
  uint32_t argument = 0; // Index of the argument, or of the variable in ProgramAbi::variables.
  uint32_t offset = 0;   // Where the argument block holds its 64-bit address.
};

// Memory whose size is only known at launch: a pointer argument (global, constant or local), an
// image or a variable. Its id is its place in KernelAbi::allocations, and in the metadata table
// (records.h).
struct Allocation {
  std::string name;
  Resource resource = Resource::Argument; // Or Variable.
  uint32_t index = 0;                     // Of the argument, or in ProgramAbi::variables.
  uint64_t element_size = 1;              // Of the pointee; the host may set another.
};

// One argument of a printf call, as the kernel passes it, whatever the format says.
struct PrintfArgument {
  enum class Kind : uint8_t { Integer, Float, Pointer, String };

  Kind kind = Kind::Integer;
  uint8_t element_size = 4; // 1, 2, 4 or 8; 8 for a pointer or a string.
  uint8_t lanes = 1;        // 1, 2, 3, 4, 8 or 16.

  // What it takes of a record's fixed part (records.h).
  uint32_t record_size() const { return round_up(uint64_t{element_size} * lanes, 8); }
  bool operator==(const PrintfArgument&) const = default;
};

struct PrintfCall {
  std::string format;
  std::vector<PrintfArgument> arguments;

  bool operator==(const PrintfCall&) const = default;
};

using Extent = std::array<uint64_t, 3>;

constexpr uint64_t product(const Extent& extent) {
  return extent[0] * extent[1] * extent[2];
}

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
  std::vector<Allocation> allocations;
  std::vector<PrintfCall> printf_calls; // Numbered by their place here.
  // Checked mode's own local memory. It is not the user's, and counts against no limit.
  uint64_t checker_local_bytes = 0; // This much of local_bytes.
  uint32_t shadow_per_byte = 0;     // This much more for each byte of a local argument.

  // Sub-groups are runs of this many consecutive linear local ids; 0 on a device without them.
  uint32_t sub_group_size = 0;
  uint32_t required_sub_group_size = 0;  // 0 if the kernel asks for none.
  uint32_t required_sub_group_count = 0; // Likewise; only SPIR-V can ask.
  bool uses_sub_groups = false;          // If so, uses_groups holds too.
  bool allows_non_uniform_groups = false;
  uint32_t max_group_size = 0; // The device's, or the required size's product; 0 in old binaries.
  // It constructs the program's variables. The driver runs it once, with one work-item, before the
  // program's first launch, and hides it from users. It is the last kernel, and has no arguments.
  bool is_initializer = false;

  bool has_debug_info = false;      // -g
  bool is_unoptimized = false;      // -cl-opt-disable
  bool may_flush_denormals = false; // -cl-denorms-are-zero

  // Which ImageRecord is an image argument's; given arguments.size(), how many there are.
  uint32_t image_index(size_t argument) const {
    uint32_t images = 0;
    for (size_t index = 0; index < argument; ++index)
      images += arguments[index].kind == ArgumentKind::Image ? 1 : 0;
    return images;
  }

  // The room that a local argument of `size` bytes takes in local memory.
  uint64_t local_argument_room(uint64_t size) const {
    return shadow_per_byte == 0 ? size : round_up(size, 8) + size * shadow_per_byte;
  }
};

// A 64-bit field of a variable that starts as the address of a variable, plus `addend`.
struct InitialAddress {
  uint64_t offset = 0;
  uint32_t variable = 0;
  int64_t addend = 0;
};

// Memory at program scope, which all of a program's kernels share.
struct Variable {
  std::string name;
  bool is_extern = false; // A named allocation: the host binds a buffer, of `size` bytes or more.
  bool is_const = false;
  TypeRef type; // With its array dimensions taken off; null where it is not known.
  uint64_t size = 0;
  uint32_t alignment = 1;
  Bytes initial; // Its first bytes; the rest start as zeros.
  std::vector<InitialAddress> addresses;
};

struct ProgramAbi {
  std::vector<KernelAbi> kernels;
  std::vector<Variable> variables;
};

} // namespace tenon::abi
