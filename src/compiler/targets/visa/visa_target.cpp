// The pipeline from a program's module to the vISA binary of one kernel.
#include "compiler/targets/visa/visa_target.h"

#include "compiler/ir.h"
#include "compiler/passes/lower_kernel.h"
#include "compiler/targets/common/aggregates.h"
#include "compiler/targets/common/atomics.h"
#include "compiler/targets/common/generic_pointers.h"
#include "compiler/targets/common/gpu/optimize.h"
#include "compiler/targets/common/integers.h"
#include "compiler/targets/common/intrinsics.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/visa/arithmetic.h"
#include "compiler/targets/visa/emit.h"
#include "compiler/targets/visa/math.h"
#include "compiler/targets/visa/memory.h"
#include "compiler/targets/visa/spills.h"
#include "compiler/targets/visa/sub_groups.h"
#include "formats/visa/format.h"

namespace tenon::compiler::visa {

using namespace llvm;

namespace {

constexpr unsigned usual_lanes = 16;

std::optional<Machine> machine_for(const formats::VisaTarget& target, const abi::KernelAbi& kernel,
                                   Diagnostics& diagnostics) {
  const auto* platform =
      find_if(platforms, [&](const Platform& each) { return each.name == target.architecture; });
  if (platform == platforms.end()) {
    diagnostics.error("the vISA target knows skl and tgllp, but not '" + target.architecture + "'");
    return std::nullopt;
  }
  unsigned lanes = target.width != 0 ? target.width : usual_lanes;
  const bool sees_lanes = kernel.uses_sub_groups || kernel.required_sub_group_size != 0;
  if (sees_lanes)
    lanes = kernel.sub_group_size;
  if (lanes != 8 && lanes != 16) {
    diagnostics.error(fmt::format("the vISA target runs 8 or 16 lanes, not {}", lanes));
    return std::nullopt;
  }
  return Machine{*platform, target.uses_binding_table, lanes, target.width == 0 && !sees_lanes,
                 kernel.has_debug_info};
}

std::vector<formats::Remark> remarks(uint32_t variable_bytes, uint32_t spilled_bytes) {
  std::vector<formats::Remark> found;
  if (variable_bytes != 0)
    found.push_back(
        {.kind = "private-memory",
         .text =
             fmt::format("{} bytes of each work-item's variables are in memory", variable_bytes),
         .hint = "index private arrays with constants, or in loops that can be unrolled"});
  if (spilled_bytes != 0)
    found.push_back(
        {.kind = "spill",
         .text = fmt::format("up to {} bytes of each work-item's values do not fit the registers",
                             spilled_bytes),
         .hint = "use shorter vectors, or keep fewer values at once"});
  return found;
}

class Pipeline {
public:
  Pipeline(Module& module, const abi::KernelAbi& kernel, const Machine& machine,
           Diagnostics& diagnostics)
      : module_(module), kernel_(kernel), machine_(machine), diagnostics_(diagnostics) {}

  void run(formats::GenerateReply& reply, bool explains) {
    for (Function* function : functions_of(module_, kernel_))
      replace_math_calls(*function);
    function_ = lower_kernel(module_, kernel_, {}, {}, diagnostics_);
    if (function_ == nullptr)
      return;
    inline_outlined_functions(*function_);
    gpu::prepare_module(module_, kernel_);
    drop_hints(*function_);
    choose_approximations(*function_);
    Payload payload(*function_, kernel_, machine_);
    payload.lower_values();
    gpu::simplify(*function_, optimizer_);
    if (!passes("simplify"))
      return;

    lower_memory(payload);
    if (!passes("lower_memory"))
      return;
    scalarize();
    refuse_doubles();
    if (!passes("scalarize"))
      return;
    legalize();
    const Flow flow(*function_, optimizer_, machine_.lanes);
    if (!passes("legalize"))
      return;

    const uint32_t variable_bytes = payload.launch().private_bytes;
    write(flow, payload, reply);
    reply.footprint.width = machine_.lanes;
    if (explains)
      reply.remarks = remarks(variable_bytes, payload.launch().private_bytes - variable_bytes);
    const uint64_t local_bytes = payload.launch().local_bytes;
    reply.gpu_footprint.shared_bytes =
        round_up(local_bytes - std::min(local_bytes, kernel_.local_bytes), abi::base_alignment);
  }

private:
  bool passes(StringRef step) {
    diagnostics_.after_pass(step, module_);
    return !diagnostics_.failed();
  }

