#include "compiler/passes/queries.h"

#include <llvm/ADT/StringSwitch.h>

#include "compiler/ir.h"
#include "compiler/passes/objects.h"
#include "compiler/passes/origins.h"

namespace tenon::compiler {
namespace {

using namespace llvm;
using Space = abi::AddressSpace;

std::optional<Measure> measure_asked_by(const Function& function) {
  return StringSwitch<std::optional<Measure>>(function.getName())
      .StartsWith("_Z11tenon_dim_xP", Measure::X)
      .StartsWith("_Z11tenon_dim_yP", Measure::Y)
      .StartsWith("_Z11tenon_dim_zP", Measure::Z)
      .StartsWith("_Z18tenon_element_sizeP", Measure::ElementSize)
      .StartsWith("_Z15tenon_byte_sizeP", Measure::Bytes)
      .Default(std::nullopt);
}

bool converts_space(const Function& function) {
  return is_contained({"__to_global", "__to_local", "__to_private"}, function.getName());
}

SmallVector<CallInst*> queries_in(Function& function) {
  SmallVector<CallInst*> calls = all_of_kind<CallInst>(function);
  erase_if(calls, [](const CallInst* call) { return !is_query(*call->getCalledFunction()); });
  return calls;
}

bool check_traceable(ArrayRef<CallInst*> queries, const Origins& origins,
                     Diagnostics& diagnostics) {
  bool all_are = true;
  for (const CallInst* call : queries) {
    if (!measure_asked_by(*call->getCalledFunction()) ||
        origins.is_traceable(*call->getArgOperand(0)))
      continue;
    diagnostics.error(*call, "the pointer of this size query cannot be traced to an argument or a "
                             "variable; it may not come from memory or from an integer");
    all_are = false;
  }
  return all_are;
}

class Answers {
public:
  Answers(Objects& objects, Origins& origins, LLVMContext& context)
      : objects_(objects), origins_(origins),
        space_{Type::getInt32Ty(context), [&objects](Value* origin) {
                 return objects.at_entry().getInt32(
                     number_of(origin != nullptr ? space_of(*origin) : Space::Global));
               }} {}

  Value* to(CallInst& call) {
    Value& pointer = *call.getArgOperand(0);
    if (const std::optional<Measure> what = measure_asked_by(*call.getCalledFunction())) {
      const auto of_origin = [this, what](Value* origin) {
        return objects_.measure(origin, *what);
      };
      return origins_.property_of(
          pointer, measures_.try_emplace(*what, call.getType(), of_origin).first->second);
    }
    IRBuilder<> builder(&call);
    Value* space = find_space(builder, pointer);
    const auto is_in = [&](Space wanted) {
      return builder.CreateICmpEQ(space, builder.getInt32(number_of(wanted)));
    };
    if (is_space_conversion(call))
      return builder.CreateSelect(is_in(space_of(call)),
                                  builder.CreateAddrSpaceCast(&pointer, call.getType()),
                                  Constant::getNullValue(call.getType()));
    return builder.CreateSelect(is_in(Space::Local), builder.getInt32(local_fence),
                                builder.getInt32(global_fence));
  }

private:
  Value* find_space(IRBuilder<>& builder, Value& pointer) {
    if (origins_.is_traceable(pointer))
      return origins_.property_of(pointer, space_);
    Value* space = builder.getInt32(number_of(Space::Global));
    for (const Space small : {Space::Private, Space::Local}) {
      for (Value* origin : objects_.reachable_from(small)) {
        Value* is_inside = builder.CreateICmpULE(objects_.distance(builder, *origin, pointer),
                                                 objects_.measure(origin, Measure::Bytes));
        space = builder.CreateSelect(is_inside, builder.getInt32(number_of(small)), space);
      }
    }
    return space;
  }

  Objects& objects_;
  Origins& origins_;
  Origins::Property space_;
  std::map<Measure, Origins::Property> measures_;
};

} // namespace

bool is_query(const Function& function) {
  return function.isDeclaration() && (measure_asked_by(function) || converts_space(function) ||
                                      function.getName().starts_with("_Z9get_fenceP"));
}

bool is_space_conversion(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && converts_space(*call->getCalledFunction());
}

void check_queries(Function& function, Diagnostics& diagnostics) {
  check_traceable(queries_in(function), Origins(function, Origins::Integers::Traced), diagnostics);
}

void lower_queries(Function& function, const abi::KernelAbi& kernel, Diagnostics& diagnostics) {
  const SmallVector<CallInst*> queries = queries_in(function);
  if (queries.empty())
    return;
  Objects objects(function, kernel);
  Origins origins(function, Origins::Integers::Traced);
  if (!check_traceable(queries, origins, diagnostics))
    return;
  // One query's pointer may be another's result, so none goes until all are answered.
  Answers answers(objects, origins, function.getContext());
  SmallVector<WeakTrackingVH> results;
  for (CallInst* call : queries)
    results.emplace_back(answers.to(*call));
  for (auto [call, result] : zip(queries, results))
    replace(*call, result);
}

} // namespace tenon::compiler
