// One linked copy of an executable's instructions.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "formats/edgetpu/model.h"
#include "link/linker.h"

namespace tenon::edgetpu {

inline constexpr size_t chunk_alignment = 4096;

// Any number of requests may share an executable, on any threads; each has its own copy of the
// chunks. Binding patches the fields of the addresses that changed, at once, and allocates nothing.
// Every error is a link::LinkError, and changes nothing.
class Request {
public:
  explicit Request(ExecutableRef executable);

  void bind_parameters(uint64_t address) {
    linker_.bind(executable_->symbol_of({Memory::Parameters}), address);
  }

  void bind_scratch(uint64_t address) {
    linker_.bind(executable_->symbol_of({Memory::Scratch}), address);
  }

  // Takes one address for each element of the batch.
  void bind(Port port, std::span<const uint64_t> addresses) {
    if (addresses.size() != batch_size_) [[unlikely]]
      refuse_batch(port, addresses.size());
    linker_.bind(checked_symbol({port.memory, port.layer}), addresses);
  }

  // Binds one element of the batch.
  void bind(Port port, uint32_t batch, uint64_t address) {
    linker_.bind(checked_symbol({port.memory, port.layer, batch}), address);
  }

  // Binds everything in one call, which is the quickest way. Each address is at the index that
  // Executable::symbol_of gives, and there are Executable::address_count() of them.
  void bind_all(std::span<const uint64_t> addresses) {
    if (addresses.size() != address_count_) [[unlikely]]
      refuse_count(addresses.size());
    linker_.bind(0, addresses);
  }

  // The linked instructions, each chunk at a multiple of chunk_alignment. They stay where they are
  // while the request lives. Every input and output must be bound by now, and so must parameters
  // and scratch unless their size is 0.
  std::span<const ByteView> chunks() const {
    if (!complete_) [[unlikely]]
      require_complete();
    return chunks_;
  }

  // Where one of the executable's hinted transfers starts.
  uint64_t address_of(const Transfer& transfer) const;

  const Executable& executable() const { return *executable_; }

private:
  struct alignas(chunk_alignment) Page {
    uint8_t bytes[chunk_alignment];
  };

  // The symbols of all outputs, or of all inputs.
  struct Layers {
    link::SymbolId first;
    size_t count;
  };

  link::SymbolId checked_symbol(Target target) const {
    const auto side = static_cast<size_t>(target.memory);
    if (side >= sides_.size() || target.layer >= sides_[side].count || target.batch >= batch_size_)
        [[unlikely]]
      refuse_target(target);
    return sides_[side].first + target.layer * batch_size_ + target.batch;
  }

  link::Linker copy_chunks();
  void require_complete() const;
  [[noreturn]] void refuse_batch(Port port, size_t count) const;
  [[noreturn]] void refuse_count(size_t count) const;
  [[noreturn]] void refuse_target(Target target) const;

  ExecutableRef executable_;
  // Copied from the executable, to be one load away.
  size_t address_count_;
  uint32_t batch_size_;
  std::array<Layers, 2> sides_; // By Memory.
  std::unique_ptr<Page[]> pages_;
  std::vector<ByteView> chunks_;
  link::Linker linker_;
  mutable bool complete_ = false; // Nothing is ever unbound, so it is checked only once.
};

} // namespace tenon::edgetpu
