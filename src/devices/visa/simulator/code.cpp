#include "devices/visa/simulator/code.h"

#include "devices/visa/simulator/decoder.h"
#include "formats/visa/format.h"

namespace tenon::devices::visa {

void throw_fault(fmt::string_view format, fmt::format_args arguments) {
  throw Fault(fmt::vformat(format, arguments));
}

Code::Code(isa::Kernel source, const Machine& target) : kernel(std::move(source)), machine(target) {
  if (machine.simd != 8 && machine.simd != 16)
    fault("SIMD{} is not simulated", machine.simd);
  if (kernel.code.empty() || kernel.code.front().opcode != isa::Opcode::Subroutine)
    fault("the code does not start with a subroutine");
  Decoder decoder(*this);
  for (uint32_t number = 0; number < kernel.code.size(); ++number) {
    try {
      decoder.decode(number);
    } catch (const Fault& problem) {
      fault("{}\n  at {}", problem.what(), describe(number));
    }
  }
  decoder.finish();
}

std::string Code::describe(uint32_t instruction) const {
  std::string line;
  for (uint32_t number = instruction; number-- != 0 && line.empty();)
    if (const isa::Instruction& earlier = kernel.code[number]; earlier.opcode == isa::Opcode::Loc)
      line = fmt::format(" (line {})", std::get<isa::Number>(earlier.operands.at(0)).value);
  return fmt::format("instruction {}{}: {}", instruction, line,
                     isa::print_instruction(kernel, kernel.code.at(instruction)));
}

} // namespace tenon::devices::visa
