// What the driver asks of tenon-compiler, and what it answers. The compiler keeps no state
// between requests.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "abi/cpu_entry.h"
#include "abi/kernel_abi.h"
#include "abi/variant.h"
#include "link/image.h"
#include "support/bytes.h"

namespace tenon::formats {

// A device's language features: the source of both its info queries and the predefined macros.
struct Features {
  std::vector<std::string> extensions; // "cl_khr_fp64"
  std::vector<std::string> c_features; // "__opencl_c_fp64"

  uint32_t sub_group_size = 0;           // Unless a kernel asks for another; 0 without sub-groups.
  std::vector<uint32_t> sub_group_sizes; // Those that a kernel may ask for.
  uint32_t max_group_size = 0;           // In work-items.
  bool has_non_uniform_groups = false;
  uint32_t version = 300; // __OPENCL_VERSION__: 300 or 310.

  bool operator==(const Features&) const = default;
};

enum class CheckLevel : uint8_t { Off, Bounds, Races };

// Settings from outside the program that change its code.
struct Settings {
  CheckLevel check = CheckLevel::Off;
  bool verify = false; // Verify the IR after each of our passes (TENON_VERIFY=1).
  bool dump = false;   // Print the IR after each, on stderr (TENON_DUMP=1).
};

struct SourceFile {
  std::string name;
  std::string text;
};

// As clSetProgramSpecializationConstant gives it.
struct Specialization {
  uint32_t id = 0;
  Bytes value;
};

struct SpirvModule {
  Bytes code;
  std::vector<Specialization> specializations; // Of two with one id, the later holds.
};

enum class BuildGoal : uint8_t { Object, Library, Executable };

// Compiles each source and SPIR-V module, and links the results with each module.
struct BuildRequest {
  std::vector<SourceFile> sources;
  std::vector<SourceFile> headers; // clCompileProgram's input headers.
  std::vector<Bytes> modules;
  std::string options;
  std::string working_folder; // The host's, for relative include paths.
  BuildGoal goal = BuildGoal::Executable;
  Features features;
  Settings settings;
  std::vector<SpirvModule> spirv;
};

enum class Outcome : uint8_t { Success, InvalidOptions, Failure };

// A path that a build looked at. The build's result holds for as long as each is as it was.
struct Dependency {
  std::string path;      // Absolute.
  bool exists = false;   // If not, there was neither a file nor a folder.
  uint64_t hash_low = 0; // XXH3_128bits of the file's contents.
  uint64_t hash_high = 0;
};

struct BuildReply {
  Outcome outcome = Outcome::Failure;
  std::string log;
  Bytes module;        // spir64 bitcode before lowering, with line tables and type trees.
  abi::ProgramAbi abi; // For BuildGoal::Executable. It depends on Settings::check.
  std::vector<Dependency> dependencies;
  bool repeatable = true; // False if the source used __DATE__, __TIME__ or __TIMESTAMP__.
};

// Validates a SPIR-V module, and lists its specialisation constants.
struct InspectRequest {
  Bytes spirv;
};

struct SpecializationConstant {
  uint32_t id = 0;
  uint32_t size = 0; // 1 for a boolean.
};

struct InspectReply {
  Outcome outcome = Outcome::Failure;
  std::string log;
  std::vector<SpecializationConstant> constants;
};

struct CpuTarget {
  std::string name;   // An LLVM CPU name; empty for the machine that the compiler runs on.
  uint32_t width = 0; // Work-items that run together (TENON_WIDTH); 0 leaves it to the compiler.
};

struct PtxTarget {
  std::string architecture; // "sm_90"
};

// A Vulkan 1.2 compute shader (abi/shader_entry.h).
struct SpirvTarget {
  uint32_t features = 0;                    // A set of abi::shader_feature.
  uint32_t push_constant_bytes = 128;       // maxPushConstantsSize
  uint32_t vendor = 0;                      // Vulkan's vendorID, or 0. Only speed depends on it.
  std::vector<abi::KernelAbi> more_kernels; // Further entry points, with the same variant.
};

struct VisaTarget {
  std::string architecture; // "skl" or "tgllp"
  bool uses_binding_table = false;
  uint32_t width = 0; // 8 or 16; 0 leaves it to the compiler.
};

using Target = std::variant<CpuTarget, PtxTarget, SpirvTarget, VisaTarget>;

// Generates code for one variant of one kernel of an executable module.
struct GenerateRequest {
  Bytes module;
  abi::KernelAbi kernel;
  abi::Variant variant;
  Target target;
  Settings settings;
  bool explain = false; // Asks for GenerateReply::remarks.
};

// What the compiler made of one place in the source.
struct Remark {
  std::string file;
  uint32_t line = 0; // 0 if it is unknown, or the remark is about the whole kernel.
  uint32_t column = 0;
  std::string kind; // "gather", "divergent-loop"
  std::string text;
  std::string hint; // What the author can do about it; may be empty.

  auto operator<=>(const Remark&) const = default;
};

struct GenerateReply {
  Outcome outcome = Outcome::Failure;
  std::string log;
  link::Image image; // The symbol with the kernel's name is its abi::CpuEntry.
  abi::CpuFootprint footprint;
  std::vector<std::string> cpu_features; // All that the target has, by LLVM's names.
  // In place of `image`: PTX text or what the GPU's driver made of it, a SPIR-V module, or a vISA
  // binary.
  Bytes gpu_code;
  abi::GpuFootprint gpu_footprint;
  std::vector<Remark> remarks;
};

using Request = std::variant<BuildRequest, GenerateRequest, InspectRequest>;
using Reply = std::variant<BuildReply, GenerateReply, InspectReply>;

} // namespace tenon::formats
