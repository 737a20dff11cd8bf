#include "compiler/targets/common/generic_pointers.h"

#include <llvm/Transforms/Scalar/InferAddressSpaces.h>

#include "compiler/ir.h"
#include "compiler/targets/common/accesses.h"
#include "compiler/targets/common/aggregates.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler {

using namespace llvm;
using Space = abi::AddressSpace;

namespace {

constexpr unsigned tag_shift = 62;

// A global address starts with two equal bits.
uint64_t tag_of(Space space) {
  return space == Space::Local ? 1 : space == Space::Private ? 2 : 0;
}

Value* convert(IRBuilder<>& b, Value* pointer, Space to) {
  Value* address = b.CreatePtrToInt(pointer, b.getInt64Ty());
  if (tag_of(to) != 0)
    address = b.CreateAnd(address, UINT32_MAX);
  else if (const uint64_t tag = tag_of(space_of(*pointer)); tag != 0)
    address =
        b.CreateSelect(b.CreateIsNull(address), address, b.CreateOr(address, tag << tag_shift));
  return b.CreateIntToPtr(address, b.getPtrTy(number_of(to)));
}

// Tries each of `spaces`, and else takes the pointer for a global one.
void dispatch(Instruction& access, ArrayRef<Space> spaces) {
  IRBuilder<> b(&access);
  Use& pointer = *pointer_of(access);
  Value* generic = pointer.get();
  for (const Space space : spaces) {
    Value* tag = b.CreateLShr(b.CreatePtrToInt(generic, b.getInt64Ty()), tag_shift);
    Instruction* inside = nullptr;
    Instruction* outside = nullptr;
    SplitBlockAndInsertIfThenElse(b.CreateICmpEQ(tag, b.getInt64(tag_of(space))),
                                  access.getIterator(), &inside, &outside);
    b.SetInsertPoint(inside);
    pointer = convert(b, generic, space);
    Instruction* copy = b.Insert(access.clone());
    if (!access.use_empty()) {
      PHINode* result = PHINode::Create(access.getType(), 2, "", access.getIterator());
      access.replaceAllUsesWith(result);
      result->addIncoming(copy, inside->getParent());
      result->addIncoming(&access, outside->getParent());
    }
    access.moveBefore(outside->getIterator());
    b.SetInsertPoint(&access);
  }
  pointer = convert(b, generic, Space::Global);
}

} // namespace

void resolve_generic_pointers(Function& function, Optimizer& optimizer) {
  InferAddressSpacesPass(number_of(Space::Generic)).run(function, optimizer.fresh_analyses());
  expand_constant_expressions(function);
  SmallSetVector<Space, 2> spaces;
  for (AddrSpaceCastInst* conversion : all_of_kind<AddrSpaceCastInst>(function)) {
    Value* source = conversion->getPointerOperand();
    if (!conversion->use_empty()) {
      if (tag_of(space_of(*source)) != 0)
        spaces.insert(space_of(*source));
      IRBuilder<> b(conversion);
      conversion->replaceAllUsesWith(convert(b, source, space_of(*conversion)));
    }
    conversion->eraseFromParent();
  }
  for (Instruction* access : all_of_kind<Instruction>(function))
    if (const Use* pointer = pointer_of(*access);
        pointer && space_of(*pointer->get()) == Space::Generic)
      dispatch(*access, spaces.getArrayRef());
  split_aggregates(function);
  expand_constant_expressions(function);
}

} // namespace tenon::compiler
