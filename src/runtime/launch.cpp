#include "runtime/launch.h"

#include <algorithm>
#include <cstring>

#include "abi/bindings.h"
#include "runtime/error.h"
#include "runtime/reports.h"

namespace tenon::runtime {
namespace {

std::string describe(const abi::Extent& extent, uint32_t dimensions = 3) {
  return fmt::format("{}", fmt::join(extent.begin(), extent.begin() + dimensions, " x "));
}

std::optional<abi::Extent> required_group(const abi::KernelAbi& kernel) {
  if (kernel.required_group_size || kernel.required_sub_group_count == 0)
    return kernel.required_group_size;
  return abi::Extent{uint64_t{kernel.required_sub_group_count} * kernel.sub_group_size, 1, 1};
}

void check_group(const abi::KernelAbi& kernel, const DeviceInfo& device, const Range& range) {
  const abi::Extent& group = *range.group;
  if (const auto& required = kernel.required_group_size; required && *required != group)
    fail(CL_INVALID_WORK_GROUP_SIZE, "kernel '{}' requires work-groups of {}, not {}", kernel.name,
         describe(*required), describe(group));
  for (uint32_t d = 0; d < 3; ++d) {
    require(group[d] <= device.max_group_extent[d], CL_INVALID_WORK_ITEM_SIZE,
            "the local size is {} in dimension {}, and the device allows {}", group[d], d,
            device.max_group_extent[d]);
    require(group[d] != 0, CL_INVALID_WORK_GROUP_SIZE, "the local size is 0 in dimension {}", d);
    if (!kernel.allows_non_uniform_groups && range.size[d] % group[d] != 0) [[unlikely]]
      fail(CL_INVALID_WORK_GROUP_SIZE,
           "the local size {} does not divide the global size {} of kernel '{}', which was built "
           "for uniform work-groups",
           describe(group, std::max(range.dimensions, d + 1)),
           describe(range.size, range.dimensions), kernel.name);
  }
  const uint64_t items = abi::product(group);
  require(items <= device.max_group_size, CL_INVALID_WORK_GROUP_SIZE,
          "a work-group has {} work-items, and the device allows {}", items, device.max_group_size);
  if (const uint32_t count = kernel.required_sub_group_count; count != 0)
    require(divide_up(items, std::max(kernel.sub_group_size, 1U)) == count,
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel '{}' requires {} sub-groups of {} work-items, and a work-group has {}",
            kernel.name, count, kernel.sub_group_size, items);
}

abi::AllocationRecord plain_record(uint64_t address, uint64_t bytes, uint64_t element_size) {
  return {address, bytes, bytes, element_size, {bytes / std::max<uint64_t>(element_size, 1), 1, 1}};
}

// Nobody knows where the application's own allocations end, so all but null's pages counts as one.
abi::AllocationRecord system_record(uint64_t element_size) {
  constexpr uint64_t everything = uint64_t{1} << 62;
  return {uint64_t{1} << 16, everything, everything, element_size, {}};
}

abi::AllocationRecord buffer_record(const Buffer* buffer, uint64_t address, uint64_t element_size) {
  if (buffer == nullptr)
    return {};
  auto record = plain_record(address, buffer->used_size(), element_size);
  if ((buffer->flags() & CL_MEM_READ_ONLY) != 0)
    record.writable_bytes = 0;
  if (const auto shape = buffer->shape()) {
    record.element_size = shape->element_size;
    std::ranges::copy(shape->size, record.shape);
  }
  return record;
}

abi::ImageFormat format_of(const ImageLayout& image) {
  return {image.format.image_channel_order, image.format.image_channel_data_type};
}

void construct_variables(const std::shared_ptr<Executable>& executable) {
  executable->initialize_once([&](const KernelCode& initializer) {
    const Launch launch(Arguments(executable, initializer), Range());
    launch.gather(executable->device());
    launch.run(executable->device());
  });
}

} // namespace

Launch::Launch(const Arguments& arguments, const Launch* previous)
    : executable_(arguments.shared_executable()), code_(arguments.code()),
      block_(arguments.block()), operands_(arguments.slots().size()),
      indirect_count_(arguments.indirect().pointers.size()), local_bytes_(abi().local_bytes) {
  for (uint32_t index = 0; const Arguments::Slot& slot : arguments.slots())
    link_argument(index++, slot);
  if (local_bytes_ != 0)
    require(arguments.local_bytes() <= device().info().local_bytes, CL_OUT_OF_RESOURCES,
            "kernel '{}' needs {} bytes of local memory, and the device has {}", abi().name,
            arguments.local_bytes(), device().info().local_bytes);
  if (code_.uses_variables)
    link_variables(previous);
  for (const void* pointer : arguments.indirect().pointers)
    hold_svm(operands_.emplace_back(), pointer);
  if (code_.has_metadata)
    link_tables(arguments, previous);
}

Launch::Launch(const Arguments& arguments, const Range& range, const Launch* previous)
    : Launch(arguments, previous) {
  Range chosen = range;
  if (!chosen.group)
    chosen.group = required_group(abi());
  if (chosen.group)
    check_group(abi(), device().info(), chosen);
  items_ = chosen.items();
  if (items_ == 0)
    return;
  if (executable_->has_initializer() && !abi().is_initializer)
    construct_variables(executable_);
  dispatch_ = code_.device_kernel->prepare(facts(chosen));
}

abi::Extent Launch::suggest_group(const Arguments& arguments, const Range& range) {
  const Launch launch(arguments, nullptr);
  const auto required = required_group(launch.abi());
  return required ? *required : launch.code_.device_kernel->suggest_group(launch.facts(range));
}

LaunchFacts Launch::facts(const Range& range) const {
  return {range, block_, local_bytes_, has_hidden_aliases_ || operands_overlap(),
          opaque_arguments_};
}

void Launch::write_field(uint32_t offset, uint64_t value) {
  std::memcpy(block_.data() + offset, &value, sizeof value);
}

// A kernel may cast const away, so only flags and address spaces make an operand read-only.
void Launch::hold(Operand& operand, std::shared_ptr<Buffer> buffer, bool is_only_read) {
  if (!buffer)
    return;
  is_only_read |= (buffer->flags() & CL_MEM_READ_ONLY) != 0;
  uses_svm_ |= buffer->is_svm();
  may_move_ |= buffer->may_move();
  operand.address = device().kernel_address(buffer->address(device()));
  operand.access = is_only_read ? Access::Read : Access::Write;
  operand.buffer = std::move(buffer);
}

void Launch::hold_svm(Operand& operand, const void* pointer, bool is_only_read) {
  require(pointer == nullptr || device().info().svm != 0, CL_INVALID_OPERATION,
          "kernel '{}' is given shared virtual memory, which the device does not have", abi().name);
  hold(operand, executable_->context().svm().find(pointer).allocation, is_only_read);
  if (operand.buffer || pointer == nullptr)
    return;
  require((device().info().svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0, CL_INVALID_OPERATION,
          "kernel '{}' is given the pointer {}, which lies in no allocation from clSVMAlloc, and "
          "the device cannot reach other memory",
          abi().name, pointer);
  uses_svm_ = has_hidden_aliases_ = true;
}

void Launch::link_argument(uint32_t index, const Arguments::Slot& slot) {
  const abi::Argument& argument = abi().arguments[index];
  Operand& operand = operands_[index];
  const bool is_only_read = argument.space == abi::AddressSpace::Constant ||
                            argument.access == abi::ImageAccess::ReadOnly;
  if (slot.has_buffer) {
    hold(operand, slot.buffer.lock(), is_only_read);
    if (!operand.buffer)
      fail(CL_INVALID_KERNEL_ARGS,
           "the memory object in argument {} ('{}') of kernel '{}' has been released", index,
           argument.name, abi().name);
  } else if (slot.svm_pointer != nullptr) {
    hold_svm(operand, slot.svm_pointer, is_only_read);
  } else if (!slot.is_set) {
    fail(CL_INVALID_KERNEL_ARGS, "argument {} ('{}') of kernel '{}' is not set", index,
         argument.name, abi().name);
  }

  switch (argument.kind) {
  case abi::ArgumentKind::Value:
    break;
  case abi::ArgumentKind::Buffer:
    write_field(argument.offset, slot.has_buffer ? operand.address : address_of(slot.svm_pointer));
    break;
  case abi::ArgumentKind::Local:
    local_bytes_ = round_up(local_bytes_, abi::base_alignment);
    write_field(argument.offset, local_bytes_);
    local_bytes_ += abi().local_argument_room(slot.local_size);
    break;
  case abi::ArgumentKind::Image:
    write_field(argument.offset, operand.address);
    append_object(opaque_arguments_.emplace_back(index).value, format_of(*operand.buffer->image()));
    break;
  case abi::ArgumentKind::Sampler:
    const auto value = block_.begin() + argument.offset;
    opaque_arguments_.push_back({index, Bytes(value, value + argument.size)});
    break;
  }
}

void Launch::link_variables(const Launch* previous) {
  const std::vector<abi::Variable>& variables = executable_->module().abi.variables;
  const size_t first = operands_.size();
  if (previous != nullptr) {
    for (const Operand& kept : std::span(previous->operands_).subspan(first, variables.size()))
      hold(operands_.emplace_back(), kept.buffer);
  } else {
    for (auto& buffer : executable_->variables().buffers())
      hold(operands_.emplace_back(), std::move(buffer));
  }
  for (const abi::Binding& binding : abi().bindings) {
    if (binding.resource != abi::Resource::Variable)
      continue;
    const abi::Variable& variable = variables.at(binding.argument);
    const Operand& operand = operands_[first + binding.argument];
    require(operand.buffer != nullptr, CL_INVALID_KERNEL_ARGS,
            "kernel '{}' uses the named allocation '{}', and no buffer is bound to it", abi().name,
            variable.name);
    write_field(binding.offset, operand.address);
    has_hidden_aliases_ |= !variable.is_extern; // It may hold a pointer to anything.
  }
}

bool Launch::operands_overlap() const {
  // On a GPU, "no alias" also rules out pointers that the kernel finds in memory.
  if (uses_svm_ && !device().info().is_host)
    return true;
  const auto end = operands_.end() - indirect_count_; // Those may be thousands.
  for (auto a = operands_.begin(); a != end; ++a)
    for (auto b = a + 1; a->buffer && b != operands_.end(); ++b)
      if (b->buffer && a->address < b->address + b->buffer->size() &&
          b->address < a->address + a->buffer->size())
        return true;
  return false;
}

abi::AllocationRecord Launch::record_of(const Arguments& arguments,
                                        const abi::Allocation& allocation) const {
  const bool is_variable = allocation.resource == abi::Resource::Variable;
  const Operand& operand =
      operands_.at((is_variable ? abi().arguments.size() : 0) + allocation.index);
  if (!is_variable && !operand.buffer) {
    const Arguments::Slot& slot = arguments.slots().at(allocation.index);
    if (abi().arguments[allocation.index].kind == abi::ArgumentKind::Local)
      return plain_record(0, slot.local_size, allocation.element_size);
    if (slot.svm_pointer != nullptr)
      return system_record(allocation.element_size);
  }
  return buffer_record(operand.buffer.get(), operand.address, allocation.element_size);
}

void Launch::list_records(const Arguments& arguments, const Launch* previous) {
  for (const abi::Allocation& allocation : abi().allocations) {
    const bool stays =
        previous != nullptr &&
        (allocation.resource == abi::Resource::Variable ||
         (operands_[allocation.index].buffer &&
          operands_[allocation.index].buffer == previous->operands_[allocation.index].buffer));
    records_.push_back(stays ? previous->records_[records_.size()]
                             : record_of(arguments, allocation));
  }
  // Stored pointers may lead to memory that the kernel never names.
  for (const Operand& operand : std::span(operands_).subspan(abi().arguments.size()))
    records_.push_back(buffer_record(operand.buffer.get(), operand.address, 1));
  if ((device().info().svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0 &&
      arguments.indirect().uses_system_memory.value_or(uses_svm_))
    records_.push_back(system_record(1));
}

// The metadata, and after it the images' records.
void Launch::link_tables(const Arguments& arguments, const Launch* previous) {
  list_records(arguments, previous);
  Bytes tables;
  append_object(tables, abi::MetadataHeader{records_.size()});
  for (const abi::AllocationRecord& record : records_)
    append_object(tables, record);
  const uint64_t images_offset = tables.size();
  for (size_t index = 0; index < abi().arguments.size(); ++index) {
    if (abi().arguments[index].kind != abi::ArgumentKind::Image)
      continue;
    const ImageLayout& image = *operands_[index].buffer->image();
    append_object(tables, abi::ImageRecord{image.row_pitch, image.slice_pitch, format_of(image)});
  }
  tables_ = executable_->uploads().upload(std::move(tables));
  const uint64_t address = device().kernel_address(tables_->data());
  write_field(abi::find_binding(abi(), abi::Resource::Metadata)->offset, address);
  if (const abi::Binding* images = abi::find_binding(abi(), abi::Resource::Images))
    write_field(images->offset, address + images_offset);
}

bool Launch::is_brief() const {
  return !dispatch_ || (dispatch_->is_brief() && (!code_.has_reports || device().info().is_host));
}

void Launch::gather(Stream& stream) const {
  if (!may_move_)
    return;
  for (const auto& [buffer, address, access] : operands_)
    if (buffer)
      buffer->gather(stream, device(), {0, buffer->used_size(), access});
}

void Launch::run(Stream& stream) const {
  if (dispatch_ && code_.has_reports)
    run_with_reports(stream);
  else if (dispatch_)
    stream.launch(*dispatch_, block_);
}

// Each run has report buffers of its own.
void Launch::run_with_reports(Stream& stream) const {
  Bytes block = block_;
  const auto link = [&](abi::Resource resource, const Memory& memory) {
    const uint64_t address = device().kernel_address(memory.data());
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

  stream.launch(*dispatch_, block);
  stream.wait();
  if (output)
    output->print(code_);
  if (faults)
    faults->report(*executable_, code_);
}

} // namespace tenon::runtime
