// The GPU's pipeline, from a program's module to the PTX of one kernel.
#include "compiler/targets/ptx/ptx_target.h"

#include <llvm/IR/DebugInfo.h>

#include "compiler/passes/ir.h"
#include "compiler/passes/lower_kernel.h"
#include "compiler/passes/reach.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/ptx/entry.h"
#include "compiler/targets/ptx/interior.h"
#include "compiler/targets/ptx/jam.h"
#include "compiler/targets/ptx/machine.h"
#include "compiler/targets/ptx/mapping.h"
#include "compiler/targets/ptx/math.h"
#include "compiler/targets/ptx/memory.h"
#include "compiler/targets/ptx/unroll.h"
#include "compiler/targets/ptx/warps.h"
#include "compiler/targets/ptx/workarounds.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

constexpr unsigned max_nest_depth = 4; // Of loops that are unrolled whole.

constexpr StringLiteral tidy = "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
constexpr StringLiteral unroll = "loop-unroll<O2;no-partial;no-runtime;no-peeling>";

// Lets the elements of an array be read several at a time.
void align_local_arrays(Module& module) {
  constexpr Align widest = Align::Constant<16>();
  for (GlobalVariable& variable : module.globals())
    if (space_of(variable) == abi::AddressSpace::Local && isAligned(widest, size_of(variable)))
      variable.setAlignment(std::max(alignment_of(variable), widest));
}

class Pipeline {
public:
  Pipeline(Module& module, const formats::GenerateRequest& request, const Machine& machine,
           Diagnostics& diagnostics)
      : module_(module), request_(request), machine_(machine), diagnostics_(diagnostics),
        optimizer_(machine.target()) {}

  void run(formats::GenerateReply& reply) {
    if (Function* source = module_.getFunction(request_.kernel.name)) {
      for (Function* function : ReachFinder().from({source}).functions) {
        replace_math_calls(*function);
        gather_before_collectives(*function);
      }
    }
    Function* kernel = lower_kernel(module_, request_.kernel, request_.variant, {}, diagnostics_);
    if (kernel == nullptr)
      return;
    StripDebugInfo(module_);
    machine_.adopt(module_, request_.kernel);
    align_local_arrays(module_);
    choose_approximations(*kernel);
    Thread thread(*kernel, request_.kernel, request_.variant,
                  request_.settings.check != formats::CheckLevel::Off);
    Function& function = thread.function();
    after("thread");

    simplify(function);
    if (split_off_interior(thread))
      optimize(function, "correlated-propagation", tidy, "loop-simplify");
    after("simplify");
    const Mapping mapping = choose_mapping(thread, optimizer_);
    lower_sub_groups(thread, machine_.architecture());
    thread.place(mapping);
    after("place");
    if (mapping.total_items() > 1) {
      jam(function, mapping.items);
      after("jam");
    }
    finish(thread);
    after("finish");

    for (Function& each : module_) {
      if (each.isDeclaration())
        continue;
      make_reducible(each, optimizer_);
      protect_signed_indices(each);
      if (&each != &function)
        protect_mixed_indices(each);
      lower_atomics(each, request_.kernel.uses_groups);
    }
    reply.gpu_footprint = {
        mapping.items, mapping.block,
        build_entry(thread, mapping.block, machine_.architecture(), diagnostics_)};
    after("entry");
    if (!diagnostics_.failed())
      reply.gpu_code = machine_.emit(module_);
  }

private:
  void after(StringRef pass) { diagnostics_.after_pass(pass, module_); }

  template <class... Passes>
  void optimize(Function& function, Passes... passes) {
    optimizer_.run(function, join_items(',', StringRef(passes)...));
  }

  void simplify(Function& function) {
    optimize(function, "lower-expect,sroa<modify-cfg>,early-cse,simplifycfg",
             "instcombine<no-verify-fixpoint>,simplifycfg");
    mark_invariant_loads(function);
    optimize(function, "loop-mssa(loop-rotate,licm<allowspeculation>),correlated-propagation",
             tidy);
    unroll_array_loops(function, optimizer_);
    for (unsigned depth = 0; depth < max_nest_depth && mark_short_loops(function, optimizer_);
         ++depth)
      optimize(function, unroll, "sroa<modify-cfg>,correlated-propagation", tidy);
    optimize(function, "loop(loop-deletion),loop-mssa(licm<allowspeculation>),dse,adce");
    for (LifetimeIntrinsic* marker : all_of_kind<LifetimeIntrinsic>(function))
      marker->eraseFromParent();
    optimize(function, "simplifycfg,loop-simplify");
  }

  void finish(const Thread& thread) {
    Function& function = thread.function();
    optimize(function, "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,correlated-propagation",
             "simplifycfg,loop-simplify");
    if (!request_.variant.is_draft)
      mark_inner_loops(function, optimizer_);
    optimize(function, unroll, tidy, "gvn,loop-mssa(licm<allowspeculation>),adce");
    finish_math(function, [&](IRBuilder<>& b) { return thread.opaque_zero(b); });
    mark_invariant_loads(function);
    raise_alignments(function, optimizer_);
    share_addresses(function, optimizer_);
    protect_mixed_indices(function);
    optimize(function, "early-cse<memssa>,adce,load-store-vectorizer,early-cse,simplifycfg");
    hoist_invariant_loads(function, optimizer_);
  }

  Module& module_;
  const formats::GenerateRequest& request_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
};

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request,
                                const formats::PtxTarget& target) {
  Diagnostics diagnostics(request.settings);
  formats::GenerateReply reply;
  if (const auto machine = Machine::create(target, request.kernel, diagnostics))
    Pipeline(module, request, *machine, diagnostics).run(reply);
  reply.outcome = diagnostics.failed() ? formats::Outcome::Failure : formats::Outcome::Success;
  reply.log = std::move(diagnostics.log());
  return reply;
}

} // namespace tenon::compiler::ptx
