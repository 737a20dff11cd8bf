// Vulkan's pipeline, from a program's module to a compute shader.
#include "compiler/targets/spirv/spirv_target.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <spirv-tools/libspirv.hpp>

#include "compiler/ir.h"
#include "compiler/passes/lower_kernel.h"
#include "compiler/targets/common/aggregates.h"
#include "compiler/targets/common/constant_data.h"
#include "compiler/targets/common/generic_pointers.h"
#include "compiler/targets/common/gpu/jam.h"
#include "compiler/targets/common/gpu/mapping.h"
#include "compiler/targets/common/gpu/optimize.h"
#include "compiler/targets/common/steps.h"
#include "compiler/targets/spirv/emitter.h"
#include "compiler/targets/spirv/legalize.h"
#include "compiler/targets/spirv/math.h"
#include "compiler/targets/spirv/parameters.h"
#include "compiler/targets/spirv/workarounds.h"
#include "formats/shader.h"

namespace tenon::compiler::spirv {

using namespace llvm;

namespace {

// The cost model that chooses blocks and work-items for a thread describes this vendor's GPUs.
constexpr uint32_t nvidia = 0x10de;

CallInst* read_register(IRBuilder<>& b, gpu::Hardware::Register which, unsigned dimension) {
  using enum spv::BuiltIn;
  constexpr std::array inputs{LocalInvocationId, WorkgroupSize, WorkgroupId, NumWorkgroups};
  return create_operation(b, Operation::Input, b.getInt32Ty(),
                          to_underlying(inputs[to_underlying(which)]), {b.getInt32(dimension)});
}

constexpr uint64_t most = abi::gpu_max_block_threads;
constexpr gpu::Hardware hardware{
    .read = read_register, .splits_launches = true, .max_block = {most, most, most}};

class Pipeline {
public:
  Pipeline(Module& module, const formats::GenerateRequest& request,
           const formats::SpirvTarget& target, Diagnostics& diagnostics)
      : module_(module), request_(request), target_(target), features_{target.features},
        diagnostics_(diagnostics) {}

  // Adds the kernel to the writer's module.
  formats::ShaderEntry run(const abi::KernelAbi& kernel, Writer& writer) {
    formats::ShaderEntry entry{kernel, {.name = kernel.name, .uses_groups = kernel.uses_groups}};
    abi::ShaderAbi& shader = entry.shader;
    Function* lowered = lower(kernel);
    if (lowered == nullptr)
      return entry;
    gpu::Thread thread(*lowered, kernel, request_.variant, hardware,
                       request_.settings.check != formats::CheckLevel::Off);
    Function& function = thread.function();
    after("thread");
    const gpu::Mapping mapping = optimize(thread);

    legalize_thread(thread, shader);
    const std::vector<Array> arrays = lower_arrays(thread, features_, diagnostics_);
    shader.footprint = {mapping.items, mapping.block, extra_local_bytes(arrays, kernel)};
    optimizer_.run(function, "instsimplify,adce");
    expand_constant_expressions(function);
    extend_by_hand(function);
    after("arrays");
    if (diagnostics_.failed())
      return entry;

    const Constructs constructs = structure(function, optimizer_);
    place_parameters(thread, target_.push_constant_bytes, shader);
    after("structure");
    entry.features =
        Emitter(writer, thread, arrays, features_, shader, diagnostics_).run(constructs);
    return entry;
  }

private:
  void after(StringRef pass) { diagnostics_.after_pass(pass, module_); }

  Function* lower(const abi::KernelAbi& kernel) {
    for (Function* function : functions_of(module_, kernel))
      replace_math_calls(*function, features_);
    Function* lowered = lower_kernel(
        module_, kernel, request_.variant,
        {features_.has(feature::fused_fma), features_.has(feature::float64)}, diagnostics_);
    if (lowered == nullptr)
      return nullptr;
    if (kernel.has_debug_info)
      stripNonLineTableDebugInfo(module_);
    // With these as the native integers, the optimiser makes fewer odd ones.
    module_.setDataLayout(module_.getDataLayoutStr() + "-n32:64");
    choose_approximations(module_, features_);
    gpu::prepare_module(module_, kernel);
    protect_bits(module_, features_);
    return lowered;
  }

