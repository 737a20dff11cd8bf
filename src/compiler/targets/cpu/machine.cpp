#include "compiler/targets/cpu/machine.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace tenon::compiler::cpu {

using namespace llvm;

std::unique_ptr<Machine> Machine::create(const std::string& name, Diagnostics& diagnostics) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();

  SubtargetFeatures features;
  if (name.empty()) {
    for (const auto& feature : sys::getHostCPUFeatures())
      features.AddFeature(feature.first(), feature.second);
  } else if (X86::parseArchX86(name, /*Only64Bit=*/true) == X86::CK_None) {
    diagnostics.error("'" + name + "' is not an x86-64 processor that LLVM knows; try " +
                      "skylake-avx512, haswell or nehalem");
    return nullptr;
  }
  // The vectoriser decides when to gather. Without this, LLVM turns gathers into branches.
  features.AddFeature("fast-gather");

  const Triple triple("x86_64-unknown-linux-gnu");
  std::string problem;
  TargetOptions options;
  options.EmitStackSizeSection = true;
  return std::unique_ptr<Machine>(new Machine(std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(triple, name.empty() ? sys::getHostCPUName() : StringRef(name),
                                features.getString(), options, Reloc::PIC_, CodeModel::Small))));
}

Machine::Machine(std::unique_ptr<TargetMachine> target) : target_(std::move(target)) {
  if (has("+avx512f,+avx512bw,+avx512dq,+avx512vl"))
    unit_ = {.lanes = 16, .registers = 32, .has_masked_memory = true, .has_mask_registers = true};
  else if (has("+avx2"))
    unit_ = {.lanes = 8, .has_masked_memory = true};
  // AMD's gathers are microcoded, and its dividers are fast.
  unit_.has_fast_gather = unit_.has_masked_memory && !has("+sse4a");
  unit_.refines_roots = unit_.has_fast_gather && has_fma();
}

bool Machine::has(StringRef features) const {
  return target_->getMCSubtargetInfo()->checkFeatures(features);
}

bool Machine::has_fma() const {
  return has("+fma");
}

std::vector<std::string> Machine::features() const {
  std::vector<std::string> names;
  for (const SubtargetFeatureKV& feature :
       target_->getMCSubtargetInfo()->getEnabledProcessorFeatures())
    names.emplace_back(feature.Key);
  return names;
}

void Machine::adopt(Module& module) const {
  module.setTargetTriple(target_->getTargetTriple());
  module.setDataLayout(target_->createDataLayout());
  for (Function& function : module) {
    if (function.isIntrinsic())
      continue;
    function.setCallingConv(CallingConv::C);
    for (User* user : function.users())
      if (auto* call = dyn_cast<CallBase>(user))
        call->setCallingConv(CallingConv::C);
    if (function.isDeclaration())
      continue;
    for (const char* attribute : {"target-cpu", "target-features", "frame-pointer"})
      function.removeFnAttr(attribute);
    function.setUWTableKind(UWTableKind::None);
    function.setDoesNotThrow();
    function.addFnAttr("no-builtins"); // There is no C library to call.
    function.addFnAttr("min-legal-vector-width", "512");
    function.addFnAttr("prefer-vector-width", "512");
  }
}

Bytes Machine::emit_object(Module& module, CodeGenOptLevel level) const {
  target_->setOptLevel(level);
  target_->setO0WantsFastISel(false); // It knows few vector instructions.
  SmallVector<char, 0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  target_->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile);
  passes.run(module);
  return {object.begin(), object.end()};
}

} // namespace tenon::compiler::cpu
