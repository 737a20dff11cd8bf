// SPIR-V's built-in variables, which are OpenCL C's work-item functions.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;

struct BuiltinVariable {
  spv::BuiltIn kind;
  StringLiteral function;
  enum : uint8_t { Uint, Size, SizePerDimension, Mask } result;
};

constexpr auto builtin_variables = [] {
  using enum spv::BuiltIn;
  using V = BuiltinVariable;
  return std::to_array<BuiltinVariable>({
      {WorkDim, "get_work_dim", V::Uint},
      {GlobalSize, "get_global_size", V::SizePerDimension},
      {GlobalInvocationId, "get_global_id", V::SizePerDimension},
      {GlobalOffset, "get_global_offset", V::SizePerDimension},
      {WorkgroupSize, "get_local_size", V::SizePerDimension},
      {EnqueuedWorkgroupSize, "get_enqueued_local_size", V::SizePerDimension},
      {LocalInvocationId, "get_local_id", V::SizePerDimension},
      {NumWorkgroups, "get_num_groups", V::SizePerDimension},
      {WorkgroupId, "get_group_id", V::SizePerDimension},
      {GlobalLinearId, "get_global_linear_id", V::Size},
      {LocalInvocationIndex, "get_local_linear_id", V::Size},
      {SubgroupSize, "get_sub_group_size", V::Uint},
      {SubgroupMaxSize, "get_max_sub_group_size", V::Uint},
      {NumSubgroups, "get_num_sub_groups", V::Uint},
      {NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", V::Uint},
      {SubgroupId, "get_sub_group_id", V::Uint},
      {SubgroupLocalInvocationId, "get_sub_group_local_id", V::Uint},
      {SubgroupEqMask, "get_sub_group_eq_mask", V::Mask},
      {SubgroupGeMask, "get_sub_group_ge_mask", V::Mask},
      {SubgroupGtMask, "get_sub_group_gt_mask", V::Mask},
      {SubgroupLeMask, "get_sub_group_le_mask", V::Mask},
      {SubgroupLtMask, "get_sub_group_lt_mask", V::Mask},
  });
}();

} // namespace

Value* load_builtin_variable(Reader& r, Id variable) {
  const auto kind =
      r.binary.decorations(variable, spv::Decoration::BuiltIn).front().as<spv::BuiltIn>(0);
  const auto* known = std::ranges::find(builtin_variables, kind, &BuiltinVariable::kind);
  require(known != builtin_variables.end(),
          "built-in variable " + Twine(to_underlying(kind)) + " is not supported");
  const auto query = [&](Type* result, ArrayRef<Typed> arguments) {
    CallInst* call = r.call(known->function, result, arguments);
    call->getCalledFunction()->setDoesNotAccessMemory();
    call->getCalledFunction()->setWillReturn();
    return call;
  };
  if (known->result == BuiltinVariable::Mask)
    return query(FixedVectorType::get(r.getInt32Ty(), 4), {});

  Type* type = r.pointee(variable);
  const bool has_dimensions = known->result == BuiltinVariable::SizePerDimension;
  require(type->isIntOrIntVectorTy() && lanes_of(type) == (has_dimensions ? 3 : 1),
          "a built-in variable has the wrong type");
  return r.join_lanes(type, [&](unsigned dimension) {
    const Typed argument{r.getInt32(dimension), Sign::Unsigned};
    Value* result = query(r.getIntNTy(known->result == BuiltinVariable::Uint ? 32 : 64),
                          ArrayRef(argument).take_front(has_dimensions ? 1 : 0));
    return r.CreateZExtOrTrunc(result, type->getScalarType());
  });
}

} // namespace tenon::compiler::spirv_reader
