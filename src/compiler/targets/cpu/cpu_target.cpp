// The CPU's pipeline, from a program's module to an image of one kernel.
#include "compiler/targets/cpu/cpu_target.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/passes/lower_kernel.h"
#include "compiler/targets/cpu/barrier_state.h"
#include "compiler/targets/cpu/cost_model.h"
#include "compiler/targets/cpu/entry.h"
#include "compiler/targets/cpu/lane_dimension.h"
#include "compiler/targets/cpu/machine.h"
#include "compiler/targets/cpu/object_image.h"
#include "compiler/targets/cpu/prefetch.h"
#include "compiler/targets/cpu/row_limit.h"
#include "compiler/targets/cpu/row_walks.h"
#include "compiler/targets/cpu/simplify.h"
#include "compiler/targets/cpu/vectorizer/merge_accesses.h"
#include "compiler/targets/cpu/vectorizer/stretch_masks.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

// A group runs on one thread, so nothing can come between its accesses to its own memory.
void drop_group_synchronization(Function& function) {
  const SyncScope::ID group_scope = function.getContext().getOrInsertSyncScopeID("workgroup");
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (const auto* fence = dyn_cast<FenceInst>(&instruction);
        fence != nullptr && fence->getSyncScopeID() == group_scope) {
      instruction.eraseFromParent();
      continue;
    }
    const Value* pointer = instruction.isAtomic() ? accessed_pointer(instruction) : nullptr;
    if (pointer == nullptr ||
        is_contained({abi::AddressSpace::Global, abi::AddressSpace::Generic},
                     static_cast<abi::AddressSpace>(pointer->getType()->getPointerAddressSpace())))
      continue;
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction))
      lowerAtomicRMWInst(update);
    else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      lowerAtomicCmpXchgInst(exchange);
    else if (auto* load = dyn_cast<LoadInst>(&instruction))
      load->setAtomic(AtomicOrdering::NotAtomic);
    else
      cast<StoreInst>(instruction).setAtomic(AtomicOrdering::NotAtomic);
  }
}

// InstCombine narrows these to half, for which the back end calls the C library.
void widen_half_extremes(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (call == nullptr || !call->getType()->getScalarType()->isHalfTy() ||
        !is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID()))
      continue;
    IRBuilder<> b(call);
    Type* wide = call->getType()->getWithNewType(b.getFloatTy());
    Value* first = b.CreateFPExt(call->getArgOperand(0), wide);
    Value* result = b.CreateBinaryIntrinsic(call->getIntrinsicID(), first,
                                            b.CreateFPExt(call->getArgOperand(1), wide), call);
    call->replaceAllUsesWith(b.CreateFPTrunc(result, call->getType()));
    call->eraseFromParent();
  }
}

// A host's own memory may be less aligned than its vector type. Unaligned instructions cost nothing
// on aligned data.
void forget_buffer_alignment(Function& function) {
  for (Instruction& access : instructions(function)) {
    if (auto* copy = dyn_cast<MemTransferInst>(&access))
      copy->setSourceAlignment(Align(1));
    if (auto* block = dyn_cast<MemIntrinsic>(&access))
      block->setDestAlignment(Align(1));
    if (isa<LoadInst, StoreInst>(access) && !access.isAtomic() &&
        getLoadStoreAddressSpace(&access) != 0)
      setLoadStoreAlignment(&access, Align(1));
  }
}

void erase_unused_functions(Module& module) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Function& function : make_early_inc_range(module)) {
      if (function.use_empty() && (function.hasLocalLinkage() || function.isDeclaration())) {
        function.eraseFromParent();
        changed = true;
      }
    }
  }
}

class Pipeline {
public:
  Pipeline(Module& module, const formats::GenerateRequest& request, const Machine& machine,
           Diagnostics& diagnostics)
      : module_(module), request_(request), machine_(machine), diagnostics_(diagnostics),
        optimizer_(machine.target()) {
    plan_.group = GroupLayout::of(request.kernel, request.variant);
  }

  void run(formats::GenerateReply& reply) {
    Function* kernel = lower_kernel(module_, request_.kernel, {machine_.has_fma()}, diagnostics_);
    if (kernel == nullptr)
      return;
    StripDebugInfo(module_);
    machine_.adopt(module_);
    Function& item = make_work_item(*kernel, request_.kernel, request_.variant, plan_.group);
    after("work-item");

    optimizer_.run(item, "lower-expect,sroa<modify-cfg>,instsimplify");
    const bool uses_lanes = widest_for(0).total() > 1 &&
                            (is_width_forced() || !prefers_own_vectors(item, machine_.unit()));
    simplify_work_item(item, optimizer_, uses_lanes);
    place_local_variables(item, request_.kernel, diagnostics_);
    if (request_.target.width != 1)
      choose_lane_dimension(item, plan_.group, request_.variant, machine_.unit(), optimizer_);
    after("simplify");

    const bool is_hasty =
        request_.variant.is_draft && is_long_but_brief(item, optimizer_.fresh_analyses());

    const uint64_t variable_bytes = private_variable_bytes(item);
    plan_.width = uses_lanes ? widest_for(variable_bytes) : Width();
    PrivateMemory memory(plan_.width.total());
    memory.place_variables(item);
    if (variable_bytes != 0)
      optimizer_.run(item, "early-cse,instcombine<no-verify-fixpoint>");
    after("private-memory");

    Regions regions = split_at_barriers(item, optimizer_);
    after("regions");
    plan_.shared_bytes = place_slots(regions, memory, optimizer_, plan_.width.lanes);
    after("barrier-state");
    if (diagnostics_.failed())
      return;

    for (const Region& region : regions.list)
      plan_.regions.push_back(generate_region(region));
    after("vectorize");
    if (diagnostics_.failed())
      return;

    plan_.signature = regions.list.front().function;
    plan_.private_bytes = memory.bytes_per_item();

    finish(build_entry(request_.kernel, plan_));
    if (diagnostics_.failed())
      return;

    const Bytes object =
        machine_.emit_object(module_, is_hasty ? CodeGenOptLevel::None : CodeGenOptLevel::Default);
    LoadableCode code = image_from_object(object, diagnostics_);
    for (link::Symbol& symbol : code.image.symbols)
      if (symbol.name == "tenon.entry")
        symbol.name = request_.kernel.name;
    reply.image = std::move(code.image);
    reply.cpu_features = machine_.features();
    reply.footprint = {plan_.width.total(), plan_.private_bytes, regions.has_barriers(),
                       code.stack_bytes, plan_.group.lane_dimension};
  }

private:
  void after(StringRef pass) { diagnostics_.after_pass(pass, module_); }

