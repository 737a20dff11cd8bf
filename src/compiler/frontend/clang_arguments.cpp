#include "compiler/frontend/clang_arguments.h"

#include "compiler/frontend/source_files.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

constexpr auto fixed_arguments = std::to_array<StringLiteral>({
    "-triple=spir64-unknown-unknown",
    "-cl-kernel-arg-info",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-O2",
    // Real kernels pun types, and pass variables that they have not set.
    "-relaxed-aliasing",
    "-no-enable-noundef-analysis",

    "-fdebug-compilation-dir=.",
    "-fno-ident",
    "-disable-pragma-debug-crash",
    "-ferror-limit",
    "20",
    // We warn of printf formats as our own decoder reads them.
    "-Wno-format",
    "-Wno-unknown-warning-option",
    // Unrolling is decided later and per target, and vectorisation is not by loop.
    "-Wno-pass-failed",
    // Older compilers only warned of these, and people's kernels rely on it.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    "-Wno-error=return-mismatch",
});

// Kernels have no run-time library, and nothing runs when a program is released.
constexpr auto cxx_arguments = std::to_array<StringLiteral>(
    {"-xclcpp", "-fno-rtti", "-fno-threadsafe-statics", "-fc++-static-destructors=none"});

// The extensions and features whose macros Clang defines by itself, in the right versions.
constexpr auto known_to_clang = std::to_array<StringLiteral>({
#define OPENCLEXTNAME(name) #name,
#include <clang/Basic/OpenCLExtensions.def>
    "__opencl_c_int64",
});

// OpenCL C 2.0 has these whatever the device says, but Clang declares their built-ins only if told.
constexpr StringLiteral implied_by_version_2 =
    ",+__opencl_c_generic_address_space,+__opencl_c_program_scope_global_variables"
    ",+__opencl_c_atomic_order_acq_rel,+__opencl_c_atomic_order_seq_cst"
    ",+__opencl_c_atomic_scope_device,+__opencl_c_atomic_scope_all_devices";

// Clang defines most extensions' macros only from OpenCL C 2.0 on, but a device has them in every
// version, and the default is 1.2. The float atomics need 2.0's types.
bool holds_in_every_version(StringRef name) {
  return (name.starts_with("cl_") && name != "cl_ext_float_atomics") ||
         name.starts_with("__opencl_c_integer_dot_product");
}

void add_language(const Language& language, const formats::Features& features,
                  std::vector<std::string>& arguments) {
  if (language.is_cxx())
    for (const StringRef argument : cxx_arguments)
      arguments.emplace_back(argument);
  else
    arguments.emplace_back("-xcl");
  arguments.push_back("-D__OPENCL_VERSION__=" + std::to_string(features.version));
  if (features.version >= 310)
    arguments.emplace_back("-DCL_VERSION_3_1=310");
  // Clang does not know 3.1, which only requires more of 3.0's features.
  if (language.version == 310)
    arguments.insert(arguments.end(),
                     {"-cl-std=CL3.0", "-U__OPENCL_C_VERSION__", "-D__OPENCL_C_VERSION__=310"});
  else
    arguments.push_back("-cl-std=" + language.name.str());
}

} // namespace

std::vector<std::string> clang_arguments(const BuildOptions& options,
                                         const formats::Features& features) {
  std::vector<std::string> arguments;
  for (const StringRef argument : fixed_arguments)
    if (options.warnings != Diagnostics::Warnings::Errors || !argument.starts_with("-Wno-error="))
      arguments.emplace_back(argument);
  arguments.emplace_back(options.contracts_freely ? "-ffp-contract=fast-honor-pragmas"
                                                  : "-ffp-contract=on");
  // Reports name lines, whatever the options.
  arguments.emplace_back(options.debug_info ? "-debug-info-kind=standalone"
                                            : "-debug-info-kind=line-tables-only");
  arguments.insert(arguments.end(), {"-include", prelude_path, "-I", input_headers_folder});

  std::string enabled = "-cl-ext=-all";
  for (const std::string& name :
       concat<const std::string>(features.extensions, features.c_features)) {
    const bool is_known = is_contained(known_to_clang, name);
    if (is_known)
      enabled += ",+" + name;
    if (!is_known || holds_in_every_version(name))
      arguments.push_back("-D" + name);
  }
  if (!is_contained(features.c_features, "__opencl_c_images"))
    arguments.emplace_back("-U__IMAGE_SUPPORT__");
  if (options.language.version == 200)
    enabled += implied_by_version_2;
  arguments.push_back(enabled);
  add_language(options.language, features, arguments);

  append_range(arguments, options.clang_arguments);
  arguments.emplace_back("-I.");
  return arguments;
}

} // namespace tenon::compiler
