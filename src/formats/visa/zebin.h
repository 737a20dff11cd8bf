// Intel's program binary: an ELF file with each kernel's Gen code, and its arguments as YAML.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "formats/visa/kernel.h"

namespace tenon::visa {

struct Platform {
  const char* architecture;
  const char* finaliser_name;
  uint32_t product;
  // Pairs of threads share a program counter, which the finaliser must be told to allow for.
  bool fuses_threads;
};

inline constexpr std::array<Platform, 2> platforms = {
    {{"skl", "SKL", 18, false}, {"tgllp", "TGLLP", 29, true}}};

// What Intel's finaliser made of a kernel.
struct FinishedKernel {
  Bytes code;
  uint32_t spill_bytes = 0; // For each thread.
};

bool calls_functions(const Kernel& kernel);

class ZebinWriter {
public:
  explicit ZebinWriter(const Platform& platform) : platform_(platform) {}

  // What Intel's driver cannot supply itself becomes further arguments; returns a sentence about
  // each, and about spills. Throws formats::FormatError.
  std::vector<std::string> add(const Kernel& kernel, FinishedKernel finished);

  Bytes finish() const;

private:
  struct Section {
    std::string name;
    uint32_t type = 0;
    uint64_t flags = 0;
    Bytes contents;
  };

  Platform platform_;
  std::vector<Section> code_;
  std::string kernels_yaml_;
};

} // namespace tenon::visa
