// Which variant of a kernel a launch runs on a GPU.
//
// Launches are counted under profiles: a range, a group size, and values of the arguments that
// seem to stay. A profile starts with the base variant that its ids and buffers allow, and once it
// is hot gets a variant of its own, compiled in the background. A kernel whose first launch is
// large, and must wait for the compiler anyway, gets that variant at once.
//
// Only the PTX is made in the background, and the next launch assembles it. NVIDIA's assembler runs
// in our process, and crashes if the host exits meanwhile.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "devices/cuda/code.h"
#include "runtime/specialization.h"

namespace tenon::devices::cuda {

// Of the contract between PTX and the driver: abi/gpu_entry.h.
inline constexpr uint32_t ptx_revision = 1;

struct Profile {
  abi::Variant variant;
  std::atomic<const Code*> code;
  std::unique_ptr<const Code> special;

  std::atomic<uint64_t> work; // Only a hint, so lost updates do no harm.
  std::atomic<bool> is_hot;
  std::future<formats::GenerateReply> pending; // The PTX of `special`, under the kernel's mutex.
};

class Variants {
public:
  Variants(Gpu& gpu, std::shared_ptr<const runtime::Module> module, uint32_t kernel);

  Gpu& gpu() const { return gpu_; }
  const abi::KernelAbi& kernel() const { return module_->abi.kernels[index_]; }

  // `assumable` has all that is true of the launch, apart from its arguments. Its code can run
  // blocks of `threads`.
  std::shared_ptr<Profile> profile_for(const abi::Variant& assumable,
                                       const runtime::LaunchFacts& launch, uint64_t threads);
  void count_launch(Profile& profile, uint64_t items);
  // For launches that will be repeated without being counted. It waits for the compiler.
  void count_many_launches(Profile& profile, uint64_t items);

  formats::NativeImage generic_image() const;

private:
  std::shared_ptr<Profile> add_profile(abi::Variant variant, uint64_t items, uint64_t threads);
  abi::Variant base_of(abi::Variant variant) const;
  const Code& base_code(const abi::Variant& variant);
  bool deserves_variant(Profile& profile);
  void specialize(Profile& profile, const formats::GenerateReply& reply) const;
  void take_pending(Profile& profile) const;
  const formats::NativeImage* stored_image() const;
  formats::GenerateRequest request_for(const abi::Variant& variant) const;
  bool is_cached(const abi::Variant& variant) const;
  formats::GenerateReply generate(const abi::Variant& variant) const;
  std::unique_ptr<const Code> load(const abi::Variant& variant,
                                   const formats::GenerateReply& reply) const;

  Gpu& gpu_;
  std::shared_ptr<const runtime::Module> module_;
  uint32_t index_;
  std::atomic<uint32_t> special_count_ = 0;

  std::mutex mutex_;
  std::map<abi::Variant, std::unique_ptr<const Code>> bases_;
  runtime::SteadyArguments arguments_;
  runtime::Steadiness<abi::Extent> sizes_;
  std::vector<std::shared_ptr<Profile>> profiles_; // The oldest, which assume the most, first.
};

} // namespace tenon::devices::cuda
