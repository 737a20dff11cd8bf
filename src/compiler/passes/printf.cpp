#include "compiler/passes/printf.h"

#include <numeric>

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "abi/printf_format.h"
#include "compiler/ir.h"
#include "compiler/passes/device_support.h"
#include "compiler/passes/parameters.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using Kind = abi::PrintfArgument::Kind;

constexpr uint64_t record_alignment = 8;
constexpr StringLiteral number_metadata = "tenon.printf";

// One of the formats that a call may have.
struct Alternative {
  Constant* format;
  abi::PrintfCall call;
};

SmallVector<CallInst*> printf_calls_in(Function& function) {
  SmallVector<CallInst*> calls = all_of_kind<CallInst>(function);
  erase_if(calls, [](const CallInst* call) { return !is_printf(*call->getCalledFunction()); });
  return calls;
}

// The pointers in a constant table that a load may read: in a table of structs, one member's.
std::optional<SmallVector<Value*>> entries_read_by(LoadInst& load) {
  const DataLayout& layout = load.getDataLayout();
  SmallMapVector<Value*, APInt, 4> terms;
  APInt offset(64, 0);
  Value* base = load.getPointerOperand()->stripPointerCasts();
  for (auto* step = dyn_cast<GEPOperator>(base);
       step != nullptr && step->collectOffset(layout, 64, terms, offset);
       step = dyn_cast<GEPOperator>(base))
    base = step->getPointerOperand()->stripPointerCasts();
  auto* table = dyn_cast<GlobalVariable>(base);
  if (table == nullptr || !table->isConstant() || !table->hasInitializer())
    return std::nullopt;

  const auto size = static_cast<int64_t>(size_of(*table));
  int64_t stride = terms.empty() ? std::max<int64_t>(size, 1) : 0;
  for (const APInt& scale : make_second_range(terms))
    stride = std::gcd(stride, scale.getSExtValue());
  stride = std::max<int64_t>(stride, 1);
  SmallVector<Value*> entries;
  for (int64_t place = mod(offset.getSExtValue(), stride); place < size; place += stride)
    if (Constant* entry = ConstantFoldLoadFromConst(table->getInitializer(), load.getType(),
                                                    APInt(64, place), layout);
        entry != nullptr && isa<GlobalVariable>(getUnderlyingObject(entry)))
      entries.push_back(entry);
  return entries;
}

// The constant pointers that a format may be: it may be chosen, or read from a constant table.
std::optional<SmallVector<Constant*>> possible_formats(Value& format) {
  SmallVector<Constant*> found;
  SmallSetVector<Value*, 4> values;
  values.insert(&format);
  for (size_t next = 0; next < values.size(); ++next) {
    Value* value = values[next];
    if (auto* select = dyn_cast<SelectInst>(value)) {
      values.insert(select->getTrueValue());
      values.insert(select->getFalseValue());
    } else if (isa<PHINode>(value)) {
      values.insert_range(cast<User>(value)->operand_values());
    } else if (auto* load = dyn_cast<LoadInst>(value)) {
      const std::optional<SmallVector<Value*>> entries = entries_read_by(*load);
      if (!entries)
        return std::nullopt;
      values.insert_range(*entries);
    } else if (!isa<Constant>(value)) {
      return std::nullopt;
    } else if (!isa<ConstantData>(value)) {
      found.push_back(cast<Constant>(value));
    }
  }
  return found;
}

std::optional<abi::PrintfArgument> describe_argument(Type& type, bool format_wants_string) {
  if (type.isPointerTy())
    return abi::PrintfArgument{format_wants_string ? Kind::String : Kind::Pointer, 8};
  const unsigned lanes = lanes_of(&type);
  // Clang's `long long` has 128 bits, of which people mean 64.
  const unsigned bits = type.isIntegerTy(128) ? 64 : type.getScalarSizeInBits();
  if (!is_contained({8U, 16U, 32U, 64U}, bits) || !is_contained({1U, 2U, 3U, 4U, 8U, 16U}, lanes))
    return std::nullopt;
  return abi::PrintfArgument{type.isFPOrFPVectorTy() ? Kind::Float : Kind::Integer,
                             static_cast<uint8_t>(bits / 8), static_cast<uint8_t>(lanes)};
}

