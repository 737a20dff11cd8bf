#include "devices/visa/launcher.h"

#include <algorithm>
#include <atomic>

#include "devices/visa/allocations.h"
#include "devices/visa/simulator/group.h"
#include "runtime/thread_pool.h"

namespace tenon::devices::visa {
namespace {

using Kind = abi::VisaInput::Kind;

// Beyond this, a huge private array would cost more to spoil than to use.
constexpr uint64_t most_junk_bytes = 1 << 20;

void put(uint8_t* payload, const abi::VisaInput& input, ByteView value) {
  std::memcpy(payload + input.offset, value.data(), std::min<size_t>(input.size, value.size()));
}

void put(uint8_t* payload, const abi::VisaInput& input, const abi::Extent& extent) {
  std::array<uint32_t, 3> dwords{};
  std::ranges::copy(extent, dwords.begin());
  put(payload, input, object_bytes(dwords));
}

abi::Extent group_counts(const runtime::Range& range) {
  abi::Extent counts{};
  for (size_t d = 0; d < 3; ++d)
    counts[d] = divide_up(range.size[d], (*range.group)[d]);
  return counts;
}

// With x running fastest.
abi::Extent position_in(const abi::Extent& extent, uint64_t number) {
  return {number % extent[0], number / extent[0] % extent[1], number / extent[0] / extent[1]};
}

} // namespace

// What one of the host's threads needs in order to run groups.
class Launcher::Worker {
public:
  Worker(const Launcher& launcher, const runtime::Range& range, ByteView block,
         uint64_t local_bytes)
      : launcher_(launcher), range_(range), block_(block), local_(launcher.slm_bytes(local_bytes)) {
    memory_.local = local_;
    for (const abi::VisaInput& input : contract().inputs) {
      payload_.resize(std::max<size_t>(payload_.size(), input.offset + input.size), junk);
      link(input);
    }
  }

  void run_group(uint64_t number) {
    const abi::Extent id = position_in(counts_, number);
    abi::Extent size = *range_.group;
    for (size_t d = 0; d < 3; ++d) {
      size[d] = std::min(size[d], range_.size[d] - id[d] * size[d]);
      store<uint32_t>(&payload_[group_id_offsets[d]], id[d]);
    }
    for (const abi::VisaInput& input : contract().inputs)
      if (input.kind == Kind::LocalSize)
        put(payload_.data(), input, size);
    try {
      runner_.run(abi::product(size), [&](uint32_t thread, uint8_t* payload) {
        std::ranges::copy(payload_, payload);
        put_local_ids(payload, size, thread);
      });
    } catch (const Fault& problem) {
      fault("{} of work-group ({}, {}, {})", problem.what(), id[0], id[1], id[2]);
    }
  }

  // For GroupMemory.
  ByteSpan operator()(uint64_t address) const {
    for (const auto& bytes : reached_)
      if (address - reinterpret_cast<uintptr_t>(bytes->data()) < bytes->size())
        return *bytes;
    auto found = find_allocation(address);
    return found ? *reached_.emplace_back(std::move(found)) : ByteSpan();
  }

private:
  const abi::VisaLaunch& contract() const { return launcher_.contract_; }

  void put_local_ids(uint8_t* payload, const abi::Extent& size, uint32_t thread) const {
    std::array<std::array<uint16_t, max_lanes>, 3> ids{};
    abi::Extent id = position_in(size, thread * contract().simd);
    for (uint32_t lane = 0; lane < contract().simd; ++lane) {
      for (size_t d = 0; d < 3; ++d)
        ids[d][lane] = id[d];
      for (size_t d = 0; d < 3 && ++id[d] == size[d]; ++d)
        id[d] = 0;
    }
    for (const abi::VisaInput& input : contract().inputs)
      if (input.kind == Kind::LocalId)
        put(payload, input, object_bytes(ids[input.index]));
  }

  ByteView argument(uint32_t index) const {
    const std::vector<abi::Argument>& arguments = launcher_.abi_.arguments;
    if (index >= arguments.size())
      fault("an input is for argument {}, and there are {}", index, arguments.size());
    return block_.subspan(arguments[index].offset, arguments[index].size);
  }

  uint64_t scratch_address() {
    if (!scratch_) {
      const uint64_t size =
          round_up(abi::product(*range_.group), contract().simd) * contract().private_bytes;
      scratch_ = allocate_memory(size);
      std::memset(scratch_->data(), junk, std::min(size, most_junk_bytes));
    }
    return reinterpret_cast<uintptr_t>(scratch_->data());
  }

  uint64_t address_of(const abi::VisaInput& input) {
    using abi::Resource;
    if (input.resource == Resource::Constants)
      return reinterpret_cast<uintptr_t>(launcher_.constants_->data());
    if (input.resource == Resource::PrivateScratch)
      return scratch_address();
    const bool has_index =
        input.resource == Resource::Argument || input.resource == Resource::Variable;
    for (const abi::Binding& binding : launcher_.abi_.bindings)
      if (binding.resource == input.resource && (!has_index || binding.argument == input.index))
        return load<uint64_t>(&block_[binding.offset]);
    fault("the input at offset {} is for a resource that the kernel does not have", input.offset);
  }

