// OpExtInst, for the OpenCL.std set: OpenCL C's built-in functions by number.
#include <llvm/ADT/StringExtras.h>
#include <spirv/unified1/OpenCL.std.h>

#include "compiler/ir.h"
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;
using enum Sign;
namespace lib = OpenCLLIB;

// Functions with consecutive numbers, whose arguments are their operands as they stand. A name may
// start with `u_` if it reads integers as unsigned.
struct Run {
  uint32_t first;
  StringLiteral names;
};

constexpr auto runs = std::to_array<Run>({
    {lib::Acos,
     "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos "
     "cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp "
     "hypot ilogb ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf u_nan "
     "nextafter pow pown powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt "
     "tan tanh tanpi tgamma trunc"},
    {lib::Half_cos,
     "half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr "
     "half_recip half_rsqrt half_sin half_sqrt half_tan"},
    {lib::Native_cos,
     "native_cos native_divide native_exp native_exp2 native_exp10 native_log native_log2 "
     "native_log10 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan"},
    {lib::FClamp, "clamp degrees max min mix radians step smoothstep sign"},
    {lib::Cross, "cross distance length normalize fast_distance fast_length fast_normalize"},
    {lib::SAbs,
     "abs abs_diff add_sat u_add_sat hadd u_hadd rhadd u_rhadd clamp u_clamp clz ctz mad_hi "
     "u_mad_sat mad_sat max u_max min u_min mul_hi rotate sub_sat u_sub_sat u_upsample upsample "
     "popcount mad24 u_mad24 mul24 u_mul24"},
    {lib::Shuffle, "u_shuffle u_shuffle2"},
    {lib::Prefetch, "u_prefetch bitselect select"},
    {lib::UAbs, "u_abs u_abs_diff u_mul_hi u_mad_hi"},
});

// Empty for a function that needs more than a name.
StringRef name_of(uint32_t number) {
  static const auto names = [] {
    std::vector<StringRef> names;
    for (const Run& run : runs) {
      names.resize(run.first);
      append_range(names, split(run.names, ' '));
    }
    return names;
  }();
  return number < names.size() ? names[number] : "";
}

SmallVector<Typed, 4> arguments_of(Reader& r, Operands operands, Sign sign) {
  SmallVector<Typed, 4> arguments;
  for (const Id id : operands) {
    Value* value = r.value(id);
    arguments.push_back({value, sign, value->getType()->isPointerTy() ? r.pointee(id) : nullptr});
  }
  return arguments;
}

// The operands are [data,] offset, pointer, and then a literal: a load's number of lanes, or a
// store's rounding mode.
Value* load_or_store(Reader& r, const Operation& op, StringRef stem, bool is_rounded = false) {
  const bool stores = stem.starts_with("vstore");
  const size_t count = stores ? 3 : 2;
  require(op.size() >= 2 + count, "an operand is missing");
  SmallVector<Typed, 4> arguments = arguments_of(r, Operands({op.begin() + 2, count}), Signed);
  arguments[count - 2].sign = Unsigned;
  arguments.back().qualifiers = stores ? "" : "K";
  const unsigned lanes = lanes_of(stores ? arguments[0].value->getType() : r.types[op.type]);
  return r.call(stem + (lanes > 1 ? std::to_string(lanes) : "") +
                    (is_rounded ? rounding_suffix(op[2 + count]) : ""),
                r.types[op.type], arguments);
}

Value* print(Reader& r, const Operation& op) {
  SmallVector<Value*> arguments{
      r.CreateAddrSpaceCast(r.pointer(op[2]), r.getPtrTy(number_of(abi::AddressSpace::Constant)))};
  for (const Id id : op.from(3))
    arguments.push_back(r.value(id));
  return r.call_unmangled("printf", r.getInt32Ty(), arguments);
}

Value* call_by_name(Reader& r, const Operation& op) {
  StringRef name = name_of(op[1]);
  require(!name.empty(), "function " + Twine(op[1]) + " of OpenCL.std is not supported");
  const Sign sign = name.consume_front("u_") ? Unsigned : Signed;
  SmallVector<Typed, 4> arguments = arguments_of(r, op.from(2), sign);
  if (op[1] == lib::S_Upsample)
    arguments.back().sign = Unsigned;
  if (op[1] == lib::Prefetch)
    arguments.front().qualifiers = "K";
  Value* result = r.call(name, r.types[op.type], arguments);
  return op[1] == lib::Sqrt ? r.within_ulps(3, result) : result;
}

Value* extended_instruction(Reader& r, const Operation& op) {
  const StringRef set = r.binary.definition(op[0]).text(0);
  require(set == "OpenCL.std", "the instruction set '" + set + "' is not supported");
  switch (op[1]) {
  case lib::Vloadn:
    return load_or_store(r, op, "vload");
  case lib::Vload_half:
  case lib::Vload_halfn:
    return load_or_store(r, op, "vload_half");
  case lib::Vloada_halfn:
    return load_or_store(r, op, "vloada_half");
  case lib::Vstoren:
    return load_or_store(r, op, "vstore");
  case lib::Vstore_half:
  case lib::Vstore_halfn:
    return load_or_store(r, op, "vstore_half");
  case lib::Vstore_half_r:
  case lib::Vstore_halfn_r:
    return load_or_store(r, op, "vstore_half", true);
  case lib::Vstorea_halfn:
  case lib::Vstorea_halfn_r:
    return load_or_store(r, op, "vstorea_half", op[1] == lib::Vstorea_halfn_r);
  case lib::Printf:
    return print(r, op);
  default:
    return call_by_name(r, op);
  }
}

constexpr auto translators = std::to_array<Translator>({{Op::OpExtInst, extended_instruction}});

} // namespace

std::span<const Translator> extended_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
