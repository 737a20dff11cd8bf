// The CPU's pipeline, from a program's module to an image of one kernel.
#include "compiler/targets/cpu/cpu_target.h"

#include <llvm/IR/DebugInfo.h>

#include "compiler/passes/lower_kernel.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/cpu/barrier_state.h"
#include "compiler/targets/cpu/cost_model.h"
#include "compiler/targets/cpu/debug_frame.h"
#include "compiler/targets/cpu/finish.h"
#include "compiler/targets/cpu/lane_dimension.h"
#include "compiler/targets/cpu/machine.h"
#include "compiler/targets/cpu/object_image.h"
#include "compiler/targets/cpu/region_code.h"
#include "compiler/targets/cpu/simplify.h"
#include "compiler/targets/cpu/spin_loops.h"
#include "compiler/targets/cpu/vectorizer/stretch_masks.h"

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

class Pipeline {
public:
  Pipeline(Module& module, const formats::GenerateRequest& request,
           const formats::CpuTarget& target, const Machine& machine, Diagnostics& diagnostics)
      : module_(module), request_(request), target_(target), machine_(machine),
        diagnostics_(diagnostics), optimizer_(machine.target()) {}

  void run(formats::GenerateReply& reply) {
    Function* item = lower();
    if (item == nullptr)
      return;
    const bool uses_lanes = simplify(*item);
    const bool is_hasty = debug_ || (request_.variant.is_draft &&
                                     is_long_but_brief(*item, optimizer_.fresh_analyses()));
    const Regions regions = split(*item, uses_lanes);
    if (diagnostics_.failed())
      return;
    const bool crosses_rows = compile(regions);
    reply.remarks.assign(remarks_.begin(), remarks_.end());
    if (diagnostics_.failed())
      return;
    finish(build_entry(request_.kernel, plan_));
    if (diagnostics_.failed())
      return;

    const Bytes object =
        machine_.emit_object(module_, is_hasty ? CodeGenOptLevel::None : CodeGenOptLevel::Default);
    LoadableCode code = image_from_object(object, debug_.has_value(), diagnostics_);
    for (link::Symbol& symbol : code.image.symbols)
      if (symbol.name == entry_name)
        symbol.name = request_.kernel.name;
    reply.image = std::move(code.image);
    reply.cpu_features = machine_.features();
    reply.footprint = {plan_.width.total(), plan_.private_bytes,        regions.has_barriers(),
                       code.stack_bytes,    plan_.group.lane_dimension, crosses_rows};
  }

private:
  Function* lower() {
    if (request_.kernel.has_debug_info && !request_.explain)
      debug_.emplace(module_, request_.kernel);
    Function* kernel = lower_kernel(module_, request_.kernel, request_.variant,
                                    {machine_.has_fma()}, diagnostics_);
    if (kernel == nullptr)
      return nullptr;
    if (debug_)
      debug_->record(*kernel);
    else if (!request_.explain)
      StripDebugInfo(module_);
    machine_.adopt(module_);
    plan_.group = GroupLayout::of(*kernel, request_.kernel, request_.variant);
    Function& item = make_work_item(*kernel, request_.kernel, request_.variant, plan_.group);
    if (debug_)
      debug_->bind(item);
    after("work-item");
    return &item;
  }

  // Returns whether work-items will share vectors.
  bool simplify(Function& item) {
    if (!debug_)
      optimizer_.run(item, "lower-expect,sroa<modify-cfg>,instsimplify");
    runs_alone_ = plan_.group.lock_step == 0 && (debug_ || has_spin_loop(item));
    const bool has_room = widest_for(0).total() > 1;
    const bool uses_lanes = has_room && (is_width_forced() || plan_.group.lock_step != 0 ||
                                         !prefers_own_vectors(item, machine_.unit()));
    if (debug_ && !uses_lanes) {
      drop_markers(item);
    } else {
      simplify_work_item(item, optimizer_, uses_lanes);
      // Such kernels often spell out an operation for each member of a vector.
      if (!uses_lanes && !request_.variant.is_draft && target_.width != 1)
        optimizer_.run(item, "slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>");
    }
    if (place_local_variables(item, *implicit(item, Implicit::LocalMemory), diagnostics_) >
        request_.kernel.local_bytes)
      diagnostics_.error("internal: the local variables outgrew their room");
    if (target_.width != 1 && !debug_)
      choose_lane_dimension(item, plan_.group, request_.variant, machine_.unit(), optimizer_);
    after("simplify");
    if (request_.explain && !uses_lanes && has_room)
      explain_own_vectors(item, remarks_);
    return uses_lanes;
  }

