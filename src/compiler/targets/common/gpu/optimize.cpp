#include "compiler/targets/common/gpu/optimize.h"

#include "compiler/ir.h"
#include "compiler/targets/common/gpu/interior.h"
#include "compiler/targets/common/gpu/memory.h"
#include "compiler/targets/common/gpu/unroll.h"
#include "compiler/targets/common/steps.h"

namespace tenon::compiler::gpu {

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

template <class... Passes>
void optimize(Function& function, Optimizer& optimizer, Passes... passes) {
  optimizer.run(function, join_items(',', StringRef(passes)...));
}

} // namespace

void prepare_module(Module& module, const abi::KernelAbi& kernel) {
  for (Function& function : module) {
    if (function.isDeclaration())
      continue;
    // Out go `optnone`, and what the front end assumed about the target.
    const bool is_cold = function.hasFnAttribute(Attribute::Cold);
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    function.setDoesNotThrow();
    function.addFnAttr("no-builtins"); // There is no C library to call.
    if (is_cold)
      function.addFnAttr(Attribute::Cold);
    if (kernel.may_flush_denormals)
      function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  }
  align_local_arrays(module);
}

void simplify(Function& function, Optimizer& optimizer) {
  optimize(function, optimizer, "lower-expect,sroa<modify-cfg>,early-cse,simplifycfg",
           "instcombine<no-verify-fixpoint>,simplifycfg");
  mark_invariant_loads(function);
  optimize(function, optimizer,
           "loop-mssa(loop-rotate,licm<allowspeculation>),correlated-propagation", tidy);
  unroll_array_loops(function, optimizer);
  for (unsigned depth = 0; depth < max_nest_depth && mark_short_loops(function, optimizer); ++depth)
    optimize(function, optimizer, unroll, "sroa<modify-cfg>,correlated-propagation", tidy);
  optimize(function, optimizer, "loop(loop-deletion),loop-mssa(licm<allowspeculation>),dse,adce");
  for (LifetimeIntrinsic* marker : all_of_kind<LifetimeIntrinsic>(function))
    marker->eraseFromParent();
  optimize(function, optimizer, "simplifycfg,loop-simplify");
}

void simplify(Thread& thread, Optimizer& optimizer) {
  simplify(thread.function(), optimizer);
  if (split_off_interior(thread))
    optimize(thread.function(), optimizer, "correlated-propagation", tidy, "loop-simplify");
}

void optimize_loops(const Thread& thread, Optimizer& optimizer) {
  Function& function = thread.function();
  optimize(function, optimizer,
           "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,correlated-propagation",
           "simplifycfg,loop-simplify");
  if (!thread.variant().is_draft)
    mark_inner_loops(function, optimizer);
  optimize(function, optimizer, unroll, tidy, "gvn,loop-mssa(licm<allowspeculation>),adce");
}

void optimize_accesses(Function& function, Optimizer& optimizer) {
  mark_invariant_loads(function);
  raise_alignments(function, optimizer);
  share_addresses(function, optimizer);
  protect_mixed_indices(function);
  optimize(function, optimizer,
           "early-cse<memssa>,adce,load-store-vectorizer,early-cse,simplifycfg");
  hoist_invariant_loads(function, optimizer);
}

} // namespace tenon::compiler::gpu
