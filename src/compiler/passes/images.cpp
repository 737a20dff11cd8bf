#include "compiler/passes/images.h"

#include <llvm/Support/Endian.h>

#include "abi/records.h"
#include "compiler/builtins/image_functions.h"
#include "compiler/builtins/pixels.h"
#include "compiler/image_types.h"
#include "compiler/ir.h"
#include "compiler/passes/checks.h"
#include "compiler/passes/objects.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

bool is_handle(const Value& value) {
  return is_image_type(value.getType()) || is_sampler_type(value.getType());
}

// What an image or a sampler stands for: its ImageFields, or its bits.
using Fields = SmallVector<Value*, builtins::image_field_count>;

class Handles {
public:
  Handles(Function& function, const abi::KernelAbi& kernel, const abi::Variant& variant)
      : kernel_(kernel), variant_(variant), objects_(function, kernel),
        entry_(objects_.at_entry()) {}

  // Empty if the handle does not come from arguments and constants alone.
  Fields fields_of(Value& handle) {
    if (const auto known = fields_.find(&handle); known != fields_.end())
      return known->second;
    Fields fields;
    if (auto* call = dyn_cast<CallInst>(&handle))
      fields = is_image_type(handle.getType()) ? of_image(*cast<Argument>(call->getArgOperand(0)))
                                               : Fields{sampler_bits(*call->getArgOperand(0))};
    else if (auto* select = dyn_cast<SelectInst>(&handle))
      fields = of_select(*select);
    else if (auto* phi = dyn_cast<PHINode>(&handle))
      fields = of_phi(*phi);
    else if (isa<Constant>(handle))
      fields = of_unset(handle);
    return fields_[&handle] = fields;
  }

private:
  template <class Type>
  std::optional<Type> fixed_value(const Argument& parameter) const {
    for (const abi::FixedArgument& fixed : variant_.fixed_arguments)
      if (fixed.index == parameter.getArgNo() && fixed.value.size() == sizeof(Type))
        return support::endian::read<Type>(fixed.value.data(), endianness::native);
    return std::nullopt;
  }

  Value* sampler_bits(Value& bits) {
    const auto* parameter = dyn_cast<Argument>(&bits);
    const bool is_sampler = parameter != nullptr && kernel_.arguments[parameter->getArgNo()].kind ==
                                                        abi::ArgumentKind::Sampler;
    const auto fixed = is_sampler ? fixed_value<uint32_t>(*parameter) : std::nullopt;
    return fixed ? entry_.getInt32(*fixed) : &bits;
  }

  Value* narrow(Value* number) {
    return entry_.CreateTrunc(number, entry_.getInt32Ty(), "", true, true);
  }

  Fields of_image(Argument& pixels) {
    const uint64_t record = kernel_.image_index(pixels.getArgNo()) * sizeof(abi::ImageRecord);
    const auto load = [&](unsigned bits, uint64_t offset) {
      return objects_.load_record(abi::Resource::Images, record + offset, entry_.getIntNTy(bits));
    };
    const auto measure = [&](Measure what) { return narrow(objects_.measure(&pixels, what)); };

    // An ImageFormat, whose order comes first.
    const uint64_t fixed = fixed_value<uint64_t>(pixels).value_or(0);
    const unsigned fixed_size = builtins::pixel_size(Lo_32(fixed), Hi_32(fixed));
    const bool is_fixed = fixed_size != 0;
    Value* order = is_fixed ? entry_.getInt32(Lo_32(fixed))
                            : load(32, offsetof(abi::ImageRecord, format.channel_order));
    Value* type = is_fixed ? entry_.getInt32(Hi_32(fixed))
                           : load(32, offsetof(abi::ImageRecord, format.channel_type));
    Value* size = is_fixed ? entry_.getInt32(fixed_size) : measure(Measure::ElementSize);
    Value* shift = is_fixed ? entry_.getInt32(Log2_32(fixed_size))
                            : entry_.CreateBinaryIntrinsic(Intrinsic::cttz, size, entry_.getTrue());
    Value* row_pitch = load(64, offsetof(abi::ImageRecord, row_pitch));
    return {&pixels,
            measure(Measure::X),
            measure(Measure::Y),
            measure(Measure::Z),
            narrow(entry_.CreateLShr(row_pitch, entry_.CreateZExt(shift, row_pitch->getType()))),
            load(64, offsetof(abi::ImageRecord, slice_pitch)),
            order,
            type,
            size};
  }

