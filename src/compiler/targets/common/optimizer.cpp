#include "compiler/targets/common/optimizer.h"

#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Passes/PassBuilder.h>

#include "abi/kernel_abi.h"

namespace tenon::compiler {

using namespace llvm;

bool is_distinct(const Value* object) {
  const auto* argument = dyn_cast<Argument>(object);
  return argument != nullptr && argument->getParent()->getAttributes().hasParamAttr(
                                    argument->getArgNo(), distinct_attribute);
}

namespace {

// LLVM asks again about the objects behind casts, and a target's own spaces are cast from private.
abi::AddressSpace space_of(const MemoryLocation& location) {
  const auto space =
      static_cast<abi::AddressSpace>(location.Ptr->getType()->getPointerAddressSpace());
  return space > abi::AddressSpace::Generic ? abi::AddressSpace::Private : space;
}

// NOLINTBEGIN(readability-identifier-naming): LLVM finds these members by name.
struct OpenClAliases : AAResultBase {
  static AliasResult alias(const MemoryLocation& first, const MemoryLocation& second, AAQueryInfo&,
                           const Instruction*) {
    if (space_of(first) != space_of(second) && space_of(first) != abi::AddressSpace::Generic &&
        space_of(second) != abi::AddressSpace::Generic)
      return AliasResult::NoAlias;
    const Value* one = getUnderlyingObject(first.Ptr);
    const Value* other = getUnderlyingObject(second.Ptr);
    const bool are_objects =
        isa<Argument, GlobalVariable>(one) && isa<Argument, GlobalVariable>(other);
    return are_objects && one != other && (is_distinct(one) || is_distinct(other))
               ? AliasResult::NoAlias
               : AliasResult::MayAlias;
  }

  static ModRefInfo getModRefInfoMask(const MemoryLocation& location, AAQueryInfo&, bool) {
    return space_of(location) == abi::AddressSpace::Constant ? ModRefInfo::NoModRef
                                                             : ModRefInfo::ModRef;
  }
};

struct OpenClAliasAnalysis : AnalysisInfoMixin<OpenClAliasAnalysis> {
  using Result = OpenClAliases;
  static inline AnalysisKey Key;

  static Result run(Function&, FunctionAnalysisManager&) { return Result(); }
};
// NOLINTEND(readability-identifier-naming)

} // namespace

struct Optimizer::Managers {
  explicit Managers(TargetMachine* target) : builder(target) {
    // Scoped and type-based metadata is ignored: the first does not hold across barriers, and
    // real kernels break the second.
    functions.registerPass([] { return OpenClAliasAnalysis(); });
    functions.registerPass([] {
      AAManager aliases;
      aliases.registerFunctionAnalysis<OpenClAliasAnalysis>();
      aliases.registerFunctionAnalysis<BasicAA>();
      return aliases;
    });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graph);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graph, modules);
  }

  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
};

Optimizer::Optimizer() : managers_(std::make_unique<Managers>(nullptr)) {}

Optimizer::Optimizer(TargetMachine& target) : managers_(std::make_unique<Managers>(&target)) {}

Optimizer::~Optimizer() = default;

void Optimizer::run(Function& function, StringRef pipeline) {
  FunctionPassManager passes;
  cantFail(managers_->builder.parsePassPipeline(passes, pipeline));
  passes.run(function, fresh_analyses());
  fresh_analyses();
}

FunctionAnalysisManager& Optimizer::fresh_analyses() {
  managers_->functions.clear();
  return managers_->functions;
}

} // namespace tenon::compiler
