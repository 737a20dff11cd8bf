#include "compiler/targets/cpu/debug_frame.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/ir.h"
#include "compiler/passes/parameters.h"
#include "compiler/primitives.h"
#include "compiler/targets/cpu/work_item.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// Clang says which of spir64's address spaces a variable is in. The host has one.
DIExpression* without_address_space(const DIExpression* expression) {
  unsigned space = 0;
  const DIExpression* rest = DIExpression::extractAddressClass(expression, space);
  return DIExpression::get(expression->getContext(),
                           rest != nullptr ? rest->getElements() : ArrayRef<uint64_t>());
}

DILocation* no_line_in(DISubprogram* function, DILocation* inlined_at = nullptr) {
  return DILocation::get(function->getContext(), 0, 0, function, inlined_at);
}

// One for the kernel, and one for each inlined call.
SetVector<DILocation*> scopes_in(Function& kernel) {
  SetVector<DILocation*> scopes;
  for (const Instruction& instruction : instructions(kernel))
    for (DILocation* at = instruction.getDebugLoc(); at != nullptr; at = at->getInlinedAt())
      if (!scopes.insert(no_line_in(at->getScope()->getSubprogram(), at->getInlinedAt())))
        break;
  return scopes;
}

// What writes to a part of a variable that has been split, and whose address so has not escaped.
SmallVector<Instruction*> writers_of(Value& part) {
  SmallVector<Instruction*> writers;
  SetVector<Value*> pointers;
  pointers.insert(&part);
  for (size_t next = 0; next < pointers.size(); ++next)
    for (User* user : pointers[next]->users()) {
      if (isa<StoreInst, MemIntrinsic>(user))
        writers.push_back(cast<Instruction>(user));
      else if (user->getType()->isPointerTy() && !isa<LoadInst>(user))
        pointers.insert(user);
    }
  return writers;
}

DILocalVariable* new_variable(DISubprogram* scope, StringRef name, DIType* type) {
  return DILocalVariable::get(scope->getContext(), scope, name, scope->getFile(), 0, type, 0,
                              DINode::FlagZero, 0, nullptr);
}

} // namespace

DebugFrame::DebugFrame(Module& module, const abi::KernelAbi& abi) : abi_(abi) {
  if (Error error = module.materializeAll())
    reportFatalUsageError(std::move(error));
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      for (DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange()))
        record.setExpression(without_address_space(record.getExpression()));

  for (GlobalVariable& global : module.globals()) {
    SmallVector<DIGlobalVariableExpression*> described;
    global.getDebugInfo(described);
    global.eraseMetadata(LLVMContext::MD_dbg);
    for (DIGlobalVariableExpression* each : described) {
      globals_[global.getName()] = each->getVariable();
      global.addDebugInfo(DIGlobalVariableExpression::get(
          module.getContext(), each->getVariable(), without_address_space(each->getExpression())));
    }
  }

  // Clang's kernel only calls its body, and would be a second frame of the same name.
  Function* stub = module.getFunction(abi.name);
  const Function* body = module.getFunction((kernel_body_prefix + abi.name).str());
  if (stub != nullptr && body != nullptr && body->getSubprogram() != nullptr) {
    stripDebugInfo(*stub);
    body->getSubprogram()->replaceLinkageName(nullptr);
  }
}

void DebugFrame::record(Function& kernel) {
  for (const Instruction& instruction : instructions(kernel))
    if (root_ == nullptr && instruction.getDebugLoc())
      root_ = instruction.getDebugLoc()->getInlinedAtScope()->getSubprogram();
  frame_ = new AllocaInst(Type::getInt8Ty(kernel.getContext()), 0, "frame",
                          kernel.getEntryBlock().begin());
  if (root_ == nullptr)
    return;
  copy_assignments(kernel);
  add_shared_names(kernel);
}

uint64_t DebugFrame::add_room(uint64_t size) {
  return std::exchange(size_, alignTo(size_ + size, alignment_));
}

void DebugFrame::store(IRBuilder<>& b, Value* value, uint64_t offset) {
  b.CreateAlignedStore(value, b.CreatePtrAdd(frame_, b.getInt64(offset)), Align(1));
}

