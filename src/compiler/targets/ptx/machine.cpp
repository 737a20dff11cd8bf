#include "compiler/targets/ptx/machine.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include "abi/gpu_entry.h"
#include "compiler/targets/ptx/workarounds.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

struct Architecture {
  unsigned number;
  unsigned version; // The first PTX that has it.
};

constexpr auto architectures = std::to_array<Architecture>({{70, 60},
                                                            {72, 61},
                                                            {75, 63},
                                                            {80, 70},
                                                            {86, 71},
                                                            {87, 74},
                                                            {88, 90},
                                                            {89, 78},
                                                            {90, 78},
                                                            {100, 86},
                                                            {101, 86},
                                                            {103, 88},
                                                            {110, 90},
                                                            {120, 87},
                                                            {121, 88}});

// A driver refuses PTX that is newer than itself, so we ask for the oldest that will do.
constexpr unsigned least_version = 77;
constexpr unsigned large_parameters_version = 81;
constexpr uint64_t small_parameter_bytes = 4096;
constexpr uint64_t large_parameter_bytes = 32764;

// The suffixes `a` and `f` only add instructions that we do not use.
const Architecture* find_architecture(StringRef name) {
  unsigned number = 0;
  if (!name.consume_front("sm_") || name.consumeInteger(10, number) ||
      !is_contained({"", "a", "f"}, name))
    return nullptr;
  const auto* found = std::ranges::find(architectures, number, &Architecture::number);
  return found != architectures.end() ? found : nullptr;
}

} // namespace

std::unique_ptr<Machine> Machine::create(const formats::PtxTarget& target,
                                         const abi::KernelAbi& kernel, Diagnostics& diagnostics) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();

  const Architecture* architecture = find_architecture(target.architecture);
  if (architecture == nullptr) {
    const auto numbers = map_range(architectures, [](const auto& each) { return each.number; });
    diagnostics.error(fmt::format("'{}' is not a GPU architecture that Tenon knows; it has sm_{}",
                                  target.architecture, fmt::join(to_vector(numbers), ", sm_")));
    return nullptr;
  }
  const uint64_t parameter_bytes = abi::gpu_block_offset + kernel.block_size;
  if (parameter_bytes > large_parameter_bytes) {
    diagnostics.error(fmt::format("kernel '{}' has {} bytes of arguments, and a GPU takes {}",
                                  kernel.name, kernel.block_size,
                                  large_parameter_bytes - abi::gpu_block_offset));
    return nullptr;
  }
  const unsigned version =
      std::max(architecture->version,
               parameter_bytes > small_parameter_bytes ? large_parameters_version : least_version);

  const Triple triple("nvptx64-nvidia-cuda");
  std::string problem;
  std::unique_ptr<TargetMachine> machine(
      TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(triple, fmt::format("sm_{}", architecture->number),
                                fmt::format("+ptx{}", version), TargetOptions(), std::nullopt));
  return std::unique_ptr<Machine>(new Machine(std::move(machine), architecture->number));
}

void Machine::adopt(Module& module) const {
  module.setTargetTriple(target_->getTargetTriple());
  module.setDataLayout(target_->createDataLayout());
}

Bytes Machine::emit(Module& module) const {
  SmallVector<char, 0> text;
  raw_svector_ostream stream(text);
  {
    legacy::PassManager passes;
    target_->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  const std::string fixed = protect_from_assembler({text.data(), text.size()});
  return {fixed.begin(), fixed.end()};
}

} // namespace tenon::compiler::ptx
