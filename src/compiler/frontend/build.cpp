#include "compiler/frontend/build.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/frontend/clang.h"
#include "compiler/frontend/constructors.h"
#include "compiler/frontend/describe.h"
#include "compiler/frontend/source_files.h"
#include "compiler/ir.h"
#include "compiler/spirv_reader/read_spirv.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Clang writes a null pointer as the generic one, cast. All of ours are 0.
void fold_null_pointers(Module& module) {
  const auto null_in = [&](abi::AddressSpace space) {
    return ConstantPointerNull::get(PointerType::get(module.getContext(), number_of(space)));
  };
  using Space = abi::AddressSpace;
  for (const Space space : {Space::Private, Space::Global, Space::Local}) {
    Constant* null = null_in(space);
    if (Constant* cast = ConstantExpr::getAddrSpaceCast(null_in(Space::Generic), null->getType());
        cast != null)
      cast->replaceAllUsesWith(null);
  }
}

// Only the names of private objects are of use later, in checked mode's reports.
void drop_value_names(Function& function) {
  for (BasicBlock& block : function) {
    block.setName("");
    for (Instruction& instruction : block)
      if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
          instruction.hasName() && (variable == nullptr || isAllocaPromotable(variable)))
        instruction.setName("");
  }
}

void finish_object(Module& module, const BuildOptions& options) {
  module.addModuleFlag(Module::Min, relaxed_math_flag, options.relaxed_math ? 1 : 0);
  fold_null_pointers(module);
  for (Function& function : module) {
    // A C99 `inline` function needs no external definition here, since every call is inlined.
    if (function.hasAvailableExternallyLinkage())
      function.setLinkage(GlobalValue::LinkOnceAnyLinkage);
    drop_value_names(function);
  }
  // The ABI refers to globals by name.
  for (GlobalVariable& global : module.globals())
    if (!global.hasName())
      global.setName(".unnamed");
}

// The linker's options hold for the kernels of every object.
void mark_kernels(Module& module, const BuildOptions& options) {
  for (Function& function : make_filter_range(module, is_kernel))
    for (const auto& [is_set, attribute] :
         {std::pair(options.uniform_groups, uniform_groups_attribute),
          std::pair(options.debug_info, debug_attribute),
          std::pair(options.unoptimized, unoptimized_attribute),
          std::pair(options.may_flush_denormals, flush_attribute)})
      if (is_set)
        function.addFnAttr(attribute, "true");
}

std::unique_ptr<Module> load_object(ByteView bitcode, LLVMContext& context,
                                    Diagnostics& diagnostics) {
  std::unique_ptr<Module> module = open_module(bitcode, context, diagnostics);
  if (!module)
    return nullptr;
  Error error = module->materializeAll();
  if (!error && !verifyModule(*module))
    return module;
  consumeError(std::move(error));
  diagnostics.error("a compiled program is damaged");
  return nullptr;
}

