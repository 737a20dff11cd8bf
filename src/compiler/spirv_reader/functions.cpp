#include "compiler/spirv_reader/functions.h"

#include <llvm/IR/CFG.h>

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

void add_attributes(Reader& r, const Operation& definition, Argument& parameter) {
  using Kind = spv::FunctionParameterAttribute;
  if (!parameter.getType()->isPointerTy())
    return;
  if (r.has_attribute(definition.result, Kind::NoAlias) ||
      r.binary.has(definition.result, spv::Decoration::Restrict))
    parameter.addAttr(Attribute::NoAlias);
  if (r.has_attribute(definition.result, Kind::ByVal))
    parameter.addAttr(Attribute::getWithByValType(r.getContext(), r.pointee(definition.result)));
}

} // namespace

Function* declare_function(Reader& r, ArrayRef<Operation> operations) {
  const Operation& header = operations.front();
  auto* type = dyn_cast<FunctionType>(r.types[header[1]]);
  require(type != nullptr, "its type is not a function's");
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, "", r.module);
  function->setCallingConv(CallingConv::SPIR_FUNC);
  function->setConvergent();
  function->setDoesNotThrow();
  r.define(header.result, function);
  for (auto [parameter, definition] : zip(function->args(), parameters_of(operations))) {
    r.define(definition->result, &parameter);
    add_attributes(r, *definition, parameter);
  }
  return function;
}

SmallVector<const Operation*> parameters_of(ArrayRef<Operation> operations) {
  SmallVector<const Operation*> parameters;
  for (const Operation& op : operations) {
    if (op.opcode == Op::OpLabel || op.opcode == Op::OpFunctionEnd)
      break;
    if (op.opcode == Op::OpFunctionParameter)
      parameters.push_back(&op);
  }
  return parameters;
}

void BodyReader::read(const Operation& op) {
  switch (op.opcode) {
  case Op::OpFunction:
    function_ = cast<Function>(r_.value(op.result));
    r_.ClearInsertionPoint();
    return;
  case Op::OpLine:
  case Op::OpNoLine:
    line_ = op.opcode == Op::OpLine ? &op : nullptr;
    return;
  case Op::OpLabel:
    return start_block(op);
  case Op::OpFunctionEnd:
    return finish_function();
  default:
    // Outside a block there are only parameters.
    if (r_.GetInsertBlock() != nullptr)
      read_in_block(op);
  }
}

BasicBlock* BodyReader::block(Id label) {
  BasicBlock*& found = blocks_[label];
  if (found == nullptr)
    found = BasicBlock::Create(r_.getContext(), "", function_);
  return found;
}

void BodyReader::start_block(const Operation& op) {
  require(function_ != nullptr, "it is in no function");
  if (function_->empty())
    lines_.enter(*function_);
  BasicBlock* started = block(op.result);
  started->moveAfter(&function_->back());
  order_.try_emplace(started, order_.size());
  r_.SetInsertPoint(started);
}

void BodyReader::read_in_block(const Operation& op) {
  r_.SetCurrentDebugLocation(
      line_ == nullptr
          ? lines_.location()
          : lines_.location(r_.binary.definition((*line_)[0]).text(0), (*line_)[1], (*line_)[2]));
  BasicBlock* current = r_.GetInsertBlock();
  switch (op.opcode) {
  case Op::OpNop:
  case Op::OpSelectionMerge:
    break;
  case Op::OpLoopMerge:
    loops_.emplace_back(current, &op);
    break;
  case Op::OpPhi:
    r_.clearFastMathFlags();
    phis_.emplace_back(r_.CreatePHI(r_.types.sized(op.type), op.size() / 2), &op);
    r_.define(op.result, phis_.back().first);
    break;
  case Op::OpBranch:
    r_.CreateBr(block(op[0]));
    break;
  case Op::OpBranchConditional:
    r_.CreateCondBr(r_.value(op[0], r_.getInt1Ty()), block(op[1]), block(op[2]));
    break;
  case Op::OpSwitch:
    emit_switch(op);
    break;
  case Op::OpReturn:
    r_.CreateRetVoid();
    break;
  case Op::OpReturnValue:
    r_.CreateRet(r_.value(op[0], function_->getReturnType()));
    break;
  case Op::OpUnreachable:
    r_.CreateUnreachable();
    break;
  case Op::OpFunctionCall:
    emit_call(op);
    break;
  default:
    r_.translate(op);
  }
  if (current->getTerminator() != nullptr) {
    r_.ClearInsertionPoint();
    line_ = nullptr;
  }
}

