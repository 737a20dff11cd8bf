#include "link/loaded_image.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

#include <sys/mman.h>
#include <unistd.h>

#include <fmt/format.h>

namespace tenon::link {
namespace {

std::shared_ptr<const PatchPlan> plan_for(const Image& image) {
  std::vector<std::string> names;
  names.reserve(image.symbols.size());
  for (const Symbol& symbol : image.symbols)
    names.push_back(symbol.name);
  std::vector<uint64_t> sizes;
  sizes.reserve(image.segments.size());
  for (const Segment& segment : image.segments)
    sizes.push_back(segment.bytes.size());
  return std::make_shared<const PatchPlan>(std::move(names), std::move(sizes), image.relocations);
}

[[noreturn]] void refuse_system(std::string_view action, size_t size) {
  const int cause = errno;
  throw LinkError(fmt::format("the system refused to {} {} bytes: {}", action, size,
                              std::generic_category().message(cause)));
}

} // namespace

LoadedImage::LoadedImage(const Image& image, const Resolver& resolve)
    : segments_(copy_segments(image)), linker_(plan_for(image), segments_) {
  bind_symbols(image, resolve);
  protect();
}

void LoadedImage::Unmap::operator()(uint8_t* start) const {
  munmap(start, size);
}

std::vector<std::span<uint8_t>> LoadedImage::copy_segments(const Image& image) {
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  std::vector<uint64_t> offsets(image.segments.size());
  uint64_t alignment = page;
  uint64_t end = 0;
  for (const Access access : {Access::ReadExecute, Access::Read, Access::ReadWrite}) {
    const uint64_t start = end;
    for (uint32_t index = 0; index < offsets.size(); ++index) {
      const Segment& segment = image.segments[index];
      if (segment.access != access)
        continue;
      if (!std::has_single_bit(segment.alignment))
        throw LinkError(fmt::format("segment {} asks for alignment {}, which is not a power of two",
                                    index, segment.alignment));
      alignment = std::max<uint64_t>(alignment, segment.alignment);
      offsets[index] = round_up(end, segment.alignment);
      end = offsets[index] + segment.bytes.size();
      if (access != Access::ReadWrite)
        protected_segments_.push_back(index);
    }
    end = round_up(end, page);
    regions_.push_back({access, nullptr, end - start});
  }

  const size_t size = std::max(end, page) + (alignment - page);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    refuse_system("map", size);
  mapping_ = {static_cast<uint8_t*>(pages), Unmap{size}};
  const auto address = reinterpret_cast<uintptr_t>(pages);
  uint8_t* const base = mapping_.get() + (round_up(address, alignment) - address);

  uint8_t* next = base;
  for (Region& region : regions_) {
    region.start = next;
    next += region.size;
  }
  std::vector<std::span<uint8_t>> segments;
  for (size_t index = 0; index < offsets.size(); ++index) {
    const Bytes& bytes = image.segments[index].bytes;
    std::ranges::copy(bytes, base + offsets[index]);
    segments.emplace_back(base + offsets[index], bytes.size());
  }
  return segments;
}

void LoadedImage::bind_symbols(const Image& image, const Resolver& resolve) {
  definitions_.resize(image.symbols.size());
  for (SymbolId id = 0; id < image.symbols.size(); ++id) {
    const Symbol& symbol = image.symbols[id];
    if (symbol.segment) {
      if (*symbol.segment >= segments_.size() ||
          symbol.offset > segments_[*symbol.segment].size() ||
          symbol.size > segments_[*symbol.segment].size() - symbol.offset)
        throw LinkError(fmt::format("symbol '{}' lies outside the image", symbol.name));
      definitions_[id] = segments_[*symbol.segment].data() + symbol.offset;
      linker_.bind(id, reinterpret_cast<uintptr_t>(definitions_[id]));
    } else if (resolve && plan().is_used(id)) {
      if (const auto address = resolve(symbol.name))
        linker_.bind(id, *address);
    }
  }
  linker_.require_all_bound();
}

void LoadedImage::protect() const {
  for (const auto& [access, start, size] : regions_) {
    if (size == 0 || access == Access::ReadWrite)
      continue;
    const bool code = access == Access::ReadExecute;
    if (mprotect(start, size, code ? PROT_READ | PROT_EXEC : PROT_READ) != 0)
      refuse_system(code ? "allow execution of" : "protect", size);
    if (code)
      __builtin___clear_cache(reinterpret_cast<char*>(start),
                              reinterpret_cast<char*>(start + size));
  }
}

void* LoadedImage::address_of(std::string_view name) const {
  void* address = definitions_[plan().id_of(name)];
  if (address == nullptr)
    throw LinkError(fmt::format("the image imports '{}' and does not define it", name));
  return address;
}

void LoadedImage::rebind(SymbolId import, uint64_t address) {
  if (import < definitions_.size()) {
    if (definitions_[import] != nullptr)
      throw LinkError(
          fmt::format("'{}' cannot be bound: the image defines it", plan().name_of(import)));
    for (const uint32_t segment : protected_segments_)
      if (plan().has_field_in(import, segment))
        throw LinkError(fmt::format("'{}' cannot be bound again: it has a field in segment {}, "
                                    "which is no longer writable",
                                    plan().name_of(import), segment));
  }
  linker_.bind(import, address);
}

} // namespace tenon::link