  Fields of_unset(const Value& handle) {
    Value* unset = UndefValue::get(entry_.getInt32Ty());
    if (is_sampler_type(handle.getType()))
      return {unset};
    Fields fields(builtins::image_field_count, unset);
    fields[to_underlying(builtins::ImageField::Pixels)] =
        UndefValue::get(entry_.getPtrTy(number_of(abi::AddressSpace::Global)));
    fields[to_underlying(builtins::ImageField::SlicePitch)] = UndefValue::get(entry_.getInt64Ty());
    return fields;
  }

  Fields of_select(SelectInst& select) {
    const Fields if_true = fields_of(*select.getTrueValue());
    const Fields if_false = fields_of(*select.getFalseValue());
    Fields fields;
    for (const auto [first, second] : zip(if_true, if_false))
      fields.push_back(first == second ? first
                                       : IRBuilder<>(&select).CreateSelect(select.getCondition(),
                                                                           first, second));
    return fields;
  }

  Fields of_phi(PHINode& phi) {
    Fields twins = of_unset(phi);
    for (Value*& twin : twins)
      twin = IRBuilder<>(&phi).CreatePHI(twin->getType(), phi.getNumIncomingValues());
    fields_[&phi] = twins; // A loop leads back here.
    for (const auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      const Fields incoming = fields_of(*value);
      if (incoming.empty())
        return {};
      for (const auto [twin, field] : zip(twins, incoming))
        cast<PHINode>(twin)->addIncoming(field, block);
    }
    // Images of one format stay specialised.
    for (Value*& twin : twins)
      if (auto* common = dyn_cast_or_null<Constant>(cast<PHINode>(twin)->hasConstantValue()))
        twin = common;
    return twins;
  }

  const abi::KernelAbi& kernel_;
  const abi::Variant& variant_;
  Objects objects_;
  IRBuilder<>& entry_;
  DenseMap<Value*, Fields> fields_;
};

void mark_coordinates(CallInst& call, const Fields& image, const Value* sampler) {
  IRBuilder<> builder(&call);
  const auto kind = call.getType()->isVoidTy() ? abi::AccessKind::Write : abi::AccessKind::Read;
  for (const auto [number, limit] : enumerate(builtins::limits_of_coordinates(call, sampler))) {
    Value* index = call.getArgOperand(sampler != nullptr ? 2 : 1);
    if (index->getType()->isVectorTy())
      index = builder.CreateExtractElement(index, number);
    mark_pixel_check(builder, image[to_underlying(builtins::ImageField::Pixels)], number, index,
                     image[to_underlying(limit)], kind);
  }
}

} // namespace

bool is_image_function(const Function& function) {
  if (function.getName() != sampler_from_bits)
    return builtins::is_image_builtin(function);
  return is_sampler_type(function.getReturnType()) && function.arg_size() == 1 &&
         function.getArg(0)->getType()->isIntegerTy(32);
}

bool lower_images(Function& function, const abi::KernelAbi& kernel, const abi::Variant& variant,
                  const LibraryMode& mode, Diagnostics& diagnostics) {
  SmallVector<Instruction*> makers;
  SmallVector<Instruction*> users;
  for (Instruction& instruction : instructions(function))
    if (is_handle(instruction))
      makers.push_back(&instruction);
    else if (any_of(make_pointee_range(instruction.operand_values()), is_handle))
      users.push_back(&instruction);
  if (makers.empty() && users.empty())
    return false;

  Handles handles(function, kernel, variant);
  builtins::ImageFunctions functions(*function.getParent(), mode);
  for (Instruction* user : users) {
    auto* call = dyn_cast<CallInst>(user);
    Fields image;
    Fields sampler{nullptr};
    if (call != nullptr && builtins::is_image_builtin(*call->getCalledFunction())) {
      image = handles.fields_of(*call->getArgOperand(0));
      if (call->arg_size() > 1 && is_handle(*call->getArgOperand(1)))
        sampler = handles.fields_of(*call->getArgOperand(1));
    }
    if (image.empty() || sampler.empty()) {
      diagnostics.error(*user, "an image or a sampler cannot be kept in memory");
      return false;
    }
    if (diagnostics.settings().check != formats::CheckLevel::Off)
      mark_coordinates(*call, image, sampler.front());
    replace(*call, functions.call_instead_of(*call, image, sampler.front()));
  }
  for (Instruction* maker : makers)
    replace(*maker, PoisonValue::get(maker->getType()));
  return true;
}

} // namespace tenon::compiler
