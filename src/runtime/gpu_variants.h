// Which variant of a kernel a launch runs on a GPU.
//
// Launches are counted under profiles: a range, a group size, and values of the arguments that
// seem to stay. A profile starts with the base variant that its ids and buffers allow, and once it
// is hot gets a variant of its own, compiled in the background. A kernel whose first launch is
// large, and must wait for the compiler anyway, gets that variant at once.
//
// Only our compiler works in the background, and the next launch gives the result to the GPU's
// driver. That runs in our process, and may crash if the host exits meanwhile.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/gpu_device.h"
#include "runtime/specialization.h"

namespace tenon::runtime {

struct GpuProfile {
  abi::Variant variant;
  std::atomic<const GpuCode*> code;
  std::unique_ptr<const GpuCode> special;

  std::atomic<uint64_t> work; // Only a hint, so lost updates do no harm.
  std::atomic<bool> is_hot;
  std::future<formats::GenerateReply> pending; // Of `special`, under the kernel's mutex.
};

class GpuVariants {
public:
  GpuVariants(GpuDevice& gpu, std::shared_ptr<const Module> module, uint32_t kernel);

  GpuDevice& gpu() const { return gpu_; }
  const abi::KernelAbi& kernel() const { return module_->abi.kernels[index_]; }

  // `assumable` has all that is true of the launch, apart from its arguments. Its code can run
  // blocks of `threads`.
  std::shared_ptr<GpuProfile> profile_for(const abi::Variant& assumable, const LaunchFacts& launch,
                                          uint64_t threads);
  void count_launch(GpuProfile& profile, uint64_t items);
  // For launches that will be repeated without being counted. It waits for the compiler.
  void count_many_launches(GpuProfile& profile, uint64_t items);

  formats::NativeImage generic_image() const;
  uint64_t metadata_bytes() const; // See GpuGrid.

private:
  std::shared_ptr<GpuProfile> add_profile(abi::Variant variant, uint64_t items, uint64_t threads);
  abi::Variant base_of(abi::Variant variant) const;
  const GpuCode& base_code(const abi::Variant& variant);
  bool deserves_variant(GpuProfile& profile);
  void specialize(GpuProfile& profile, const formats::GenerateReply& reply) const;
  void take_pending(GpuProfile& profile) const;
  const formats::NativeImage* stored_image() const;
  formats::GenerateRequest request_for(const abi::Variant& variant) const;
  bool is_cached(const abi::Variant& variant) const;
  formats::GenerateReply generate(const abi::Variant& variant) const;
  std::unique_ptr<const GpuCode> load(const abi::Variant& variant,
                                      const formats::GenerateReply& reply) const;

  GpuDevice& gpu_;
  std::shared_ptr<const Module> module_;
  uint32_t index_;
  std::atomic<uint32_t> special_count_ = 0;

  std::mutex mutex_;
  std::map<abi::Variant, std::unique_ptr<const GpuCode>> bases_;
  SteadyArguments arguments_;
  Steadiness<abi::Extent> sizes_;
  std::vector<std::shared_ptr<GpuProfile>> profiles_; // The oldest, which assume the most, first.
};

} // namespace tenon::runtime