  bool is_width_forced() const { return request_.target.width != 0; }

  Width widest_for(uint64_t private_bytes) const {
    return widest(machine_.unit(), plan_.group, private_bytes, request_.target.width);
  }

  RegionCode generate_region(const Region& region) {
    RegionCode code{.whole = {region.function}, .successors = region.successors};
    const unsigned lanes = plan_.width.lanes;
    if (lanes == 1)
      return code;

    Function& source = *region.function;
    if (!request_.variant.is_draft) {
      const ShapeAnalysis shapes(source, across_lanes, lanes);
      if (Function* along =
              is_width_forced() ? nullptr : vectorize_along_rows(shapes, optimizer_)) {
        code.whole = {along};
        return code;
      }
      unroll_row_walks(shapes, optimizer_);
    }
    FunctionAnalysisManager& analyses = optimizer_.fresh_analyses();
    merge_accesses(ShapeAnalysis(source, across_lanes, lanes),
                   analyses.getResult<ScalarEvolutionAnalysis>(source),
                   analyses.getResult<AAManager>(source));
    add_prefetches(ShapeAnalysis(source, across_lanes, lanes), plan_.group);
    optimizer_.run(source, "dce");
    after("merge-accesses");
    const ShapeAnalysis shapes(source, across_lanes, lanes);
    if (request_.kernel.uses_groups)
      code.row_limit = make_row_limit(shapes);
    // A limited row is mostly short.
    const Width most{lanes, code.row_limit != nullptr ? 1 : plan_.width.parts};
    const unsigned parts =
        is_width_forced() ? plan_.width.parts : choose_parts(shapes, machine_.unit(), most);
    if (parts == 0)
      return code;

    const auto divides_rows = [&](unsigned count) {
      return plan_.group.is_known() && plan_.group.row_length() % count == 0;
    };
    const VectorizeOptions rest{.width = {lanes, 1}, .is_masked = !divides_rows(lanes)};
    if (!is_width_forced() && !affords_two_forms(shapes, request_.variant.is_draft)) {
      code.step = lanes;
      code.whole = {};
      code.rest = vectorize(shapes, machine_.unit(), rest);
      return code;
    }
    code.step = lanes * parts;
    code.whole = vectorize(shapes, machine_.unit(), {.width = {lanes, parts}, .may_give_up = true});
    if (code.whole.can_give_up || !divides_rows(code.step))
      code.rest = vectorize(shapes, machine_.unit(), rest);
    return code;
  }

  void finish(Function& entry) {
    erase_unused_functions(module_);
    after("entry");
    for (Function& function : module_) {
      if (function.isDeclaration() || diagnostics_.failed())
        continue;
      drop_group_synchronization(function);
      optimizer_.run(function,
                     "sroa<modify-cfg>,early-cse,adce,simplifycfg,instcombine<no-verify-fixpoint>,"
                     "loop-mssa(licm<allowspeculation>),early-cse,simplifycfg");
      widen_half_extremes(function);
      forget_buffer_alignment(function);
    }
    after("clean-up");
    if (!machine_.unit().has_mask_registers && plan_.width.lanes > 1) {
      stretch_masks(entry);
      after("stretch-masks");
    }
  }

  Module& module_;
  const formats::GenerateRequest& request_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
  EntryPlan plan_;
};

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request) {
  Diagnostics diagnostics(request.settings);
  formats::GenerateReply reply;
  const uint32_t width = request.target.width;
  if (width > 1 && (width < 4 || width > max_width || !isPowerOf2_32(width)))
    diagnostics.error("the width is " + Twine(width) + ", but must be 1, 4, 8, 16, 32 or 64");
  else if (const std::unique_ptr<Machine> machine =
               Machine::create(request.target.name, diagnostics))
    Pipeline(module, request, *machine, diagnostics).run(reply);
  reply.outcome = diagnostics.failed() ? formats::Outcome::Failure : formats::Outcome::Success;
  reply.log = std::move(diagnostics.log());
  return reply;
}

} // namespace tenon::compiler::cpu