// None after an error.
SmallVector<Alternative, 1> alternatives_of(CallInst& call, Diagnostics& diagnostics) {
  const auto refuse = [&](const char* why) {
    diagnostics.error(call, why);
    return SmallVector<Alternative, 1>();
  };
  const char* not_constant = "printf's format must be a constant string, or a choice among some";
  const std::optional<SmallVector<Constant*>> formats = possible_formats(*call.getArgOperand(0));
  if (!formats || formats->empty())
    return refuse(not_constant);

  SmallVector<Alternative, 1> alternatives;
  for (Constant* format : *formats) {
    StringRef text;
    if (!getConstantStringInfo(format, text))
      return refuse(not_constant);
    const std::vector<abi::PrintfArgument> wanted = abi::parse_printf_format(text).arguments;
    abi::PrintfCall described{text.str()};
    for (const auto [index, value] : enumerate(drop_begin(call.args()))) {
      const std::optional<abi::PrintfArgument> argument = describe_argument(
          *value->getType(), index < wanted.size() && wanted[index].kind == Kind::String);
      if (!argument || call.isByValArgument(index + 1))
        return refuse("printf takes only numbers, vectors and pointers");
      described.arguments.push_back(*argument);
    }
    alternatives.push_back({format, std::move(described)});
  }
  return alternatives;
}

// Makes the outlined function that writes a record, and returns printf's result. Its parameters
// are the data, the index, the work-item, the call's number, and the lanes of the arguments, with
// the most that may be read after each string.
class WriterMaker {
public:
  static constexpr unsigned leading_parameters = 4;

  WriterMaker(Function& writer, ArrayRef<abi::PrintfArgument> arguments)
      : writer_(writer), builder_(BasicBlock::Create(writer.getContext(), "", &writer)) {
    Argument* lane = writer.arg_begin() + leading_parameters;
    for (const abi::PrintfArgument& argument : arguments) {
      for (unsigned index = 0; index < argument.lanes; ++index) {
        Value* value = lane++;
        if (argument.kind == Kind::String)
          value = measure_string(*value, *lane++);
        fields_.push_back({fixed_size_ + index * argument.element_size, value});
      }
      fixed_size_ += argument.record_size();
    }
  }

  void finish() {
    Value* size = builder_.getInt64(fixed_size_);
    for (String& string : strings_) {
      string.offset = size;
      Value* end = builder_.CreateAdd(string.length, builder_.getInt64(record_alignment - 1));
      size = builder_.CreateAdd(size, builder_.CreateAnd(end, -record_alignment));
    }
    Value* record = call_support(
        builder_, writer_.getArg(0)->getType(), "printf_reserve",
        {writer_.getArg(0), writer_.getArg(1), writer_.getArg(2), writer_.getArg(3), size});
    Value* has_room = builder_.CreateIsNotNull(record);
    ReturnInst* end = builder_.CreateRet(builder_.CreateSelect(
        has_room, builder_.getInt32(0), ConstantInt::getAllOnesValue(builder_.getInt32Ty())));

    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(has_room, end->getIterator(), false));
    for (const auto& [offset, value] : fields_)
      builder_.CreateStore(value, builder_.CreatePtrAdd(record, builder_.getInt64(offset)));
    for (const String& string : strings_)
      call_support(builder_, builder_.getVoidTy(),
                   "copy_string_" + Twine(number_of(space_of(*string.text))),
                   {builder_.CreatePtrAdd(record, string.offset), string.text, string.length});
  }

private:
  struct String {
    Value* text;
    Value* length;
    Value* offset = nullptr;
  };

  Value* measure_string(Value& text, Value& most) {
    Value* length =
        call_support(builder_, builder_.getInt64Ty(),
                     "string_length_" + Twine(number_of(space_of(text))), {&text, &most});
    strings_.push_back({&text, length});
    return length;
  }

  Function& writer_;
  IRBuilder<> builder_;
  uint64_t fixed_size_ = 0;
  SmallVector<std::pair<uint64_t, Value*>> fields_;
  SmallVector<String> strings_;
};

