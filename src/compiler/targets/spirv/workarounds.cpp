#include "compiler/targets/spirv/workarounds.h"

#include "compiler/ir.h"
#include "compiler/targets/spirv/parameters.h"

namespace tenon::compiler::spirv {

using namespace llvm;

void vary_addresses(const gpu::Thread& thread) {
  BasicBlock& entry = thread.function().getEntryBlock();
  IRBuilder<> b(entry.getTerminator());
  Value* lane =
      create_operation(b, Operation::Input, b.getInt32Ty(),
                       to_underlying(spv::BuiltIn::SubgroupLocalInvocationId), {b.getInt32(0)});
  Value* zero = b.CreateZExt(b.CreateAnd(lane, thread.opaque_zero(b)), b.getInt64Ty());
  for (LoadInst* load : all_of_kind<LoadInst>(thread.function())) {
    Value* pointer = load->getPointerOperand();
    b.SetInsertPoint(load);
    if (load->getParent() != &entry && space_of(*pointer) != abi::AddressSpace::Private)
      load->setOperand(0, b.CreatePtrAdd(pointer, zero));
  }
}

void extend_by_hand(Function& function) {
  for (CastInst* old : all_of_kind<CastInst>(function)) {
    const unsigned bits = old->getSrcTy()->getScalarSizeInBits();
    if (!isa<ZExtInst, SExtInst>(old) || (bits != 8 && bits != 16))
      continue;
    IRBuilder<> b(old);
    const bool is_signed = isa<SExtInst>(old);
    Value* word = b.CreateZExt(old->getOperand(0), b.getInt32Ty());
    Value* hidden = b.CreateXor(read_zero(b), is_signed ? 32 - bits : (1U << bits) - 1);
    word = is_signed ? b.CreateAShr(b.CreateShl(word, hidden), hidden) : b.CreateAnd(word, hidden);
    replace(*old, b.CreateIntCast(word, old->getType(), is_signed));
  }
}

} // namespace tenon::compiler::spirv
