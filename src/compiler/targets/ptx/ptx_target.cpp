// NVIDIA's pipeline, from a program's module to the PTX of one kernel.
#include "compiler/targets/ptx/ptx_target.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir.h"
#include "compiler/passes/lower_kernel.h"
#include "compiler/targets/common/gpu/jam.h"
#include "compiler/targets/common/gpu/mapping.h"
#include "compiler/targets/common/gpu/memory.h"
#include "compiler/targets/common/gpu/optimize.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/ptx/atomics.h"
#include "compiler/targets/ptx/entry.h"
#include "compiler/targets/ptx/machine.h"
#include "compiler/targets/ptx/math.h"
#include "compiler/targets/ptx/warps.h"
#include "compiler/targets/ptx/workarounds.h"

namespace tenon::compiler::ptx {

using namespace llvm;

namespace {

using Registers = std::array<Intrinsic::ID, 3>;
constexpr Registers thread_ids{Intrinsic::nvvm_read_ptx_sreg_tid_x,
                               Intrinsic::nvvm_read_ptx_sreg_tid_y,
                               Intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr Registers block_sizes{Intrinsic::nvvm_read_ptx_sreg_ntid_x,
                                Intrinsic::nvvm_read_ptx_sreg_ntid_y,
                                Intrinsic::nvvm_read_ptx_sreg_ntid_z};
constexpr Registers grid_ids{Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                             Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                             Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
constexpr Registers grid_sizes{Intrinsic::nvvm_read_ptx_sreg_nctaid_x,
                               Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
                               Intrinsic::nvvm_read_ptx_sreg_nctaid_z};

CallInst* read_register(IRBuilder<>& b, gpu::Hardware::Register which, unsigned dimension) {
  constexpr std::array registers{thread_ids, block_sizes, grid_ids, grid_sizes};
  return b.CreateIntrinsic(registers[to_underlying(which)][dimension], {});
}

void barrier(IRBuilder<>& b, bool is_checked) {
  // The faster kind is undefined if a warp's threads come to different barriers.
  b.CreateIntrinsic(is_checked ? Intrinsic::nvvm_barrier_cta_sync_all
                               : Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                    {b.getInt32(0)});
}

constexpr gpu::Hardware hardware{read_register, barrier};

class Pipeline {
public:
  Pipeline(Module& module, const formats::GenerateRequest& request, const Machine& machine,
           Diagnostics& diagnostics)
      : module_(module), request_(request), machine_(machine), diagnostics_(diagnostics),
        optimizer_(machine.target()) {}

  void run(formats::GenerateReply& reply) {
    for (Function* function : functions_of(module_, request_.kernel)) {
      replace_math_calls(*function);
      gather_before_collectives(*function);
    }
    Function* kernel = lower_kernel(module_, request_.kernel, request_.variant, {}, diagnostics_);
    if (kernel == nullptr)
      return;
    StripDebugInfo(module_);
    machine_.adopt(module_);
    gpu::prepare_module(module_, request_.kernel);
    choose_approximations(*kernel);
    gpu::Thread thread(*kernel, request_.kernel, request_.variant, hardware,
                       request_.settings.check != formats::CheckLevel::Off);
    Function& function = thread.function();
    after("thread");

    gpu::simplify(thread, optimizer_);
    after("simplify");
    const gpu::Mapping mapping = gpu::choose_mapping(thread, optimizer_);
    lower_sub_groups(thread, machine_.architecture());
    thread.place(mapping);
    after("place");
    if (mapping.total_items() > 1) {
      gpu::jam(function, mapping.items);
      after("jam");
    }
    finish(thread);
    after("finish");

    for (Function& each : module_) {
      if (each.isDeclaration())
        continue;
      make_reducible(each, optimizer_); // The assembler has miscompiled a loop with two entries.
      protect_signed_indices(each);
      if (&each != &function)
        gpu::protect_mixed_indices(each);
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

  void finish(const gpu::Thread& thread) {
    gpu::optimize_loops(thread, optimizer_);
    finish_math(thread.function(), [&](IRBuilder<>& b) { return thread.opaque_zero(b); });
    gpu::optimize_accesses(thread.function(), optimizer_);
  }

  Module& module_;
  const formats::GenerateRequest& request_;
  const Machine& machine_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
};

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request,
                                const formats::PtxTarget& target, Diagnostics& diagnostics) {
  formats::GenerateReply reply;
  if (const auto machine = Machine::create(target, request.kernel, diagnostics))
    Pipeline(module, request, *machine, diagnostics).run(reply);
  return reply;
}

} // namespace tenon::compiler::ptx