// Calls whose records have one layout share a writer.
Function& writer_for(Module& module, ArrayRef<abi::PrintfArgument> arguments,
                     ArrayRef<Value*> values) {
  std::string name = "tenon.printf";
  for (const abi::PrintfArgument& argument : arguments)
    name += fmt::format(".{}x{}", argument.lanes, argument.element_size);
  SmallVector<Type*> types;
  for (const Value* value : values) {
    Type* type = types.emplace_back(value->getType());
    name += type->isPointerTy() ? fmt::format("p{}", type->getPointerAddressSpace())
                                : (type->isIntegerTy() ? "i" : "f");
  }
  if (Function* known = module.getFunction(name))
    return *known;
  Function& writer =
      *Function::Create(FunctionType::get(Type::getInt32Ty(module.getContext()), types, false),
                        GlobalValue::InternalLinkage, name, module);
  writer.addFnAttr(outlined_attribute);
  writer.addFnAttr(Attribute::NoInline);
  writer.setDoesNotThrow();
  WriterMaker(writer, arguments).finish();
  return writer;
}

// A string with a precision need not end in a NUL. A negative precision is none.
Value* most_to_read(IRBuilder<>& builder, CallInst& call, const abi::PrintfFormat& format,
                    unsigned operand) {
  size_t last_operand = 0;
  for (const abi::PrintfPiece& piece : format.pieces) {
    if (!piece.conversion || (last_operand += piece.conversion->argument_count()) != operand)
      continue;
    Value* before = call.getArgOperand(operand - 1);
    if (piece.conversion->precision_is_argument && before->getType()->isIntegerTy())
      return builder.CreateSExtOrTrunc(before, builder.getInt64Ty());
    if (piece.conversion->precision)
      return builder.getInt64(*piece.conversion->precision);
  }
  return builder.getInt64(UINT64_MAX);
}

// The writer's reads are not checked. These are, and one that is refused ends the string.
Value* measure_in_kernel(IRBuilder<>& builder, Value& text, Value& most) {
  Instruction& next = *builder.GetInsertPoint();
  BasicBlock* before = next.getParent();
  BasicBlock* after = before->splitBasicBlock(&next);
  BasicBlock* header = BasicBlock::Create(next.getContext(), "", before->getParent(), after);
  BasicBlock* step = BasicBlock::Create(next.getContext(), "", before->getParent(), after);
  before->getTerminator()->setSuccessor(0, header);
  builder.SetInsertPoint(header);
  PHINode* length = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.CreateCondBr(builder.CreateICmpULT(length, &most), step, after);
  builder.SetInsertPoint(step);
  Value* letter = builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(&text, length));
  length->addIncoming(builder.getInt64(0), before);
  length->addIncoming(builder.CreateAdd(length, builder.getInt64(1)), step);
  builder.CreateCondBr(builder.CreateIsNull(letter), after, header);
  builder.SetInsertPoint(&next);
  return length;
}

Value* write_record(CallInst& call, const abi::KernelAbi& kernel, uint32_t number,
                    formats::CheckLevel check) {
  IRBuilder<> builder(&call);
  Function& function = *call.getFunction();
  SmallVector<Value*> values{&parameter_for(function, kernel, abi::Resource::PrintfData),
                             &parameter_for(function, kernel, abi::Resource::PrintfIndex),
                             call_support(builder, builder.getInt64Ty(), "global_linear_id", {}),
                             builder.getInt32(number)};
  const std::vector<abi::PrintfArgument>& arguments = kernel.printf_calls[number].arguments;
  const abi::PrintfFormat format = abi::parse_printf_format(kernel.printf_calls[number].format);
  for (auto [argument, value] : zip(arguments, drop_begin(call.args()))) {
    if (argument.kind == Kind::String) {
      Value* most = most_to_read(builder, call, format, value.getOperandNo());
      const bool is_checked = check != formats::CheckLevel::Off;
      values.append({value, is_checked ? measure_in_kernel(builder, *value, *most) : most});
    } else if (argument.kind == Kind::Pointer) {
      values.push_back(builder.CreatePtrToInt(value, builder.getInt64Ty()));
    } else if (value->getType()->isIntegerTy(128)) {
      values.push_back(builder.CreateTrunc(value, builder.getInt64Ty()));
    } else if (!value->getType()->isVectorTy()) {
      values.push_back(value);
    } else {
      for (unsigned lane = 0; lane < argument.lanes; ++lane)
        values.push_back(builder.CreateExtractElement(value, lane));
    }
  }
  return builder.CreateCall(&writer_for(*function.getParent(), arguments, values), values);
}

