#include "abi/bindings.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "abi/layout.h"
#include "support/bytes.h"

namespace tenon::abi {
namespace {

constexpr uint32_t address_size = 8;

// In the order of Resource.
constexpr auto resource_names = std::to_array<std::string_view>(
    {"argument", "printf_data", "printf_index", "metadata", "constants", "private_scratch",
     "fault_report", "variable", "images"});

// In the order of ArgumentKind.
constexpr auto kind_names =
    std::to_array<std::string_view>({"value", "buffer", "local", "image", "sampler"});

class BlockAllocator {
public:
  uint32_t place(uint64_t size, uint32_t alignment) {
    // The block itself is aligned no further than this.
    const uint64_t offset = round_up(end_, std::min(alignment, base_alignment));
    end_ = std::min(offset + size, max_type_size);
    return static_cast<uint32_t>(offset);
  }

  uint64_t size() const { return end_; }

private:
  uint64_t end_ = 0;
};

// Gives each binding the lowest free slot, and returns how many are left without one.
size_t assign_slots(std::span<Binding> bindings, const BindingLimits& limits) {
  const std::set<uint32_t> reserved(limits.reserved_slots.begin(), limits.reserved_slots.end());
  size_t assigned = 0;
  for (uint32_t slot = 0; slot < limits.slot_count && assigned < bindings.size(); ++slot)
    if (!reserved.contains(slot))
      bindings[assigned++].slot = slot;
  return bindings.size() - assigned;
}

} // namespace

std::optional<std::string> assign_bindings(KernelAbi& kernel, std::span<const Resource> internal,
                                           const BindingLimits& limits,
                                           std::span<const uint32_t> variables) {
  BlockAllocator block;
  std::vector<Argument> arguments = kernel.arguments;
  std::vector<Binding> bindings;
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    Argument& argument = arguments[index];
    Layout place{.size = address_size, .align = address_size};
    if (argument.kind == ArgumentKind::Sampler)
      place = {.size = sizeof(uint32_t), .align = sizeof(uint32_t)};
    try {
      if (argument.kind == ArgumentKind::Value) {
        if (!argument.type)
          throw LayoutError("its type is incomplete");
        place = *lay_out(argument.type);
      }
    } catch (const LayoutError& error) {
      return fmt::format("argument '{}' of kernel '{}' cannot be passed: {}", argument.name,
                         kernel.name, error.what());
    }
    argument.offset = block.place(place.size, place.align);
    argument.size = static_cast<uint32_t>(place.size);
    if (argument.is_bound())
      bindings.push_back({.argument = index, .offset = argument.offset});
  }

  const size_t buffers = bindings.size();
  std::string others;
  for (const Resource resource : std::set<Resource>(internal.begin(), internal.end())) {
    bindings.push_back({.resource = resource, .offset = block.place(address_size, address_size)});
    others += fmt::format(", {}", name_of(resource));
  }
  for (const uint32_t variable : variables)
    bindings.push_back({.resource = Resource::Variable,
                        .argument = variable,
                        .offset = block.place(address_size, address_size)});
  if (!variables.empty())
    others += fmt::format(", {} for variables", variables.size());

  if (const size_t missing = assign_slots(bindings, limits); missing != 0)
    return fmt::format("kernel '{}' needs {} binding slots ({} for its arguments{}), but the "
                       "target has {} free",
                       kernel.name, bindings.size(), buffers, others, bindings.size() - missing);
  if (block.size() > limits.block_size)
    return fmt::format("the arguments of kernel '{}' take {} bytes, but the target allows {}",
                       kernel.name, block.size(), limits.block_size);

  kernel.arguments = std::move(arguments);
  kernel.bindings = std::move(bindings);
  kernel.block_size = static_cast<uint32_t>(block.size());
  return std::nullopt;
}

const Binding* find_binding(const KernelAbi& kernel, Resource resource) {
  const auto found = std::ranges::find(kernel.bindings, resource, &Binding::resource);
  return found != kernel.bindings.end() ? &*found : nullptr;
}

std::string_view name_of(Resource resource) {
  return resource_names.at(static_cast<size_t>(resource));
}

std::string_view name_of(ArgumentKind kind) {
  return kind_names.at(static_cast<size_t>(kind));
}

} // namespace tenon::abi
