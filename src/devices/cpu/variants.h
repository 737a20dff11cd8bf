// Which variant of a kernel a launch runs.
//
// The first launch gets the base variant that its ids and buffers allow. Launches are counted
// under profiles: a group size, and values of the integer arguments that seem to stay. A profile
// that turns hot gets a variant of its own, compiled in the background. Until then it may run a
// stopgap: a draft, or the generic code of a binary.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "abi/variant.h"
#include "devices/cpu/code.h"
#include "runtime/specialization.h"

namespace tenon::devices::cpu {

struct Profile {
  abi::Variant variant;
  std::atomic<const Code*> code;
  std::unique_ptr<const Code> special;

  // Only hints, so lost updates do no harm.
  std::atomic<float> ns_per_item; // Of one thread; 0 before the first launch.
  std::atomic<uint64_t> total_ns;
  std::atomic<uint32_t> launches;

  std::atomic<bool> is_hot;
  std::atomic<bool> is_special; // It has, or will get, a variant of its own.
};

class Variants : public std::enable_shared_from_this<Variants> {
public:
  Variants(const runtime::Device& device, std::shared_ptr<const runtime::Module> module,
           uint32_t kernel);

  const abi::KernelAbi& kernel() const { return module_->abi.kernels[index_]; }

  // `assumable` has all that is true of the launch, apart from its integer arguments.
  std::shared_ptr<Profile> profile_for(const abi::Variant& assumable, ByteView argument_block);
  void count_launch(const std::shared_ptr<Profile>& profile, uint64_t ns);

  formats::NativeImage generic_image();

private:
  bool fits(const Profile& profile, const abi::Variant& assumable, ByteView argument_block) const;
  std::shared_ptr<Profile> add_profile(abi::Variant variant);
  const Code& base_code(const abi::Variant& variant);
  const formats::NativeImage* stored_image() const;
  formats::GenerateRequest request_for(const abi::Variant& variant) const;
  formats::GenerateReply generate(const abi::Variant& variant) const;
  void improve(const std::shared_ptr<Profile>& profile);
  void specialize(Profile& profile) const;
  void replace_stopgap(Profile& profile);

  const runtime::Device& device_;
  std::shared_ptr<const runtime::Module> module_;
  uint32_t index_;
  std::atomic<uint32_t> special_count_ = 0;
  // Full base variants, for hot profiles past the limit. Only the background thread uses the map.
  std::map<abi::Variant, std::unique_ptr<const Code>> replacements_;

  std::mutex mutex_;
  std::map<abi::Variant, std::unique_ptr<const Code>> bases_;
  std::optional<formats::NativeImage> generated_generic_;
  runtime::SteadyArguments arguments_;
  std::vector<std::shared_ptr<Profile>> profiles_; // The oldest, which assume the most, first.
};

} // namespace tenon::devices::cpu
