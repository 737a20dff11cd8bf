#include "devices/cpu/machine.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <cpuid.h>
#include <fmt/format.h>

namespace tenon::devices::cpu {
namespace {

using Registers = std::array<uint32_t, 4>;
enum Register : uint8_t { Eax, Ebx, Ecx, Edx };
enum Leaf : uint8_t { Basic, Structured, Structured1, Extended, LeafCount };

// The registers that the system must save, as bits of XCR0.
constexpr uint32_t ymm = 0x06;
constexpr uint32_t zmm = 0xe6;
constexpr uint32_t apx = 1U << 19;

constexpr uint8_t no_level = 255;

struct Feature {
  std::string_view name; // LLVM's.
  Leaf leaf;
  Register word;
  uint8_t bit;
  uint32_t state = 0;
  uint8_t level = no_level; // The first x86-64 level that has it.
};

constexpr auto features = std::to_array<Feature>({
    {"sse2", Basic, Edx, 26, 0, 1},
    {"sse3", Basic, Ecx, 0, 0, 2},
    {"ssse3", Basic, Ecx, 9, 0, 2},
    {"cx16", Basic, Ecx, 13, 0, 2},
    {"sse4.1", Basic, Ecx, 19, 0, 2},
    {"sse4.2", Basic, Ecx, 20, 0, 2},
    {"popcnt", Basic, Ecx, 23, 0, 2},
    {"sahf", Extended, Ecx, 0, 0, 2},
    {"avx", Basic, Ecx, 28, ymm, 3},
    {"avx2", Structured, Ebx, 5, ymm, 3},
    {"fma", Basic, Ecx, 12, ymm, 3},
    {"f16c", Basic, Ecx, 29, ymm, 3},
    {"movbe", Basic, Ecx, 22, 0, 3},
    {"bmi", Structured, Ebx, 3, 0, 3},
    {"bmi2", Structured, Ebx, 8, 0, 3},
    {"lzcnt", Extended, Ecx, 5, 0, 3},
    {"avx512f", Structured, Ebx, 16, zmm, 4},
    {"avx512dq", Structured, Ebx, 17, zmm, 4},
    {"avx512cd", Structured, Ebx, 28, zmm, 4},
    {"avx512bw", Structured, Ebx, 30, zmm, 4},
    {"avx512vl", Structured, Ebx, 31, zmm, 4},
    {"pclmul", Basic, Ecx, 1},
    {"adx", Structured, Ebx, 19},
    {"gfni", Structured, Ecx, 8},
    {"vpclmulqdq", Structured, Ecx, 10, ymm},
    {"sse4a", Extended, Ecx, 6},
    {"xop", Extended, Ecx, 11, ymm},
    {"fma4", Extended, Ecx, 16, ymm},
    {"tbm", Extended, Ecx, 21},
    {"avx512ifma", Structured, Ebx, 21, zmm},
    {"avx512vbmi", Structured, Ecx, 1, zmm},
    {"avx512vbmi2", Structured, Ecx, 6, zmm},
    {"avx512vnni", Structured, Ecx, 11, zmm},
    {"avx512bitalg", Structured, Ecx, 12, zmm},
    {"avx512vpopcntdq", Structured, Ecx, 14, zmm},
    {"avx512fp16", Structured, Edx, 23, zmm},
    {"avx512bf16", Structured1, Eax, 5, zmm},
    {"avxvnni", Structured1, Eax, 4, ymm},
    {"avxifma", Structured1, Eax, 23, ymm},
    {"avxvnniint8", Structured1, Edx, 4, ymm},
    {"avxneconvert", Structured1, Edx, 5, ymm},
    {"avxvnniint16", Structured1, Edx, 10, ymm},
    {"avx10.1", Structured1, Edx, 19, zmm},
    {"egpr", Structured1, Edx, 21, apx},
});

constexpr std::array<std::string_view, 4> levels{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

// Each of these is a trip to the hypervisor in a virtual machine, so we make few.
Registers cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  Registers result{};
  __cpuid_count(leaf, subleaf, result[Eax], result[Ebx], result[Ecx], result[Edx]);
  return result;
}

uint32_t saved_registers(const Registers& basic) {
  uint32_t low = 0;
  if ((basic[Ecx] & bit_OSXSAVE) != 0)
    asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

std::string text_of(std::span<const uint32_t> words) {
  const auto* characters = reinterpret_cast<const char*>(words.data());
  std::string text(characters, strnlen(characters, words.size_bytes()));
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

Machine examine() {
  const Registers first = cpuid(0);
  std::array<Registers, LeafCount> leaves{};
  leaves[Basic] = cpuid(1);
  leaves[Extended] = cpuid(0x80000001);
  if (first[Eax] >= 7)
    leaves[Structured] = cpuid(7);
  if (leaves[Structured][Eax] >= 1)
    leaves[Structured1] = cpuid(7, 1);
  std::array<uint32_t, 12> brand{};
  for (uint32_t part = 0; part < 3; ++part)
    std::ranges::copy(cpuid(0x80000002 + part), brand.begin() + 4 * part);

  Machine result{text_of(brand), text_of(std::array{first[Ebx], first[Edx], first[Ecx]})};
  const uint32_t saved = saved_registers(leaves[Basic]);
  for (const Feature& feature : features)
    if ((leaves[feature.leaf][feature.word] >> feature.bit & 1) != 0 &&
        (saved & feature.state) == feature.state)
      result.features.emplace_back(feature.name);
  std::ranges::sort(result.features);
  result.identity =
      fmt::format("{} {:x} {}", result.vendor, leaves[Basic][Eax], fmt::join(result.features, ","));
  return result;
}

} // namespace

bool Machine::has(std::string_view feature) const {
  return std::ranges::binary_search(features, feature);
}

const Machine& machine() {
  static const auto* const instance = new Machine(examine());
  return *instance;
}

std::vector<std::string> features_reported_for(std::string_view cpu) {
  const auto* const level = std::ranges::find(levels, cpu);
  if (level == levels.end())
    return machine().features;
  std::vector<std::string> names;
  for (const Feature& feature : features)
    if (feature.level <= level - levels.begin() + 1)
      names.emplace_back(feature.name);
  return names;
}

std::vector<std::string> needed_among(std::span<const std::string> target_features) {
  std::vector<std::string> names;
  for (const Feature& feature : features)
    if (std::ranges::count(target_features, feature.name) != 0)
      names.emplace_back(feature.name);
  return names;
}

bool can_run(const formats::NativeImage& image) {
  return image.target == target_name && image.revision == target_revision &&
         std::ranges::all_of(image.needs, [](const auto& name) { return machine().has(name); });
}

} // namespace tenon::devices::cpu
