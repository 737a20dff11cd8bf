// A compiled program as users store it (docs/binaries.md).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/format_error.h"
#include "formats/messages.h"

namespace tenon::formats {

// Rises only for a change that an older reader must not overlook.
inline constexpr uint32_t binary_format_version = 1;

// One variant of one kernel, for one kind of machine.
struct NativeImage {
  uint32_t kernel = 0;            // Index into the ABI's kernels.
  std::string target;             // "cpu", "ptx", "spirv" or "visa"
  uint32_t revision = 0;          // Of the contract between that target's code and the driver.
  std::vector<std::string> needs; // What the machine must have: "avx2", "sm_90".
  abi::Variant variant;
  link::Image image;
  abi::CpuFootprint footprint;
  Bytes gpu_code; // In place of `image`: PTX text, a SPIR-V module or a vISA binary.
  abi::GpuFootprint gpu_footprint;
};

struct ProgramBinary {
  BuildGoal kind = BuildGoal::Executable;
  std::string version;  // Of the Tenon that made it.
  std::string compiler; // The very build of tenon-compiler.
  std::string options;
  Features features;
  CheckLevel check = CheckLevel::Off; // What `abi` and `images` were made for.
  Bytes module;                       // All else can be made again from this.
  abi::ProgramAbi abi;
  std::vector<NativeImage> images;
};

Bytes encode_binary(const ProgramBinary& binary);

// Whether the bytes start as a program binary does.
bool looks_like_binary(ByteView bytes);

// Throws FormatError. The bytes need no alignment.
ProgramBinary decode_binary(ByteView bytes);

// The part after the header, which must start at a multiple of 8.
ProgramBinary decode_binary_body(ByteView body);

} // namespace tenon::formats
