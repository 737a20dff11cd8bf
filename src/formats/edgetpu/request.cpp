#include "formats/edgetpu/request.h"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::edgetpu {

Request::Request(ExecutableRef executable)
    : executable_(std::move(executable)), address_count_(executable_->address_count()),
      batch_size_(executable_->batch_size),
      sides_{{{executable_->symbol_of({Memory::Output}), executable_->outputs.size()},
              {executable_->symbol_of({Memory::Input}), executable_->inputs.size()}}},
      linker_(copy_chunks()) {}

link::Linker Request::copy_chunks() {
  size_t page_count = 0;
  for (const Chunk& chunk : executable_->chunks)
    page_count += divide_up(chunk.code.size(), chunk_alignment);
  pages_ = std::make_unique_for_overwrite<Page[]>(page_count);

  std::vector<std::span<uint8_t>> copies;
  copies.reserve(executable_->chunks.size());
  auto* next = reinterpret_cast<uint8_t*>(pages_.get());
  for (const Chunk& chunk : executable_->chunks) {
    copies.emplace_back(next, std::ranges::copy(chunk.code, next).out);
    next += round_up(chunk.code.size(), chunk_alignment);
  }
  chunks_.assign(copies.begin(), copies.end());
  return {executable_->plan, copies};
}

void Request::require_complete() const {
  const Executable& executable = *executable_;
  std::string missing;
  const auto note = [&](std::string_view what) {
    missing += fmt::format("{}{}", missing.empty() ? "" : ", ", what);
  };
  if (!executable.parameters.empty() &&
      !linker_.is_bound(executable.symbol_of({Memory::Parameters})))
    note(fmt::format("the parameters ({} bytes)", executable.parameters.size()));
  if (executable.scratch_size != 0 && !linker_.is_bound(executable.symbol_of({Memory::Scratch})))
    note(fmt::format("the scratch ({} bytes)", executable.scratch_size));
  for (const Memory memory : {Memory::Input, Memory::Output}) {
    const std::vector<Layer>& layers = executable.layers_in(memory);
    for (uint32_t layer = 0; layer < layers.size(); ++layer) {
      uint32_t batch = 0;
      while (batch < executable.batch_size &&
             linker_.is_bound(executable.symbol_of({memory, layer, batch})))
        ++batch;
      if (batch < executable.batch_size)
        note(fmt::format("{} '{}'{}", name_of(memory), layers[layer].name,
                         batch != 0 ? fmt::format(" (batch element {})", batch) : ""));
    }
  }
  if (!missing.empty())
    throw link::LinkError(fmt::format("no address is bound to {}", missing));
  complete_ = true;
}

uint64_t Request::address_of(const Transfer& transfer) const {
  const auto address = linker_.value_of(executable_->symbol_of(transfer.target));
  if (!address)
    throw link::LinkError(
        fmt::format("no address is bound to {}", executable_->describe(transfer.target)));
  return *address + transfer.offset;
}

void Request::refuse_batch(Port port, size_t count) const {
  checked_symbol({port.memory, port.layer});
  throw link::LinkError(fmt::format(
      "{} '{}' takes one address for each batch element: the batch size is {}, but it was given {}",
      name_of(port.memory), executable_->layer(port).name, executable_->batch_size, count));
}

void Request::refuse_count(size_t count) const {
  throw link::LinkError(
      fmt::format("the executable takes {} addresses, but was given {}", address_count_, count));
}

void Request::refuse_target(Target target) const {
  throw link::LinkError(fmt::format(
      "the executable has no {} number {} with a batch element {}; its batch size is {}",
      name_of(target.memory), target.layer, target.batch, executable_->batch_size));
}

} // namespace tenon::edgetpu
