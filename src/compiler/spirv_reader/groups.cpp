// Barriers, and what the work-items of a group or a sub-group do together.
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {
namespace {

using namespace llvm;
using enum Sign;

// From the execution scope, which is the first operand.
StringRef group_prefix(Reader& r, const Operation& op) {
  const auto scope = static_cast<spv::Scope>(r.number(op[0]));
  require(scope == spv::Scope::Workgroup || scope == spv::Scope::Subgroup,
          "its scope is neither a work-group nor a sub-group");
  return scope == spv::Scope::Workgroup ? "work_group_" : "sub_group_";
}

// Calls the scope's function of this name. Where SPIR-V has a boolean, OpenCL C has an int.
Value* collective(Reader& r, const Operation& op, const Twine& name, Type* result,
                  SmallVector<Typed, 4> arguments) {
  for (Typed& argument : arguments)
    if (argument.value->getType()->isIntegerTy(1))
      argument = {r.CreateZExt(argument.value, r.getInt32Ty())};
  const bool is_predicate = result->isIntegerTy(1);
  Value* value =
      r.call(group_prefix(r, op) + name, is_predicate ? r.getInt32Ty() : result, arguments);
  return is_predicate ? r.CreateIsNotNull(value) : value;
}

// The result has the first argument's type. A vector goes lane by lane.
Value* on_each_lane(Reader& r, const Operation& op, const Twine& name,
                    SmallVector<Typed, 4> arguments) {
  Value* whole = arguments[0].value;
  Type* type = whole->getType();
  return r.join_lanes(type, [&](unsigned lane) {
    arguments[0].value = type->isVectorTy() ? r.CreateExtractElement(whole, lane) : whole;
    return collective(r, op, name, type->getScalarType(), arguments);
  });
}

// The operands after the scope are one value, and then numbers of lanes.
SmallVector<Typed, 4> value_and_lanes(Reader& r, Operands operands) {
  SmallVector<Typed, 4> arguments;
  for (const Id id : operands)
    arguments.push_back({arguments.empty() ? r.value(id) : r.scalar(id, 32), Unsigned});
  return arguments;
}

Value* query(Reader& r, const Operation& op, StringRef name) {
  return collective(r, op, name, r.types[op.type], value_and_lanes(r, op.from(1)));
}

Value* exchange(Reader& r, const Operation& op, StringRef name) {
  return on_each_lane(r, op, name, value_and_lanes(r, op.from(1)));
}

Value* rotate(Reader& r, const Operation& op) {
  SmallVector<Typed, 4> arguments = value_and_lanes(r, op.from(1));
  arguments[1].sign = Signed;
  return on_each_lane(r, op, op.size() > 3 ? "clustered_rotate" : "rotate", arguments);
}

Value* broadcast(Reader& r, const Operation& op) {
  if (group_prefix(r, op) == "sub_group_")
    return exchange(r, op, "broadcast");
  Value* id = r.integer(op[2]);
  SmallVector<Typed, 4> arguments{{r.value(op[1])}};
  for (unsigned dimension = 0; dimension < lanes_of(id->getType()); ++dimension) {
    Value* part = id->getType()->isVectorTy() ? r.CreateExtractElement(id, dimension) : id;
    arguments.push_back({r.CreateZExt(part, r.getInt64Ty()), Unsigned});
  }
  return on_each_lane(r, op, "broadcast", arguments);
}

enum Uniformity : uint8_t { Uniform, NonUniform };

Value* combine(Reader& r, const Operation& op, Uniformity uniformity, StringRef operation,
               Sign sign = Signed) {
  // In the order of spv::GroupOperation.
  static constexpr auto kinds = std::to_array<StringLiteral>(
      {"reduce_", "scan_inclusive_", "scan_exclusive_", "clustered_reduce_"});
  require(op[1] < kinds.size(), "its group operation is not supported");
  const bool is_clustered = op.as<spv::GroupOperation>(1) == spv::GroupOperation::ClusteredReduce;
  SmallVector<Typed, 4> arguments{{r.value(op[2]), sign}};
  if (is_clustered)
    arguments.push_back({r.scalar(op[3], 32), Unsigned});
  const char* family = uniformity == NonUniform && !is_clustered ? "non_uniform_" : "";
  return on_each_lane(r, op, family + kinds[op[1]] + operation, arguments);
}

Value* count_ballot(Reader& r, const Operation& op) {
  static constexpr auto kinds =
      std::to_array<StringLiteral>({"bit_count", "inclusive_scan", "exclusive_scan"});
  require(op[1] < kinds.size(), "its group operation is not supported");
  return collective(r, op, "ballot_" + kinds[op[1]], r.types[op.type],
                    {{r.value(op[2]), Unsigned}});
}

Value* barrier(Reader& r, const Operation& op) {
  return collective(r, op, "barrier", r.getVoidTy(),
                    {fence_flags(r, op[2]), memory_scope(r, op[1])});
}

Value* copy(Reader& r, const Operation& op) {
  SmallVector<Typed, 5> arguments{{r.pointer(op[1]), Signed, r.pointee(op[1])},
                                  {r.pointer(op[2]), Signed, r.pointee(op[1]), "K"},
                                  {r.scalar(op[3], 64), Unsigned}};
  Value* stride = r.scalar(op[4], 64);
  const bool is_strided = stride != r.getInt64(1);
  if (is_strided)
    arguments.push_back({stride, Unsigned});
  arguments.push_back({r.value(op[5])});
  return r.call("async_" + group_prefix(r, op) + (is_strided ? "strided_copy" : "copy"),
                r.types[op.type], arguments);
}

Value* wait(Reader& r, const Operation& op) {
  Type* event = TargetExtType::get(r.getContext(), "spirv.Event");
  return r.call("wait_group_events", r.getVoidTy(),
                {{r.scalar(op[1], 32)}, {r.pointer(op[2]), Signed, event}});
}

// ---- SPV_INTEL_subgroups, whose operations have no scope ----

Value* intel_shuffle(Reader& r, const Operation& op, StringRef suffix) {
  Type* type = r.types[op.type];
  SmallVector<Typed, 3> arguments;
  for (size_t index = 0; index + 1 < op.size(); ++index)
    arguments.push_back({r.value(op[index], type)});
  arguments.push_back({r.scalar(op[op.size() - 1], 32), Unsigned});
  return r.call("intel_sub_group_shuffle" + suffix, type, arguments);
}

// The first operand is a pointer, or an image with its coordinates. A write's last is the data.
Value* intel_block(Reader& r, const Operation& op) {
  const bool writes = op.type == 0;
  Type* data = writes ? r.value(op[op.size() - 1])->getType() : r.types[op.type];
  const unsigned bytes = data->getScalarSizeInBits() / 8;
  require(data->isIntOrIntVectorTy() && bytes != 0, "its data are not integers");
  SmallVector<Typed, 3> arguments;
  for (const Id id : op)
    arguments.push_back({r.value(id), Unsigned, data->getScalarType(), writes ? "" : "K"});
  if (arguments[0].value->getType()->isTargetExtTy() && arguments.size() > 1)
    arguments[1].sign = Signed;
  const std::string lanes = data->isVectorTy() ? std::to_string(lanes_of(data)) : "";
  return r.call(Twine("intel_sub_group_block_") + (writes ? "write" : "read") +
                    std::array{"_uc", "_us", "", "_ul"}.at(Log2_32(bytes)) + lanes,
                writes ? r.getVoidTy() : data, arguments);
}

#define COMBINE(...) TRANSLATE(combine(r, op, __VA_ARGS__))

constexpr auto translators = std::to_array<Translator>({
    {Op::OpControlBarrier, barrier},
    {Op::OpGroupAsyncCopy, copy},
    {Op::OpGroupWaitEvents, wait},

    {Op::OpGroupAll, TRANSLATE(query(r, op, "all"))},
    {Op::OpGroupAny, TRANSLATE(query(r, op, "any"))},
    {Op::OpGroupBroadcast, broadcast},
    {Op::OpGroupIAdd, COMBINE(Uniform, "add")},
    {Op::OpGroupFAdd, COMBINE(Uniform, "add")},
    {Op::OpGroupSMin, COMBINE(Uniform, "min")},
    {Op::OpGroupUMin, COMBINE(Uniform, "min", Unsigned)},
    {Op::OpGroupFMin, COMBINE(Uniform, "min")},
    {Op::OpGroupSMax, COMBINE(Uniform, "max")},
    {Op::OpGroupUMax, COMBINE(Uniform, "max", Unsigned)},
    {Op::OpGroupFMax, COMBINE(Uniform, "max")},

    {Op::OpGroupNonUniformElect, TRANSLATE(query(r, op, "elect"))},
    {Op::OpGroupNonUniformAll, TRANSLATE(query(r, op, "non_uniform_all"))},
    {Op::OpGroupNonUniformAny, TRANSLATE(query(r, op, "non_uniform_any"))},
    {Op::OpGroupNonUniformAllEqual, TRANSLATE(query(r, op, "non_uniform_all_equal"))},
    {Op::OpGroupNonUniformBallot, TRANSLATE(query(r, op, "ballot"))},
    {Op::OpGroupNonUniformInverseBallot, TRANSLATE(query(r, op, "inverse_ballot"))},
    {Op::OpGroupNonUniformBallotBitExtract, TRANSLATE(query(r, op, "ballot_bit_extract"))},
    {Op::OpGroupNonUniformBallotFindLSB, TRANSLATE(query(r, op, "ballot_find_lsb"))},
    {Op::OpGroupNonUniformBallotFindMSB, TRANSLATE(query(r, op, "ballot_find_msb"))},
    {Op::OpGroupNonUniformBallotBitCount, count_ballot},
    {Op::OpGroupNonUniformBroadcast, TRANSLATE(exchange(r, op, "non_uniform_broadcast"))},
    {Op::OpGroupNonUniformBroadcastFirst, TRANSLATE(exchange(r, op, "broadcast_first"))},
    {Op::OpGroupNonUniformShuffle, TRANSLATE(exchange(r, op, "shuffle"))},
    {Op::OpGroupNonUniformShuffleXor, TRANSLATE(exchange(r, op, "shuffle_xor"))},
    {Op::OpGroupNonUniformShuffleUp, TRANSLATE(exchange(r, op, "shuffle_up"))},
    {Op::OpGroupNonUniformShuffleDown, TRANSLATE(exchange(r, op, "shuffle_down"))},
    {Op::OpGroupNonUniformRotateKHR, rotate},
    {Op::OpGroupNonUniformIAdd, COMBINE(NonUniform, "add")},
    {Op::OpGroupNonUniformFAdd, COMBINE(NonUniform, "add")},
    {Op::OpGroupNonUniformIMul, COMBINE(NonUniform, "mul")},
    {Op::OpGroupNonUniformFMul, COMBINE(NonUniform, "mul")},
    {Op::OpGroupNonUniformSMin, COMBINE(NonUniform, "min")},
    {Op::OpGroupNonUniformUMin, COMBINE(NonUniform, "min", Unsigned)},
    {Op::OpGroupNonUniformFMin, COMBINE(NonUniform, "min")},
    {Op::OpGroupNonUniformSMax, COMBINE(NonUniform, "max")},
    {Op::OpGroupNonUniformUMax, COMBINE(NonUniform, "max", Unsigned)},
    {Op::OpGroupNonUniformFMax, COMBINE(NonUniform, "max")},
    {Op::OpGroupNonUniformBitwiseAnd, COMBINE(NonUniform, "and")},
    {Op::OpGroupNonUniformBitwiseOr, COMBINE(NonUniform, "or")},
    {Op::OpGroupNonUniformBitwiseXor, COMBINE(NonUniform, "xor")},
    {Op::OpGroupNonUniformLogicalAnd, COMBINE(NonUniform, "logical_and")},
    {Op::OpGroupNonUniformLogicalOr, COMBINE(NonUniform, "logical_or")},
    {Op::OpGroupNonUniformLogicalXor, COMBINE(NonUniform, "logical_xor")},

    {Op::OpSubgroupShuffleINTEL, TRANSLATE(intel_shuffle(r, op, ""))},
    {Op::OpSubgroupShuffleDownINTEL, TRANSLATE(intel_shuffle(r, op, "_down"))},
    {Op::OpSubgroupShuffleUpINTEL, TRANSLATE(intel_shuffle(r, op, "_up"))},
    {Op::OpSubgroupShuffleXorINTEL, TRANSLATE(intel_shuffle(r, op, "_xor"))},
    {Op::OpSubgroupBlockReadINTEL, intel_block},
    {Op::OpSubgroupBlockWriteINTEL, intel_block},
    {Op::OpSubgroupImageBlockReadINTEL, intel_block},
    {Op::OpSubgroupImageBlockWriteINTEL, intel_block},
});

} // namespace

std::span<const Translator> group_translators() {
  return translators;
}

} // namespace tenon::compiler::spirv_reader