  void bind(uint32_t surface, uint64_t address) {
    const ByteSpan bytes = (*this)(address);
    const uint64_t offset = address - reinterpret_cast<uintptr_t>(bytes.data());
    memory_.surfaces.resize(std::max<size_t>(memory_.surfaces.size(), surface + 1));
    memory_.surfaces[surface] = offset < bytes.size() ? bytes.subspan(offset) : ByteSpan();
  }

  // Fills in the input, unless it differs between groups.
  void link(const abi::VisaInput& input) {
    uint8_t* payload = payload_.data();
    switch (input.kind) {
    case Kind::LocalId:
    case Kind::LocalSize:
      return;
    case Kind::GlobalOffset:
      return put(payload, input, range_.offset);
    case Kind::EnqueuedLocalSize:
      return put(payload, input, *range_.group);
    case Kind::GroupCount:
      return put(payload, input, counts_);
    case Kind::GlobalSize:
      return put(payload, input, range_.size);
    case Kind::WorkDim:
      return put(payload, input, object_bytes(range_.dimensions));
    case Kind::Value: {
      const ByteView value = argument(input.index);
      return put(payload, input,
                 value.subspan(std::min<size_t>(input.source_offset, value.size())));
    }
    case Kind::Local:
      return put(
          payload, input,
          object_bytes(load<uint64_t>(argument(input.index).data()) + launcher_.local_shift()));
    case Kind::Address:
      const uint64_t address = address_of(input);
      if (input.surface)
        bind(*input.surface, address);
      return put(payload, input, object_bytes(address));
    }
  }

  const Launcher& launcher_;
  const runtime::Range& range_;
  ByteView block_;
  abi::Extent counts_ = group_counts(range_);
  Bytes payload_ = Bytes(isa::register_bytes, junk);
  Bytes local_;
  std::unique_ptr<runtime::Memory> scratch_;
  mutable std::vector<std::shared_ptr<const ByteSpan>> reached_;
  GroupMemory memory_{.allocation_at = *this};
  GroupRunner runner_{launcher_.code_, memory_};
};

Launcher::Launcher(isa::Kernel kernel, abi::VisaLaunch contract, const abi::KernelAbi& abi,
                   bool has_64_bit_arithmetic)
    : code_(std::move(kernel), {contract.simd, has_64_bit_arithmetic}),
      contract_(std::move(contract)), abi_(abi),
      constants_(allocate_memory(contract_.constants.size())) {
  for (const abi::VisaInput& input : contract_.inputs) {
    const bool is_local = input.index < abi_.arguments.size() &&
                          abi_.arguments[input.index].kind == abi::ArgumentKind::Local;
    if (uint64_t{input.offset} + input.size > payload_bytes ||
        input.surface.value_or(0) >= abi::visa_surface_count ||
        (input.kind == Kind::LocalId && input.index > 2) ||
        (input.kind == Kind::Local && !is_local))
      fault("the input at offset {} cannot be filled as the kernel says", input.offset);
  }
  if (!contract_.has_barrier &&
      std::ranges::count(code_.kernel.code, isa::Opcode::Barrier, &isa::Instruction::opcode) != 0)
    fault("the kernel has a barrier, and does not say so");

  std::ranges::copy(contract_.constants, constants_->data());
  for (const uint64_t offset : contract_.constant_addresses) {
    if (offset + 8 > contract_.constants.size())
      fault("an address lies outside the kernel's constants");
    uint8_t* field = constants_->data() + offset;
    store(field, load<uint64_t>(field) + reinterpret_cast<uintptr_t>(constants_->data()));
  }
}

uint64_t Launcher::local_shift() const {
  const uint64_t counted = round_up(abi_.local_bytes, abi::base_alignment);
  return std::max(round_up(contract_.local_bytes, abi::base_alignment), counted) - counted;
}

uint64_t Launcher::slm_bytes(uint64_t local_bytes) const {
  return local_bytes > abi_.local_bytes ? local_bytes + local_shift() : contract_.local_bytes;
}

void Launcher::run(const runtime::Range& range, ByteView argument_block,
                   uint64_t local_bytes) const {
  std::atomic<bool> has_failed = false;
  const auto work = [&](runtime::Chunks& chunks) {
    Worker worker(*this, range, argument_block, local_bytes);
    try {
      while (const auto chunk = chunks.next())
        for (uint64_t index = 0; index < chunk->count && !has_failed; ++index)
          worker.run_group(chunk->first + index);
    } catch (const Fault&) {
      has_failed = true;
      throw;
    }
  };
  runtime::ThreadPool::instance().share(abi::product(group_counts(range)), 1, work);
}

} // namespace tenon::devices::visa
