// tenon-compiler: serves the driver's requests, or shows a developer what the shared passes make
// of a file.
#include <filesystem>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include "compiler/frontend/build.h"
#include "compiler/passes/lower_kernel.h"
#include "compiler/server/serve.h"
#include "formats/wire.h"

namespace {

using namespace llvm;
using namespace tenon;

constexpr StringLiteral usage =
    R"(libtenon.so starts this program when it needs to compile. For developers:
  tenon-compiler --lower[=bounds|=races] FILE.cl|FILE.spv [BUILD OPTIONS]
prints the IR of each kernel as a target receives it, with those checks.
)";

bool print_lowered(const formats::BuildReply& program, const abi::KernelAbi& kernel,
                   const formats::Settings& settings) {
  LLVMContext context;
  compiler::Diagnostics diagnostics(settings);
  const std::unique_ptr<Module> module =
      compiler::open_module(program.module, context, diagnostics);
  if (module && compiler::lower_kernel(*module, kernel, {}, {}, diagnostics) != nullptr)
    outs() << *module;
  errs() << diagnostics.log();
  return !diagnostics.failed();
}

bool print_lowered(StringRef file, std::string options, formats::CheckLevel check) {
  const auto source = MemoryBuffer::getFileOrSTDIN(file);
  if (!source) {
    errs() << file << ": " << source.getError().message() << '\n';
    return false;
  }
  formats::BuildRequest request{
      .options = std::move(options),
      .working_folder = std::filesystem::current_path(),
      .features = {{"cl_khr_fp64", "cl_khr_global_int32_base_atomics",
                    "cl_khr_global_int32_extended_atomics", "cl_khr_local_int32_base_atomics",
                    "cl_khr_local_int32_extended_atomics", "cl_khr_int64_base_atomics",
                    "cl_khr_int64_extended_atomics", "cl_khr_subgroups"},
                   {"__opencl_c_fp64", "__opencl_c_generic_address_space",
                    "__opencl_c_program_scope_global_variables", "__opencl_c_images",
                    "__opencl_c_read_write_images", "__opencl_c_subgroups",
                    "__opencl_c_work_group_collective_functions"},
                   16,
                   {4, 8, 16, 32},
                   abi::cpu_max_group_size,
                   true,
                   310},
      .settings = {.check = check, .verify = true}};
  const StringRef text = (*source)->getBuffer();
  if (file.ends_with(".spv"))
    request.spirv = {{Bytes(text.begin(), text.end())}};
  else
    request.sources = {{(*source)->getBufferIdentifier().str(), text.str()}};
  LLVMContext context;
  const formats::BuildReply program = compiler::build(request, context);
  errs() << program.log;
  return program.outcome == formats::Outcome::Success &&
         all_of(program.abi.kernels, [&](const abi::KernelAbi& kernel) {
           return print_lowered(program, kernel, request.settings);
         });
}

} // namespace

int main(int count, char** words) {
  sys::fs::file_status socket;
  if (count <= 1 && !sys::fs::status(formats::compiler_socket, socket) &&
      socket.type() == sys::fs::file_type::socket_file)
    compiler::serve();

  const auto check = StringSwitch<std::optional<formats::CheckLevel>>(count >= 3 ? words[1] : "")
                         .Case("--lower", formats::CheckLevel::Off)
                         .Case("--lower=bounds", formats::CheckLevel::Bounds)
                         .Case("--lower=races", formats::CheckLevel::Races)
                         .Default(std::nullopt);
  if (!check) {
    errs() << usage;
    return 2;
  }
  const std::vector<StringRef> options(words + 3, words + count);
  return print_lowered(words[2], join(options, " "), *check) ? 0 : 1;
}
