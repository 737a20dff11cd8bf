#include "compiler/targets/ptx/entry.h"

#include "abi/gpu_entry.h"
#include "compiler/ir.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/ptx/address_spaces.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

constexpr Align parameter_alignment = Align::Constant<16>();
// From here on the first bytes of shared memory are the system's, so no variable has address 0.
constexpr unsigned first_with_reserved_start = 90;

bool is_local(const Value* value) {
  return value->getType()->isPointerTy() && space_of(*value) == abi::AddressSpace::Local;
}

bool uses_local_null(Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    return any_of(instruction.operands(), [&](const Value* operand) {
      return is_local(operand) && (isa<ConstantPointerNull>(operand) ||
                                   isa<PtrToIntInst, AddrSpaceCastInst>(instruction));
    });
  });
}

// The GPU converts between generic and shared addresses by an offset, null or not.
void keep_null_pointers(Function& function) {
  for (AddrSpaceCastInst* conversion : all_of_kind<AddrSpaceCastInst>(function)) {
    Value* source = conversion->getPointerOperand();
    if ((!is_local(source) && !is_local(conversion)) ||
        isa<Argument, GlobalVariable>(getUnderlyingObject(source)))
      continue;
    IRBuilder<> b(conversion);
    Value* converted = b.Insert(conversion->clone());
    replace(*conversion, b.CreateSelect(b.CreateIsNull(source),
                                        Constant::getNullValue(conversion->getType()), converted));
  }
}

Function& declare_entry(Function& thread, const abi::KernelAbi& kernel) {
  LLVMContext& context = thread.getContext();
  Function& entry = *Function::Create(
      FunctionType::get(Type::getVoidTy(context), {PointerType::get(context, 0)}, false),
      Function::ExternalLinkage, "tenon.entry", thread.getParent());
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.addFnAttrs(AttrBuilder(context, thread.getAttributes().getFnAttrs()));
  AttrBuilder parameter(context);
  parameter.addByValAttr(
      ArrayType::get(Type::getInt8Ty(context), abi::gpu_block_offset + kernel.block_size));
  parameter.addAlignmentAttr(parameter_alignment);
  parameter.addAttribute("nvvm.grid_constant"); // Or each thread may get a copy of it.
  entry.addParamAttrs(0, parameter);
  return entry;
}

// The assembler then keeps to as many registers as such a block can have. Other code may need so
// many that the driver must fall back on the generic variant.
void set_launch_bounds(Function& entry, const gpu::Thread& thread, const abi::Extent& block) {
  if (block[0] != 0)
    entry.addFnAttr("nvvm.reqntid", fmt::format("{}", fmt::join(block, ",")));
  else if (thread.abi().uses_groups && !thread.variant().small_ids)
    entry.addFnAttr("nvvm.maxntid", std::to_string(abi::gpu_max_block_threads));
}

void name_symbols(Module& module, const std::string& name) {
  unsigned number = 0;
  Function* entry = nullptr;
  for (GlobalObject& object : module.global_objects()) {
    auto* function = dyn_cast<Function>(&object);
    if (function != nullptr && function->getCallingConv() == CallingConv::PTX_Kernel)
      entry = function;
    else if (function == nullptr || !function->isDeclaration())
      object.setName(fmt::format("{}$_{}", name, number++));
  }
  entry->setName(name);
}

} // namespace

uint64_t build_entry(gpu::Thread& thread, const abi::Extent& block, unsigned architecture,
                     Diagnostics& diagnostics) {
  Function& function = thread.function();
  Module& module = *function.getParent();
  const abi::KernelAbi& kernel = thread.abi();
  keep_null_pointers(function);
  const uint64_t start = architecture < first_with_reserved_start && uses_local_null(function)
                             ? abi::base_alignment
                             : 0;

  Function& entry = declare_entry(function, kernel);
  entry.splice(entry.begin(), &function);
  set_launch_bounds(entry, thread, block);

  IRBuilder<> b(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  auto* shared = new GlobalVariable(
      ArrayType::get(b.getInt8Ty(), 0), /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr,
      "", GlobalValue::NotThreadLocal, number_of(abi::AddressSpace::Local));
  Align alignment(abi::base_alignment);
  for (const GlobalVariable& variable : module.globals())
    if (is_local(&variable))
      alignment = std::max(alignment, alignment_of(variable));
  shared->setAlignment(alignment);
  const uint64_t first = alignTo(start, alignment);
  // Wider alignment than the source asked for may have made the variables take more room.
  const uint64_t used =
      place_local_variables(entry, *b.CreatePtrAdd(shared, b.getInt64(first)), diagnostics);
  const uint64_t margin =
      first + round_up(used - std::min(used, kernel.local_bytes), abi::base_alignment);
  module.insertGlobalVariable(shared);

  b.SetInsertPoint(entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (auto [parameter, offset] : zip(function.args(), thread.parameter_offsets())) {
    Value* value =
        b.CreateInBoundsPtrAdd(entry.getArg(0), b.getInt64(abi::gpu_block_offset + offset));
    Type* type = parameter.getType();
    const Align known = commonAlignment(parameter_alignment, offset);
    if (is_local(&parameter))
      value = b.CreatePtrAdd(b.CreatePtrAdd(shared, b.getInt64(margin)),
                             b.CreateAlignedLoad(b.getInt64Ty(), value, known));
    else if (!type->isPointerTy() || space_of(parameter) != abi::AddressSpace::Private)
      value = b.CreateAlignedLoad(type, value, known);
    parameter.replaceAllUsesWith(value);
  }
  function.getArg(function.arg_size() - 1)->replaceAllUsesWith(entry.getArg(0));
  function.eraseFromParent();

  erase_unused_functions(module);
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    variable.removeDeadConstantUsers();
    if (variable.use_empty())
      variable.eraseFromParent();
  }
  move_address_spaces(module);
  name_symbols(module, abi::gpu_entry_name(kernel.name));
  return margin;
}

} // namespace tenon::compiler::ptx
