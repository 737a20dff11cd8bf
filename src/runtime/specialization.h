// What every device needs in order to choose and make the variants of a kernel.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "abi/variant.h"
#include "runtime/device.h"

namespace tenon::runtime {

// Of one kernel.
inline constexpr uint32_t max_hot_variants = 8;
inline constexpr size_t max_profiles = 24;

// Whether something about a kernel's launches seems to stay. A multi-pass algorithm gives one
// kernel a few sizes. More than that is a counter or a seed.
template <class Value>
class Steadiness {
public:
  bool is_steady() const { return values_.size() <= max_values; }
  void observe(const Value& value) {
    if (is_steady() && std::ranges::find(values_, value) == values_.end())
      values_.push_back(value);
  }

private:
  static constexpr size_t max_values = 4;

  std::vector<Value> values_;
};

// The arguments that a hot variant may take as constants. Not thread-safe.
class SteadyArguments {
public:
  SteadyArguments(const abi::KernelAbi& kernel, bool (*may_fix)(const abi::Argument&));

  // Notes a launch's values, and adds those that are still steady to the variant.
  void fix(abi::Variant& variant, ByteView argument_block);
  // Whether it fixes an argument that has since proved unsteady.
  bool is_outdated(const abi::Variant& variant) const;

private:
  const abi::KernelAbi& kernel_;
  std::vector<std::pair<uint32_t, Steadiness<Bytes>>> candidates_;
};

// Whether a launch has all that the variant fixes. `opaque` has its images' formats and samplers.
bool has_fixed_arguments(const abi::KernelAbi& kernel, const abi::Variant& variant,
                         std::span<const abi::FixedArgument> opaque, ByteView argument_block);
// Images and samplers stay fixed: code for every format is many times larger and slower.
void forget_values(const abi::KernelAbi& kernel, abi::Variant& variant);

bool is_integer(const abi::Argument& argument);
bool has_small_ids(const Range& range);
bool divides(const abi::Extent& group, const abi::Extent& size);
// The largest that is at most `most`, or 1.
uint64_t largest_divisor(uint64_t number, uint64_t most);

// The kernel's generic variant, if the module holds one that the device can run.
const formats::NativeImage* find_generic_image(const Device& device, const Module& module,
                                               uint32_t kernel);

// For the log.
std::string describe(const abi::KernelAbi& kernel, const abi::Variant& variant);

// With this process's settings, and the checks that the module was built with.
formats::GenerateRequest generate_request(const Module& module, uint32_t kernel,
                                          const abi::Variant& variant, formats::Target target);

// As cached_generate, but a failure is thrown.
formats::GenerateReply generate_code(const formats::GenerateRequest& request,
                                     std::string_view machine);

// One job at a time. If it cannot be started, the launch goes on with the code that it has.
void compile_in_background(std::function<void()> job);

} // namespace tenon::runtime