void DebugFrame::copy_assignments(Function& kernel) {
  const DataLayout& layout = kernel.getDataLayout();
  std::map<std::tuple<DILocalVariable*, DILocation*, bool>, uint64_t> offsets;
  SmallVector<std::tuple<Value*, uint64_t, uint64_t>> parts_in_memory;
  const DominatorTree dominators(kernel);
  for (Instruction& next : instructions(kernel)) {
    SmallVector<DbgVariableRecord*> records; // Inserting an instruction moves them.
    for (DbgVariableRecord& record : filterDbgVars(next.getDbgRecordRange()))
      records.push_back(&record);

    for (DbgVariableRecord* record : records) {
      DILocalVariable* variable = record->getVariable();
      Value* value = record->hasArgList() ? nullptr : record->getVariableLocationOp(0);
      const auto part = record->getFragment();
      const bool is_address = record->isDbgDeclare() && !part;
      const bool is_in_memory = record->isDbgDeclare() && part;
      const uint64_t size = is_address ? 8 : variable->getSizeInBits().value_or(0) / 8;
      const uint64_t start = part ? part->OffsetInBits / 8 : 0;
      if (value == nullptr || isa<UndefValue>(value) || value->getType()->isTargetExtTy() ||
          !dominators.dominates(value, &next) || record->getExpression()->isComplex())
        continue;
      const uint64_t length = is_in_memory
                                  ? part->SizeInBits / 8
                                  : layout.getTypeStoreSize(value->getType()).getFixedValue();
      if (start + length > size)
        continue;
      const auto [home, is_new] =
          offsets.try_emplace({variable, record->getDebugLoc().getInlinedAt(), is_address});
      if (is_new) {
        home->second = add_room(size);
        homes_.push_back({variable, record->getDebugLoc(), home->second, is_address});
      }
      if (is_in_memory) {
        parts_in_memory.emplace_back(value, home->second + start, length);
        continue;
      }
      IRBuilder<> b(&next);
      b.SetCurrentDebugLocation({}); // It belongs to the line before.
      store(b, value, home->second + start);
    }
  }
  for (const auto& [part, offset, length] : parts_in_memory)
    for (Instruction* writer : writers_of(*part)) {
      IRBuilder<> b(writer->getNextNode());
      b.SetCurrentDebugLocation({});
      b.CreateMemCpy(b.CreatePtrAdd(frame_, b.getInt64(offset)), Align(1), part, Align(1), length);
    }
  for (Instruction& instruction : instructions(kernel))
    instruction.dropDbgRecords();
}

// Lowering has turned local and program-scope variables into addresses that differ from launch to
// launch. They and the work-item's ids become variables of each function that can see them.
void DebugFrame::add_shared_names(Function& kernel) {
  Module& module = *kernel.getParent();
  const SetVector<DILocation*> scopes = scopes_in(kernel);
  IRBuilder<> b(frame_->getNextNode());
  b.SetCurrentDebugLocation({});
  DenseSet<std::pair<const DIScope*, StringRef>> own_names;
  for (const Home& home : homes_)
    own_names.insert({home.variable->getScope(), home.variable->getName()});
  const auto add = [&](StringRef name, DIType* type, ArrayRef<Value*> words, bool is_address,
                       const DIScope* declared_in = nullptr) {
    const uint64_t offset = add_room(8 * words.size());
    for (const auto [index, word] : enumerate(words))
      store(b, word, offset + 8 * index);
    for (DILocation* scope : scopes) {
      DISubprogram* function = scope->getScope()->getSubprogram();
      if (isa_and_nonnull<DISubprogram>(declared_in) ? declared_in == function
                                                     : !own_names.contains({function, name}))
        homes_.push_back({new_variable(function, name, type), scope, offset, is_address});
    }
  };
  const auto add_global = [&](StringRef name, Value& address) {
    if (const DIGlobalVariable* variable = globals_.lookup(name))
      add(variable->getName(), variable->getType(), &address, true, variable->getScope());
  };

  DIBuilder types(module);
  DIType* ids =
      types.createArrayType(192, 0, types.createBasicType("size_t", 64, dwarf::DW_ATE_unsigned),
                            types.getOrCreateArray(types.getOrCreateSubrange(0, 3)));
  const auto add_id = [&](StringRef name, Primitive primitive) {
    const FunctionCallee query =
        module.getOrInsertFunction(mangled_name_of(primitive), b.getInt64Ty(), b.getInt32Ty());
    add(name, ids,
        map_to_vector(seq(3U),
                      [&](unsigned d) -> Value* { return b.CreateCall(query, b.getInt32(d)); }),
        false);
  };
  add_id("__global_id", Primitive::GlobalId);
  if (abi_.uses_groups) {
    add_id("__local_id", Primitive::LocalId);
    add_id("__group_id", Primitive::GroupId);
  }

  for (GlobalVariable& global : module.globals())
    if (space_of(global) == abi::AddressSpace::Local)
      add_global(global.getName(), global);
  for (const abi::Allocation& allocation : abi_.allocations)
    if (allocation.resource == abi::Resource::Variable)
      add_global(allocation.name, parameter_for(kernel, abi_, allocation));

  // What is left are the constants, which stay in the code's own image.
  for (DICompileUnit* unit : module.debug_compile_units()) {
    SmallVector<Metadata*> constants;
    for (const GlobalVariable& global : module.globals()) {
      SmallVector<DIGlobalVariableExpression*> described;
      if (global.isConstant())
        global.getDebugInfo(described);
      for (DIGlobalVariableExpression* each : described)
        if (any_of(unit->getGlobalVariables(), [&](const DIGlobalVariableExpression* listed) {
              return listed->getVariable() == each->getVariable();
            }))
          constants.push_back(each);
    }
    unit->replaceGlobalVariables(MDTuple::get(module.getContext(), constants));
  }
}

