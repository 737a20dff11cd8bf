// Runs vISA on the simulator, without a compiler or an OpenCL context.
#pragma once

#include <string>
#include <vector>

#include "devices/visa/launcher.h"

namespace tenon::simulation {

using devices::visa::Fault;
namespace isa = tenon::visa;

struct Argument {
  abi::ArgumentKind kind;
  Bytes bytes;     // A buffer's are updated; of a local argument only their number counts.
  uint32_t offset; // Of its input.
};

// Adds the inputs that every kernel of Intel's compiler has, and those of the arguments. Buffers
// are bound to the surfaces from 0 on.
void simulate(const isa::Kernel& kernel, abi::VisaLaunch contract, const runtime::Range& range,
              std::vector<Argument>& arguments, bool has_64_bit_arithmetic = true);

// A few instructions, with `;` and a space between them, in a kernel that declares:
// - `Oud`, `Of` and so on, 128 bytes of zeros under each type, and likewise junk in `A` and `B`;
// - `Luw`, the local ids; `Muq`, the address of surface 0, whose 256 bytes count up from 0;
// - P1 and P2, A0, T6, and 256 bytes of local memory.
// `Ad=` stands for a destination, `Ad*` for a source with an element for each lane, and `Ad!` for
// a scalar source.
struct Snippet {
  std::string code;
  uint32_t items = 16;
  std::string subroutines; // After the kernel's end.
  bool has_64_bit_arithmetic = true;

  isa::Kernel assemble() const;
  // Returns O, as the last thread to end has it.
  Bytes run() const { return run(assemble()); }
  Bytes run(const isa::Kernel& kernel) const;

  template <class T>
  std::vector<T> first(size_t count) const {
    const Bytes bytes = run();
    std::vector<T> values(count);
    std::memcpy(values.data(), bytes.data(), count * sizeof(T));
    return values;
  }
};

} // namespace tenon::simulation
