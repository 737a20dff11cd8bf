// Images are lowered before the checks are added, so a call stands for each check in between.
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir.h"
#include "compiler/passes/checker.h"
#include "compiler/passes/checks.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral pixel_check = "tenon.check_pixel";

} // namespace

void mark_pixel_check(IRBuilder<>& builder, Value* pixels, unsigned coordinate, Value* index,
                      Value* extent, abi::AccessKind kind) {
  Type* word = builder.getInt32Ty();
  const FunctionCallee marker = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      pixel_check, builder.getVoidTy(), pixels->getType(), word, word, word, word);
  builder.CreateCall(marker, {pixels, index, extent, builder.getInt32(coordinate),
                              builder.getInt32(to_underlying(kind))});
}

void check_pixels(Checker& checker) {
  Function* marker = checker.function.getParent()->getFunction(pixel_check);
  if (marker == nullptr)
    return;
  for (CallInst* call : all_of_kind<CallInst>(checker.function)) {
    if (call->getCalledFunction() != marker)
      continue;
    IRBuilder<> builder(call);
    Value* index = call->getArgOperand(1);
    Value* extent = call->getArgOperand(2);
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateICmpUGE(index, extent), call->getIterator(), false,
                                  MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
    checker.call_reporting(builder, builder.getVoidTy(), "report_pixel", Checker::Check::Pixel,
                           static_cast<abi::AccessKind>(constant_argument(*call, 4)),
                           checker.description_of_origin_of(*call->getArgOperand(0)),
                           {index, call->getArgOperand(3), extent});
    call->eraseFromParent();
  }
}

} // namespace tenon::compiler