Value* DebugFrame::address(IRBuilder<>& b) const {
  const Function& function = *b.GetInsertBlock()->getParent();
  Value* lane = b.CreateZExt(function.getArg(lane_parameter_), b.getInt64Ty());
  return b.CreatePtrAdd(function.getArg(block_parameter_), b.CreateMul(lane, b.getInt64(size_)));
}

void DebugFrame::bind(Function& item) {
  block_parameter_ = implicit_index(item, Implicit::PrivateBlock);
  lane_parameter_ = implicit_index(item, Implicit::Lane);
  IRBuilder<> b(frame_);
  frame_->replaceAllUsesWith(address(b));
  std::exchange(frame_, nullptr)->eraseFromParent();
}

void DebugFrame::describe(Function& region) const {
  if (root_ == nullptr)
    return;
  // Code without a line would count as the entry's, and stepping would leave the kernel there.
  for (BasicBlock& block : region) {
    DebugLoc last = block.isEntryBlock() ? DebugLoc() : DebugLoc(no_line_in(root_));
    for (Instruction& instruction : block) {
      if (!instruction.getDebugLoc())
        instruction.setDebugLoc(last);
      last = instruction.getDebugLoc();
    }
  }

  IRBuilder<> b(&region.getEntryBlock(), region.getEntryBlock().begin());
  b.SetCurrentDebugLocation({});
  AllocaInst* pointer = b.CreateAlloca(b.getPtrTy());
  StoreInst* set = b.CreateStore(address(b), pointer, /*isVolatile=*/true);
  for (const Home& home : homes_) {
    SmallVector<uint64_t> path{dwarf::DW_OP_deref, dwarf::DW_OP_plus_uconst, home.offset};
    if (home.holds_address)
      path.push_back(dwarf::DW_OP_deref);
    set->getParent()->insertDbgRecordAfter(
        DbgVariableRecord::createDVRDeclare(pointer, home.variable,
                                            DIExpression::get(b.getContext(), path), home.scope),
        set);
  }
}

DISubprogram* DebugFrame::entry_scope() const {
  if (root_ == nullptr)
    return nullptr;
  LLVMContext& context = root_->getContext();
  return DISubprogram::getDistinct(
      context, root_->getFile(), "work_items", "", root_->getFile(), 0,
      DISubroutineType::get(context, DINode::FlagZero, 0, MDTuple::get(context, {nullptr})), 0,
      nullptr, 0, 0, DINode::FlagArtificial, DISubprogram::SPFlagDefinition, root_->getUnit());
}

} // namespace tenon::compiler::cpu
