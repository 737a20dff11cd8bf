// Conversions of numbers and of pointers.
#include "compiler/ir.h"
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;
using enum Sign;

Value* checked_cast(Reader& r, Instruction::CastOps code, Value* value, Type* type) {
  if (value->getType() == type)
    return value;
  require(CastInst::castIsValid(code, value, type), "its operand cannot be converted to that type");
  return r.CreateCast(code, value, type);
}

template <Instruction::CastOps Code>
Value* plain_cast(Reader& r, const Operation& op) {
  return checked_cast(r, Code, r.value(op[0]), r.types[op.type]);
}

template <Sign From, Sign To, bool Saturates = false>
Value* convert(Reader& r, const Operation& op) {
  Value* value = r.value(op[0]);
  Type* type = r.types[op.type];
  const auto is_number = [](Type* t) { return t->isIntOrIntVectorTy() || t->isFPOrFPVectorTy(); };
  require(is_number(type) && is_number(value->getType()) &&
              lanes_of(type) == lanes_of(value->getType()),
          "its operand cannot be converted to that type");
  const bool saturates =
      type->isIntOrIntVectorTy() &&
      (Saturates || r.binary.has(op.result, spv::Decoration::SaturatedConversion));
  const auto rounding = r.binary.decoration(op.result, spv::Decoration::FPRoundingMode);
  if (!saturates && !rounding)
    return checked_cast(r, CastInst::getCastOpcode(value, From == Signed, type, To == Signed),
                        value, type);
  return r.call("convert_" + opencl_name(*type, To) + (saturates ? "_sat" : "") +
                    (rounding ? rounding_suffix((*rounding)[0]) : ""),
                type, {{value, From}});
}

Value* reinterpret(Reader& r, const Operation& op) {
  Value* value = r.value(op[0]);
  Type* type = r.types[op.type];
  if (value->getType()->isPointerTy() && type->isPointerTy())
    return r.CreateAddrSpaceCast(value, type);
  if (value->getType()->isPointerTy())
    value = r.CreatePtrToInt(value, r.getInt64Ty());
  if (!type->isPointerTy())
    return checked_cast(r, Instruction::BitCast, value, type);
  return r.CreateIntToPtr(checked_cast(r, Instruction::BitCast, value, r.getInt64Ty()), type);
}

Value* generic_pointer(Reader& r, Id id) {
  return r.value(id, r.getPtrTy(number_of(abi::AddressSpace::Generic)));
}

Value* cast_if_in_space(Reader& r, const Operation& op) {
  using Storage = spv::StorageClass;
  const auto storage = op.as<Storage>(1);
  const char* name = storage == Storage::CrossWorkgroup ? "__to_global"
                     : storage == Storage::Workgroup    ? "__to_local"
                                                        : "__to_private";
  return r.call_unmangled(name, r.types[op.type], {generic_pointer(r, op[0])});
}

Value* semantics_of_pointer(Reader& r, const Operation& op) {
  Value* flags = r.call("get_fence", r.getInt32Ty(), {{generic_pointer(r, op[0])}});
  return r.CreateShl(flags, to_underlying(spv::MemorySemanticsShift::WorkgroupMemory));
}

constexpr auto translators = std::to_array<Translator>({
    {Op::OpConvertFToU, convert<Signed, Unsigned>},
    {Op::OpConvertFToS, convert<Signed, Signed>},
    {Op::OpConvertSToF, convert<Signed, Signed>},
    {Op::OpConvertUToF, convert<Unsigned, Signed>},
    {Op::OpUConvert, convert<Unsigned, Unsigned>},
    {Op::OpSConvert, convert<Signed, Signed>},
    {Op::OpFConvert, convert<Signed, Signed>},
    {Op::OpSatConvertSToU, convert<Signed, Unsigned, true>},
    {Op::OpSatConvertUToS, convert<Unsigned, Signed, true>},
    {Op::OpBitcast, reinterpret},
    {Op::OpConvertPtrToU, plain_cast<Instruction::PtrToInt>},
    {Op::OpConvertUToPtr, plain_cast<Instruction::IntToPtr>},
    {Op::OpPtrCastToGeneric, plain_cast<Instruction::AddrSpaceCast>},
    {Op::OpGenericCastToPtr, plain_cast<Instruction::AddrSpaceCast>},
    {Op::OpPtrCastToCrossWorkgroupINTEL, plain_cast<Instruction::AddrSpaceCast>},
    {Op::OpCrossWorkgroupCastToPtrINTEL, plain_cast<Instruction::AddrSpaceCast>},
    {Op::OpGenericCastToPtrExplicit, cast_if_in_space},
    {Op::OpGenericPtrMemSemantics, semantics_of_pointer},
});

} // namespace

StringRef rounding_suffix(uint32_t mode) {
  static constexpr auto suffixes = std::to_array<StringLiteral>({"_rte", "_rtz", "_rtp", "_rtn"});
  require(mode < suffixes.size(), "its rounding mode is unknown");
  return suffixes[mode];
}

std::span<const Translator> conversion_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