  void optimize(StringRef passes) { optimizer_.run(*function_, passes); }

  void expand_intrinsics() {
    compiler::expand_intrinsics(
        *function_, [&](const IntrinsicInst& call) { return is_native_intrinsic(call, machine_); });
  }

  void lower_memory(Payload& payload) {
    expand_memory_intrinsics(*function_);
    split_aggregates(*function_);
    resolve_generic_pointers(*function_, optimizer_);
    expand_atomics(*function_, is_native_atomic);
    lower_accesses(*function_, payload, machine_, diagnostics_);
    lower_sub_groups(*function_, payload, machine_);
  }

  void scalarize() {
    // Only what stands in the way of the next steps goes now: the combiner makes intrinsics too.
    compiler::expand_intrinsics(*function_, [](const IntrinsicInst& call) {
      return !call.getArgOperand(0)->getType()->isVectorTy() &&
             call.getIntrinsicID() != Intrinsic::ptrmask;
    });
    expand_vector_bitcasts(*function_, [](const BitCastInst&) { return true; });
    optimize("scalarizer");
    lower_pointers(*function_);
    optimize("early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),simplifycfg,adce,"
             "lower-switch");
  }

  void refuse_doubles() {
    if (machine_.has_64_bits)
      return;
    for (const Instruction& instruction : instructions(*function_))
      if (!isa<PHINode>(instruction) &&
          (instruction.getType()->isDoubleTy() ||
           any_of(instruction.operands(), [](Value* x) { return x->getType()->isDoubleTy(); })))
        return diagnostics_.error(instruction, machine_.name + " has no double precision");
  }

  void legalize() {
    expand_intrinsics();
    lower_reals(*function_, machine_);
    lower_divisions(*function_);
    expand_intrinsics();
    legalize_integers(*function_);
    expand_intrinsics();
    lower_integers(*function_, machine_);
    optimize("early-cse,adce");
  }

  // If the kernel does not fit the registers, tries again with fewer lanes or with room for spills.
  code::Kernel fitted(const Flow& flow, Payload& payload) {
    abi::VisaLaunch& launch = payload.launch();
    const uint32_t variable_bytes = launch.private_bytes;
    while (true) {
      launch.simd = machine_.lanes;
      payload.lay_out(diagnostics_);
      code::Kernel kernel = emit(flow, launch, machine_, diagnostics_);
      if (diagnostics_.failed())
        return kernel;
      const Spills spills(kernel);
      const uint64_t needed =
          variable_bytes + round_up(spills.bytes() / launch.simd, abi::base_alignment);
      if (needed <= launch.private_bytes) {
        spills.apply(kernel, launch, machine_);
        return kernel;
      }
      if (std::exchange(machine_.may_narrow, false)) {
        machine_.lanes /= 2;
        continue;
      }
      if (needed > max_private_bytes)
        refuse(*function_,
               fmt::format("needs {} bytes of private memory, but the vISA target has room for {}",
                           needed, max_private_bytes),
               diagnostics_);
      launch.private_bytes = needed;
      payload.address_of(abi::Resource::PrivateScratch);
    }
  }

  // No frame of LLVM's lies between this and what throws.
  void write(const Flow& flow, Payload& payload, formats::GenerateReply& reply) {
    try {
      code::Program program;
      program.kernels.push_back(fitted(flow, payload));
      program.kernels[0].name = kernel_.name;
      if (diagnostics_.failed())
        return;
      if (diagnostics_.settings().verify)
        for (const std::string& fault : code::verify(program))
          diagnostics_.error("internal: " + fault);
      reply.gpu_code = code::write_binary(program);
    } catch (const formats::FormatError& error) {
      refuse(*function_, std::string("does not fit vISA: ") + error.what(), diagnostics_);
    }
  }

  Module& module_;
  const abi::KernelAbi& kernel_;
  Machine machine_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
  Function* function_ = nullptr;
};

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request,
                                const formats::VisaTarget& target, Diagnostics& diagnostics) {
  formats::GenerateReply reply;
  if (const std::optional<Machine> machine = machine_for(target, request.kernel, diagnostics))
    Pipeline(module, request.kernel, *machine, diagnostics).run(reply, request.explain);
  return reply;
}

} // namespace tenon::compiler::visa
