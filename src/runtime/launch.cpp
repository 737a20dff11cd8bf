#include "runtime/launch.h"

#include <algorithm>
#include <cstring>

#include "abi/bindings.h"
#include "runtime/error.h"
#include "runtime/reports.h"

namespace tenon::runtime {
namespace {

uint64_t address_of(const void* data) {
  return reinterpret_cast<uintptr_t>(data);
}

std::string describe(const abi::Extent& extent, uint32_t dimensions = 3) {
  return fmt::format("{}", fmt::join(extent.begin(), extent.begin() + dimensions, " x "));
}

abi::AllocationRecord plain_record(uint64_t address, uint64_t bytes, uint64_t element_size) {
  return {address, bytes, bytes, element_size, {bytes / std::max<uint64_t>(element_size, 1), 1, 1}};
}

abi::AllocationRecord buffer_record(const Buffer* buffer, uint64_t element_size) {
  if (buffer == nullptr)
    return {};
  auto record = plain_record(address_of(buffer->data()), buffer->size(), element_size);
  if ((buffer->flags() & CL_MEM_READ_ONLY) != 0)
    record.writable_bytes = 0;
  if (const auto shape = buffer->shape()) {
    record.element_size = shape->element_size;
    std::ranges::copy(shape->size, record.shape);
  }
  return record;
}

} // namespace

Launch::Launch(Arguments arguments, const Range& range, const Launch* previous)
    : arguments_(std::move(arguments)) {
  hold_buffers();
  Range chosen = range;
  if (!chosen.group)
    chosen.group = abi().required_group_size;
  check_group(chosen);
  const uint64_t local_bytes = place_local_arguments();
  const bool has_own_variables = link_variables(previous);
  link_metadata(previous);
  has_reports_ = abi::find_binding(abi(), abi::Resource::PrintfData) != nullptr ||
                 abi::find_binding(abi(), abi::Resource::FaultReport) != nullptr;
  // A variable may hold a pointer to anything.
  if (chosen.items() != 0)
    dispatch_ = arguments_.code().device_kernel->prepare(
        {chosen, arguments_.block(), local_bytes, has_own_variables || buffers_overlap()});
}

void Launch::check_group(const Range& range) const {
  if (!range.group)
    return;
  const abi::Extent& group = *range.group;
  const uint64_t limit = device().info().max_group_size;
  if (const auto& required = abi().required_group_size; required && *required != group)
    fail(CL_INVALID_WORK_GROUP_SIZE, "kernel '{}' requires work-groups of {}, not {}", abi().name,
         describe(*required), describe(group));
  for (uint32_t d = 0; d < 3; ++d) {
    require(group[d] <= limit, CL_INVALID_WORK_ITEM_SIZE,
            "the local size is {} in dimension {}, and the device allows {}", group[d], d, limit);
    if (group[d] == 0 || range.size[d] % group[d] != 0) [[unlikely]]
      fail(CL_INVALID_WORK_GROUP_SIZE,
           "the local size {} does not divide the global size {} of kernel '{}'",
           describe(group, std::max(range.dimensions, d + 1)),
           describe(range.size, range.dimensions), abi().name);
  }
  const uint64_t items = group[0] * group[1] * group[2];
  require(items <= limit, CL_INVALID_WORK_GROUP_SIZE,
          "a work-group has {} work-items, and the device allows {}", items, limit);
}

void Launch::hold_buffers() {
  buffers_.reserve(arguments_.slots().size());
  for (const Arguments::Slot& slot : arguments_.slots()) {
    const size_t index = buffers_.size();
    const std::string& name = abi().arguments[index].name;
    require(slot.is_set, CL_INVALID_KERNEL_ARGS, "argument {} ('{}') of kernel '{}' is not set",
            index, name, abi().name);
    buffers_.push_back(slot.buffer.lock());
    require(!slot.has_buffer || buffers_.back(), CL_INVALID_KERNEL_ARGS,
            "the buffer in argument {} ('{}') of kernel '{}' has been released", index, name,
            abi().name);
  }
}

uint64_t Launch::place_local_arguments() {
  const uint64_t wanted = arguments_.local_bytes();
  require(wanted <= device().info().local_bytes, CL_OUT_OF_RESOURCES,
          "kernel '{}' needs {} bytes of local memory, and the device has {}", abi().name, wanted,
          device().info().local_bytes);
  uint64_t end = abi().local_bytes;
  for (size_t index = 0; index < abi().arguments.size(); ++index) {
    if (abi().arguments[index].kind != abi::ArgumentKind::Local)
      continue;
    end = round_up(end, abi::base_alignment);
    arguments_.write_field(abi().arguments[index].offset, end);
    end += abi().local_argument_room(arguments_.slots()[index].local_size);
  }
  return end;
}

// Returns whether the kernel uses a variable that is not a named allocation.
bool Launch::link_variables(const Launch* previous) {
  const Executable& executable = arguments_.executable();
  const std::vector<abi::Variable>& variables = executable.module().abi.variables;
  const size_t first = abi().arguments.size();
  bool has_own = false;
  for (const abi::Binding& binding : abi().bindings) {
    if (binding.resource != abi::Resource::Variable)
      continue;
    while (buffers_.size() < first + variables.size())
      buffers_.push_back(previous != nullptr ? previous->buffers_[buffers_.size()]
                                             : executable.variable(buffers_.size() - first));
    const abi::Variable& variable = variables.at(binding.argument);
    const auto& buffer = buffers_[first + binding.argument];
    require(buffer != nullptr, CL_INVALID_KERNEL_ARGS,
            "kernel '{}' uses the named allocation '{}', and no buffer is bound to it", abi().name,
            variable.name);
    arguments_.write_field(binding.offset, address_of(buffer->data()));
    has_own |= !variable.is_extern;
  }
  return has_own;
}

bool Launch::buffers_overlap() const {
  for (auto a = buffers_.begin(); a != buffers_.end(); ++a)
    for (auto b = buffers_.begin(); *a && b != a; ++b)
      if (*b && address_of((*a)->data()) < address_of((*b)->data()) + (*b)->size() &&
          address_of((*b)->data()) < address_of((*a)->data()) + (*a)->size())
        return true;
  return false;
}

abi::AllocationRecord Launch::record_of(const abi::Allocation& allocation) const {
  if (allocation.resource == abi::Resource::Variable)
    return buffer_record(buffers_.at(abi().arguments.size() + allocation.index).get(),
                         allocation.element_size);
  if (const uint64_t size = arguments_.slots().at(allocation.index).local_size; size != 0)
    return plain_record(0, size, allocation.element_size);
  return buffer_record(buffers_[allocation.index].get(), allocation.element_size);
}

void Launch::link_metadata(const Launch* previous) {
  const abi::Binding* binding = abi::find_binding(abi(), abi::Resource::Metadata);
  if (binding == nullptr)
    return;
  for (const abi::Allocation& allocation : abi().allocations) {
    const bool stays = previous != nullptr &&
                       (allocation.resource == abi::Resource::Variable ||
                        (buffers_[allocation.index] &&
                         buffers_[allocation.index] == previous->buffers_[allocation.index]));
    records_.push_back(stays ? previous->records_[records_.size()] : record_of(allocation));
  }
  // One variable may point to another that the kernel never names.
  for (const auto& variable : std::span(buffers_).subspan(abi().arguments.size()))
    records_.push_back(buffer_record(variable.get(), 1));

  abi::MetadataHeader header{records_.size()};
  const uint64_t size = std::span(records_).size_bytes();
  metadata_ = device().allocate(sizeof header + size);
  copy_bytes(device(), metadata_->data(), &header, sizeof header);
  copy_bytes(device(), metadata_->data() + sizeof header, records_.data(), size);
  arguments_.write_field(binding->offset, address_of(metadata_->data()));
}

void Launch::run() const {
  if (dispatch_ && has_reports_)
    run_with_reports();
  else if (dispatch_)
    dispatch_->run(arguments_.block());
}

// Each run has report buffers of its own.
void Launch::run_with_reports() const {
  Bytes block = arguments_.block();
  const auto link = [&](abi::Resource resource, const Memory& memory) {
    const uint64_t address = address_of(memory.data());
    if (const abi::Binding* binding = abi::find_binding(abi(), resource))
      std::memcpy(&block[binding->offset], &address, sizeof address);
  };
  std::optional<PrintfBuffers> output;
  if (abi::find_binding(abi(), abi::Resource::PrintfData) != nullptr) {
    output.emplace(device());
    link(abi::Resource::PrintfData, output->data());
    link(abi::Resource::PrintfIndex, output->index());
  }
  std::optional<FaultBuffer> faults;
  if (abi::find_binding(abi(), abi::Resource::FaultReport) != nullptr) {
    faults.emplace(device());
    link(abi::Resource::FaultReport, faults->memory());
  }

  dispatch_->run(block);
  if (output)
    output->print(arguments_.code());
  if (faults)
    faults->report(arguments_.executable(), arguments_.code());
}

} // namespace tenon::runtime