  // Chooses the width, and gives a home to all that a work-item keeps in memory.
  Regions split(Function& item, bool uses_lanes) {
    const uint64_t variable_bytes = private_variable_bytes(item);
    plan_.width = widest_for(variable_bytes);
    if (!uses_lanes)
      plan_.width = {1, request_.variant.is_draft || request_.variant == abi::Variant{}
                            ? 1
                            : std::min(max_parts, plan_.width.total())};
    PrivateMemory memory(plan_.width.total());
    if (debug_)
      debug_->reserve(memory);
    memory.place_variables(item);
    if (variable_bytes != 0 && (uses_lanes || !debug_))
      optimizer_.run(item, "early-cse,instcombine<no-verify-fixpoint>");
    after("private-memory");

    Regions regions = split_at_barriers(item, optimizer_);
    after("regions");
    plan_.shared_bytes = place_slots(regions, memory, optimizer_, plan_.width.lanes);
    plan_.private_bytes = memory.bytes_per_item();
    plan_.signature = regions.list.front().function;
    after("barrier-state");
    return regions;
  }

  // Returns whether neighbours in a row reach far apart.
  bool compile(const Regions& regions) {
    RegionCompiler compiler(request_, target_, plan_, regions.has_barriers(), machine_.unit(),
                            optimizer_, remarks_);
    for (const Region& region : regions.list)
      plan_.regions.push_back(compiler.compile(region));
    if (request_.explain)
      StripDebugInfo(module_);
    if (debug_) {
      plan_.scope = debug_->entry_scope();
      for (const RegionCode& code : plan_.regions)
        for (Function* form : {code.whole.function, code.rest.function})
          if (form != nullptr)
            debug_->describe(*form);
    }
    after("vectorize");
    return compiler.crosses_rows();
  }

  void after(StringRef pass) { diagnostics_.after_pass(pass, module_); }

  bool is_width_forced() const { return target_.width != 0; }

  Width widest_for(uint64_t private_bytes) const {
    return widest(machine_.unit(), plan_.group, private_bytes, runs_alone_ ? 1 : target_.width);
  }

  void finish(Function& entry) {
    erase_unused_functions(module_);
    after("entry");
    const Effort usual = request_.variant.is_draft ? Effort::Draft : Effort::Full;
    for (Function& function : module_)
      if (!function.isDeclaration() && !diagnostics_.failed())
        finish_function(function, optimizer_, debug_ ? Effort::None : usual);
    after("clean-up");
    if (!machine_.unit().has_mask_registers && plan_.width.lanes > 1) {
      stretch_masks(entry);
      after("stretch-masks");
    }
  }

  Module& module_;
  const formats::GenerateRequest& request_;
  const formats::CpuTarget& target_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
  EntryPlan plan_;
  std::optional<DebugFrame> debug_;
  bool runs_alone_ = false;
  Remarks remarks_;
};

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request,
                                const formats::CpuTarget& target, Diagnostics& diagnostics) {
  formats::GenerateReply reply;
  const uint32_t width = target.width;
  if (width > 1 && (width < 4 || width > max_width || !isPowerOf2_32(width)))
    diagnostics.error("the width is " + Twine(width) + ", but must be 1, 4, 8, 16, 32 or 64");
  else if (const std::unique_ptr<Machine> machine = Machine::create(target.name, diagnostics))
    Pipeline(module, request, target, *machine, diagnostics).run(reply);
  return reply;
}

} // namespace tenon::compiler::cpu