  gpu::Mapping optimize(gpu::Thread& thread) {
    Function& function = thread.function();
    gpu::simplify(thread, optimizer_);
    after("simplify");
    const gpu::Mapping mapping =
        target_.vendor == nvidia || request_.variant.items_per_thread[0] != 0
            ? gpu::choose_mapping(thread, optimizer_)
            : gpu::Mapping{.block = thread.group()};
    thread.place(mapping);
    if (mapping.total_items() > 1)
      gpu::jam(function, mapping.items);
    after("place");
    gpu::optimize_loops(thread, optimizer_);
    expand_memory_intrinsics(function);
    function.removeFnAttr(Attribute::NoImplicitFloat); // It would keep accesses from merging.
    gpu::optimize_accesses(function, optimizer_);
    after("optimize");
    return mapping;
  }

  void legalize_thread(const gpu::Thread& thread, abi::ShaderAbi& shader) {
    Function& function = thread.function();
    inline_outlined_functions(function);
    optimizer_.run(function, "sroa<preserve-cfg>,scalarizer,instsimplify,adce");
    finish_math(function, features_, [&](IRBuilder<>& b) { return thread.opaque_zero(b); });
    expand_memory_intrinsics(function);
    split_aggregates(function);
    resolve_generic_pointers(function, optimizer_);
    if (features_.has(feature::unmasked_loads))
      vary_addresses(thread);

    IRBuilder<> b(&function.getEntryBlock().front());
    Value* constants = thread.load_range(b, b.getPtrTy(number_of(abi::AddressSpace::Constant)),
                                         offsetof(abi::ShaderRange, constant_data));
    ConstantData data = pack_constants(function, *constants, diagnostics_);
    shader.constant_data = std::move(data.bytes);
    shader.constant_addresses = std::move(data.addresses);
    read_values(thread);
    legalize(function, features_, optimizer_);
    after("legalize");
  }

  Module& module_;
  const formats::GenerateRequest& request_;
  const formats::SpirvTarget& target_;
  Features features_;
  Diagnostics& diagnostics_;
  Optimizer optimizer_;
};

void validate(const std::vector<uint32_t>& words, Diagnostics& diagnostics) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer(
      [&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
        if (level <= SPV_MSG_ERROR)
          diagnostics.error(Twine("internal: the shader is invalid: ") + message);
      });
  tools.Validate(words);
}

} // namespace

formats::GenerateReply generate(Module& module, const formats::GenerateRequest& request,
                                const formats::SpirvTarget& target, Diagnostics& diagnostics) {
  Writer writer;
  std::vector<formats::ShaderEntry> entries{
      Pipeline(module, request, target, diagnostics).run(request.kernel, writer)};
  for (const abi::KernelAbi& kernel : target.more_kernels) {
    if (diagnostics.failed())
      break;
    // The request's own copy has been opened, so this one opens too.
    const MemoryBufferRef bitcode(toStringRef(ArrayRef(request.module)), "program");
    const std::unique_ptr<Module> copy =
        cantFail(getLazyBitcodeModule(bitcode, module.getContext()));
    entries.push_back(Pipeline(*copy, request, target, diagnostics).run(kernel, writer));
  }

  formats::GenerateReply reply;
  if (!diagnostics.failed()) {
    writer.add_string(formats::describe_shaders(entries));
    const std::vector<uint32_t> words = writer.finish();
    if (request.settings.verify)
      validate(words, diagnostics);
    const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
    reply.gpu_code.assign(bytes, bytes + words.size() * sizeof(uint32_t));
    reply.gpu_footprint = entries[0].shader.footprint;
  }
  return reply;
}

} // namespace tenon::compiler::spirv