void BodyReader::emit_switch(const Operation& op) {
  Value* selector = r_.integer(op[0]);
  require(selector->getType()->isIntegerTy(), "its selector is not a scalar");
  const unsigned width = selector->getType()->getIntegerBitWidth();
  const size_t words = divideCeil(width, 32);
  SwitchInst* choice = r_.CreateSwitch(selector, block(op[1]));
  for (size_t at = 2; at < op.size(); at += words + 1) {
    const uint64_t literal = Make_64(words > 1 ? op[at + 1] : 0, op[at]) & maxUIntN(width);
    choice->addCase(r_.getIntN(width, literal), block(op[at + words]));
  }
}

void BodyReader::emit_call(const Operation& op) {
  auto* callee = dyn_cast<Function>(r_.value(op[0]));
  require(callee != nullptr && callee->arg_size() == op.size() - 1,
          "it does not match its function");
  SmallVector<Value*> arguments;
  for (const auto [id, parameter] : zip(op.from(1), callee->args()))
    arguments.push_back(r_.value(id, parameter.getType()));
  r_.clearFastMathFlags();
  CallInst* call = r_.CreateCall(callee, arguments);
  call->setCallingConv(callee->getCallingConv());
  call->setAttributes(callee->getAttributes());
  r_.define(op.result, call);
}

// SPIR-V names a predecessor once, and LLVM once for each edge from it.
void BodyReader::fill_phi(PHINode& phi, const Operation& op) {
  DenseMap<BasicBlock*, Value*> incoming;
  for (size_t at = 0; at < op.size(); at += 2) {
    BasicBlock* from = block(op[at + 1]);
    require(from->getTerminator() != nullptr, op.spelling() + " names no block of its function");
    r_.SetInsertPoint(from->getTerminator());
    incoming[from] = r_.value(op[at], phi.getType());
  }
  for (BasicBlock* from : predecessors(phi.getParent())) {
    require(incoming.contains(from), op.spelling() + " lacks a predecessor");
    phi.addIncoming(incoming[from], from);
  }
}

void BodyReader::pass_on_unrolling(BasicBlock& header, const Operation& merge) {
  using enum spv::LoopControlShift;
  const auto has = [&](spv::LoopControlShift bit) {
    return (merge[2] >> to_underlying(bit) & 1) != 0;
  };
  LLVMContext& context = r_.getContext();
  SmallVector<Metadata*, 2> hint;
  if (has(DontUnroll)) {
    hint = {MDString::get(context, "llvm.loop.unroll.disable")};
  } else if (has(PartialCount)) {
    // The flags from DependencyLength on have an operand each.
    const size_t earlier = llvm::popcount(merge[2] & 0xF8);
    hint = {MDString::get(context, "llvm.loop.unroll.count"),
            ConstantAsMetadata::get(r_.getInt32(merge[3 + earlier]))};
  } else if (has(Unroll)) {
    hint = {MDString::get(context, "llvm.loop.unroll.enable")};
  } else {
    return;
  }
  MDNode* loop = MDNode::getDistinct(context, {nullptr, MDNode::get(context, hint)});
  loop->replaceOperandWith(0, loop);
  for (BasicBlock* from : predecessors(&header))
    if (order_.lookup(from) >= order_.lookup(&header))
      from->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

void BodyReader::finish_function() {
  for (const auto& [phi, op] : std::exchange(phis_, {}))
    fill_phi(*phi, *op);
  for (const auto& [header, merge] : std::exchange(loops_, {}))
    pass_on_unrolling(*header, *merge);
  blocks_.clear();
  order_.clear();
  function_ = nullptr;
  r_.ClearInsertionPoint();
}

} // namespace tenon::compiler::spirv_reader