// Finds equal calls without comparing each with all.
class CallNumbers {
public:
  explicit CallNumbers(const std::vector<abi::PrintfCall>& calls) : calls_(calls) {}

  std::optional<uint32_t> find(const abi::PrintfCall& call) {
    for (; indexed_ < calls_.size(); ++indexed_)
      by_format_[calls_[indexed_].format].push_back(indexed_);
    for (const uint32_t number : by_format_.lookup(call.format))
      if (calls_[number] == call)
        return number;
    return std::nullopt;
  }

private:
  const std::vector<abi::PrintfCall>& calls_; // It may grow.
  uint32_t indexed_ = 0;
  StringMap<SmallVector<uint32_t, 1>> by_format_;
};

} // namespace

bool is_printf(const Function& function) {
  return function.isDeclaration() && function.getName() == "printf" && function.isVarArg() &&
         function.arg_size() == 1 && function.getArg(0)->getType()->isPointerTy() &&
         function.getReturnType()->isIntegerTy(32);
}

std::vector<abi::PrintfCall> describe_printf_calls(Function& function, Diagnostics& diagnostics) {
  std::vector<abi::PrintfCall> calls;
  CallNumbers numbers(calls);
  for (CallInst* call : printf_calls_in(function)) {
    for (Alternative& alternative : alternatives_of(*call, diagnostics)) {
      for (const abi::PrintfWarning& warning : abi::check_printf_call(alternative.call))
        diagnostics.warning(*call, "printf: " + warning.message);
      if (!numbers.find(alternative.call))
        calls.push_back(std::move(alternative.call));
    }
  }
  return calls;
}

void number_printf_calls(Function& function, const abi::KernelAbi& kernel,
                         Diagnostics& diagnostics) {
  CallNumbers numbers(kernel.printf_calls);
  // Backwards, so that splitting a block never moves the same instructions twice.
  const SmallVector<CallInst*> calls = printf_calls_in(function);
  for (CallInst* call : reverse(calls)) {
    const SmallVector<Alternative, 1> alternatives = alternatives_of(*call, diagnostics);
    Value* result = ConstantInt::getAllOnesValue(call->getType());
    for (const Alternative& alternative : alternatives) {
      const std::optional<uint32_t> number = numbers.find(alternative.call);
      if (!number)
        return diagnostics.error(*call, "internal: this printf is not in the kernel's ABI");
      IRBuilder<> builder(call);
      const auto write = [&]() -> Value* {
        auto* numbered = cast<CallInst>(builder.Insert(call->clone()));
        numbered->setArgOperand(0, Constant::getNullValue(alternative.format->getType()));
        numbered->setMetadata(
            number_metadata,
            MDNode::get(call->getContext(), ConstantAsMetadata::get(builder.getInt32(*number))));
        return numbered;
      };
      result =
          alternatives.size() == 1
              ? write()
              : value_if(builder, builder.CreateICmpEQ(call->getArgOperand(0), alternative.format),
                         write, result);
    }
    replace(*call, result);
  }
}

void lower_printf(Function& function, const abi::KernelAbi& kernel, formats::CheckLevel check) {
  const SmallVector<CallInst*> calls = printf_calls_in(function);
  for (CallInst* call : reverse(calls)) {
    const MDOperand& number = call->getMetadata(number_metadata)->getOperand(0);
    replace(*call, write_record(*call, kernel,
                                mdconst::extract<ConstantInt>(number)->getZExtValue(), check));
  }
}

} // namespace tenon::compiler