class ProgramLinker {
public:
  explicit ProgramLinker(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void add(std::unique_ptr<Module> object) {
    if (!program_) {
      program_ = std::move(object);
      linker_.emplace(*program_);
      return;
    }
    bool clashes = false;
    for (const GlobalValue& value : object->global_values()) {
      const GlobalValue* other = program_->getNamedValue(value.getName());
      if (other != nullptr && is_exported(value) && is_exported(*other)) {
        clashes = true;
        if (!value.getName().starts_with(kernel_body_prefix))
          diagnostics_.error("'" + value.getName() + "' is defined more than once");
      }
    }
    if (clashes || linker_->linkInModule(std::move(object)))
      diagnostics_.error("the programs could not be linked");
  }

  Module* program() { return program_.get(); }

private:
  static bool is_exported(const GlobalValue& value) {
    return value.hasExternalLinkage() && !value.isDeclaration();
  }

  Diagnostics& diagnostics_;
  std::unique_ptr<Module> program_;
  std::optional<Linker> linker_;
};

Bytes write_bitcode(const Module& module) {
  SmallVector<char, 0> buffer;
  BitcodeWriter writer(buffer);
  writer.writeModule(module);
  writer.writeStrtab();
  return {buffer.begin(), buffer.end()};
}

bool names_rare_builtin(StringRef text) {
  return text.contains("intel_sub_group_");
}

// Declaring the rare built-ins takes as long as compiling a small kernel. A program that names one
// only in a header or by a macro shows it in its errors.
CompiledSource compile(formats::SourceFile source, const formats::BuildRequest& request,
                       BuildOptions options, const IntrusiveRefCntPtr<RecordingDisk>& disk,
                       LLVMContext& context, Diagnostics& diagnostics) {
  if (!options.source_path.empty())
    source.name = options.source_path;
  if (source.name.empty())
    source.name = "<source>";
  // Without one, Clang finds each column of the last line by a search from its start.
  if (!source.text.ends_with('\n'))
    source.text += '\n';
  const auto run_clang = [&] {
    return compile_source(source.name, make_file_system(source, request.headers, disk), options,
                          request.features, context, diagnostics);
  };
  if (!names_rare_builtin(source.text)) {
    const size_t start = diagnostics.log().size();
    CompiledSource compiled = run_clang();
    if (compiled.module || !names_rare_builtin(StringRef(diagnostics.log()).drop_front(start)))
      return compiled;
    diagnostics.log().resize(start);
  }
  append_values(options.clang_arguments, "-include", rare_builtins_path);
  return run_clang();
}

// What Clang makes of the same options.
SpirvOptions spirv_options(const BuildOptions& options) {
  const auto has = [&](StringRef option) { return is_contained(options.clang_arguments, option); };
  const bool is_finite = has("-cl-finite-math-only") || has("-cl-fast-relaxed-math");
  FastMathFlags flags;
  flags.setFast(options.relaxed_math);
  flags.setNoNaNs(is_finite);
  flags.setNoInfs(is_finite);
  flags.setNoSignedZeros(options.relaxed_math || has("-cl-no-signed-zeros"));
  flags.setAllowContract(options.contracts_freely);
  return {flags, has("-cl-fp32-correctly-rounded-divide-sqrt")};
}

// Returns whether it succeeded.
bool compile_and_link(const formats::BuildRequest& request, const BuildOptions& options,
                      LLVMContext& context, Diagnostics& diagnostics, formats::BuildReply& reply) {
  ProgramLinker linker(diagnostics);
  const auto disk = makeIntrusiveRefCnt<RecordingDisk>(request.working_folder);
  for (const formats::SourceFile& source : request.sources) {
    CompiledSource compiled = compile(source, request, options, disk, context, diagnostics);
    reply.dependencies = disk->dependencies();
    reply.repeatable &= compiled.repeatable;
    if (!compiled.module)
      return false;
    finish_object(*compiled.module, options);
    linker.add(std::move(compiled.module));
  }
  for (const formats::SpirvModule& spirv : request.spirv) {
    std::unique_ptr<Module> object =
        read_spirv(spirv, spirv_options(options), request.features, context, diagnostics);
    if (!object)
      return false;
    finish_object(*object, options);
    linker.add(std::move(object));
  }
  for (const Bytes& bitcode : request.modules)
    if (std::unique_ptr<Module> object = load_object(bitcode, context, diagnostics))
      linker.add(std::move(object));
  if (linker.program() == nullptr && !diagnostics.failed())
    diagnostics.error("there is nothing to build");
  if (diagnostics.failed())
    return false;

  if (request.goal == formats::BuildGoal::Executable)
    gather_constructors(*linker.program());
  mark_kernels(*linker.program(), options);
  diagnostics.after_pass("the front end", *linker.program());
  Bytes bitcode = write_bitcode(*linker.program());
  abi::ProgramAbi program;
  if (request.goal == formats::BuildGoal::Executable)
    program = describe(*linker.program(), request.features, diagnostics);
  if (diagnostics.failed())
    return false;
  reply.module = std::move(bitcode);
  reply.abi = std::move(program);
  return true;
}

} // namespace

formats::BuildReply build(const formats::BuildRequest& request, LLVMContext& context) {
  formats::BuildReply reply;
  Diagnostics diagnostics(request.settings);
  const std::optional<BuildOptions> options = parse_options(request.options, diagnostics);
  if (options && options->language.version > request.features.version && !request.sources.empty()) {
    diagnostics.error("this device does not support -cl-std=" + options->language.name);
  } else if (options) {
    diagnostics.treat_warnings(options->warnings);
    if (compile_and_link(request, *options, context, diagnostics, reply))
      reply.outcome = formats::Outcome::Success;
  } else {
    reply.outcome = formats::Outcome::InvalidOptions;
  }
  reply.log = std::move(diagnostics.log());
  return reply;
}

std::unique_ptr<Module> open_module(ByteView bitcode, LLVMContext& context,
                                    Diagnostics& diagnostics) {
  const MemoryBufferRef buffer(toStringRef({bitcode.data(), bitcode.size()}), "program");
  Expected<std::unique_ptr<Module>> module = getLazyBitcodeModule(buffer, context);
  if (!module) {
    diagnostics.error("a compiled program cannot be read: " + toString(module.takeError()));
    return nullptr;
  }
  return std::move(*module);
}

} // namespace tenon::compiler
