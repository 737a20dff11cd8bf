#include "api/command_buffer.h"

#include <unordered_map>

#include "api/call.h"
#include "api/info.h"
#include "api/range.h"
#include "api/transfers.h"
#include "runtime/command_buffer.h"

namespace tenon::api {
namespace {

using runtime::CommandBuffer;
using runtime::RecordedLaunch;

CommandBuffer& use(Call& call, cl_command_buffer_khr handle) {
  return call.find<CommandBuffer>(handle, CL_INVALID_COMMAND_BUFFER_KHR, "command buffer");
}

bool promises_group_counts(std::optional<cl_properties> assertions) {
  require(assertions.value_or(0) <= CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR,
          CL_INVALID_VALUE, "{:#x} is not a valid set of assertions", assertions.value_or(0));
  return assertions.value_or(0) != 0;
}

// What all the functions that record take.
struct Recording {
  const char* name;
  cl_command_buffer_khr buffer;
  cl_command_queue queue;
  const cl_command_properties_khr* properties;
  cl_uint wait_count;
  const cl_sync_point_khr* wait_list;
  cl_sync_point_khr* sync_point;
  cl_mutable_command_khr* mutable_handle;
};

// A step's synchronisation point is its number, counted from 1.
template <class AddStep>
cl_int record_step(const Recording& how, const AddStep& add_step) {
  return entry(how.name, [&](Call& call) {
    CommandBuffer& buffer = use(call, how.buffer);
    require(how.queue == nullptr, CL_INVALID_COMMAND_QUEUE,
            "the queue must be null: a command buffer has only one");
    require(!buffer.is_finalized(), CL_INVALID_OPERATION, "the command buffer has been finalized");
    require((how.wait_count == 0) == (how.wait_list == nullptr),
            CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
            "the wait list must be null if, and only if, its length is 0");
    for (const cl_sync_point_khr point : std::span(how.wait_list, how.wait_count))
      require(point >= 1 && point <= buffer.step_count(), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
              "{} is not a synchronization point of this command buffer", point);
    add_step(call, buffer);
    if (how.sync_point != nullptr)
      *how.sync_point = buffer.step_count();
  });
}

template <class MakeCommand>
cl_int record(const Recording& how, const MakeCommand& make_command) {
  return record_step(how, [&](Call& call, CommandBuffer& buffer) {
    const Properties<cl_command_properties_khr> none(how.properties, {}, CL_INVALID_VALUE);
    require(how.mutable_handle == nullptr, CL_INVALID_VALUE, "only a launch can be mutable");
    buffer.record(make_command(call, buffer.queue()));
  });
}

void apply(const cl_mutable_dispatch_config_khr& config, CommandBuffer::Update& update) {
  const auto allow = [&](bool is_wanted, cl_bitfield field, const char* what) {
    require(!is_wanted || (update.launch->options.updatable_fields & field) != 0,
            CL_INVALID_OPERATION, "the launch was not recorded with mutable {}", what);
  };
  allow(config.num_args != 0 || config.num_svm_args != 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
        "arguments");
  allow(config.num_exec_infos != 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution info");
  allow(config.global_work_offset != nullptr, CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "offsets");
  allow(config.global_work_size != nullptr, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global sizes");
  allow(config.local_work_size != nullptr, CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local sizes");
  require((config.num_args == 0) == (config.arg_list == nullptr) &&
              (config.num_svm_args == 0) == (config.arg_svm_list == nullptr) &&
              (config.num_exec_infos == 0) == (config.exec_info_list == nullptr),
          CL_INVALID_VALUE, "a list must be null if, and only if, its length is 0");

  runtime::Range& range = update.setup.range;
  require(config.work_dim == 0 || config.work_dim == range.dimensions, CL_INVALID_OPERATION,
          "the launch was recorded with {} dimensions, not {}", range.dimensions, config.work_dim);
  const auto either = [](const size_t* given, const size_t* old) {
    return given != nullptr ? given : old;
  };
  range =
      checked_range(range.dimensions, either(config.global_work_offset, range.offset.data()),
                    either(config.global_work_size, range.size.data()),
                    either(config.local_work_size, range.group ? range.group->data() : nullptr));
  for (const cl_mutable_dispatch_arg_khr& argument : std::span(config.arg_list, config.num_args))
    update.setup.arguments.set(argument.arg_index, argument.arg_size, argument.arg_value);
  for (const auto& argument : std::span(config.arg_svm_list, config.num_svm_args))
    update.setup.arguments.set_svm_pointer(argument.arg_index, argument.arg_value);
  for (const auto& info : std::span(config.exec_info_list, config.num_exec_infos)) {
    require_addressable(info.param_value_size);
    update.setup.arguments.set_exec_info(info.param_name, info.param_value_size, info.param_value);
  }
}

cl_uint state_of(const CommandBuffer& buffer) {
  if (!buffer.is_finalized())
    return CL_COMMAND_BUFFER_STATE_RECORDING_KHR;
  return buffer.lacks_arguments() ? CL_COMMAND_BUFFER_STATE_FINALIZED_KHR
                                  : CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR;
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_command_buffer_khr clCreateCommandBufferKHR(cl_uint count, const cl_command_queue* queues,
                                               const cl_command_buffer_properties_khr* list,
                                               cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    require(count == 1 && queues != nullptr, CL_INVALID_VALUE, "there must be exactly one queue");
    Queue& queue = call.use(queues[0]);
    const Properties<cl_command_buffer_properties_khr> properties(
        list, {CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR},
        CL_INVALID_VALUE);
    const cl_bitfield flags = properties.find(CL_COMMAND_BUFFER_FLAGS_KHR).value_or(0);
    require(flags <= (CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR),
            CL_INVALID_VALUE, "{:#x} is not a valid set of flags", flags);
    return create<CommandBuffer>(
        queue, CommandBuffer::Options{(flags & CL_COMMAND_BUFFER_MUTABLE_KHR) != 0,
                                      promises_group_counts(properties.find(
                                          CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR)),
                                      properties.copy()});
  });
}

cl_int clRetainCommandBufferKHR(cl_command_buffer_khr buffer) {
  return entry(__func__, [&](Call& call) { use(call, buffer).retain(); });
}

cl_int clReleaseCommandBufferKHR(cl_command_buffer_khr buffer) {
  return entry(__func__, [&](Call& call) {
    require(use(call, buffer).release(), CL_INVALID_COMMAND_BUFFER_KHR,
            "it has been released more often than retained");
  });
}

cl_int clFinalizeCommandBufferKHR(cl_command_buffer_khr handle) {
  return entry(__func__, [&](Call& call) {
    CommandBuffer& buffer = use(call, handle);
    require(!buffer.is_finalized(), CL_INVALID_OPERATION, "it has been finalized before");
    buffer.finalize();
  });
}

cl_int clEnqueueCommandBufferKHR(cl_uint queue_count, cl_command_queue* queues,
                                 cl_command_buffer_khr handle, cl_uint count,
                                 const cl_event* events, cl_event* event) {
  return entry(__func__, [&](Call& call) {
    const CommandBuffer& buffer = use(call, handle);
    require(buffer.is_finalized(), CL_INVALID_OPERATION, "it has not been finalized");
    require(!buffer.lacks_arguments(), CL_INVALID_OPERATION,
            "a recorded launch has arguments that are not set");
    require(queue_count == (queues != nullptr ? 1 : 0), CL_INVALID_VALUE,
            "the list of queues must have one queue, or be null");
    Queue& queue = queues != nullptr ? call.use(queues[0]) : buffer.queue();
    require(&queue.device() == &buffer.queue().device(), CL_INVALID_DEVICE,
            "the queue's device is not the one that the commands were recorded for");
    submit(queue, CL_COMMAND_COMMAND_BUFFER_KHR, buffer.replay(), call.wait_list(count, events),
           event);
  });
}

cl_int clCommandBarrierWithWaitListKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                                       const cl_command_properties_khr* properties, cl_uint count,
                                       const cl_sync_point_khr* points, cl_sync_point_khr* point,
                                       cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [](Call&, Queue&) { return nullptr; });
}

cl_int clCommandCopyBufferKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                              const cl_command_properties_khr* properties, cl_mem from, cl_mem to,
                              size_t from_offset, size_t to_offset, size_t size, cl_uint count,
                              const cl_sync_point_khr* points, cl_sync_point_khr* point,
                              cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_copy(owner, call.use(from), call.use(to), from_offset, to_offset,
                                      size);
                });
}

cl_int clCommandCopyBufferRectKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                                  const cl_command_properties_khr* properties, cl_mem from,
                                  cl_mem to, const size_t* from_origin, const size_t* to_origin,
                                  const size_t* region, size_t from_row, size_t from_slice,
                                  size_t to_row, size_t to_slice, cl_uint count,
                                  const cl_sync_point_khr* points, cl_sync_point_khr* point,
                                  cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_copy(owner, call.use(from), call.use(to),
                                      {from_origin, from_row, from_slice},
                                      {to_origin, to_row, to_slice}, region);
                });
}

cl_int clCommandFillBufferKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                              const cl_command_properties_khr* properties, cl_mem target,
                              const void* pattern, size_t pattern_size, size_t offset, size_t size,
                              cl_uint count, const cl_sync_point_khr* points,
                              cl_sync_point_khr* point, cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_fill(owner, call.use(target), pattern, pattern_size, offset, size);
                });
}

cl_int clCommandCopyBufferToImageKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                                     const cl_command_properties_khr* properties, cl_mem from,
                                     cl_mem to, size_t offset, const size_t* origin,
                                     const size_t* region, cl_uint count,
                                     const cl_sync_point_khr* points, cl_sync_point_khr* point,
                                     cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_buffer_to_image(owner, call.use(from), call.use(to), offset,
                                                 origin, region);
                });
}

cl_int clCommandCopyImageKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                             const cl_command_properties_khr* properties, cl_mem from, cl_mem to,
                             const size_t* from_origin, const size_t* to_origin,
                             const size_t* region, cl_uint count, const cl_sync_point_khr* points,
                             cl_sync_point_khr* point, cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_image_copy(owner, call.use(from), call.use(to), from_origin,
                                            to_origin, region);
                });
}

cl_int clCommandCopyImageToBufferKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                                     const cl_command_properties_khr* properties, cl_mem from,
                                     cl_mem to, const size_t* origin, const size_t* region,
                                     size_t offset, cl_uint count, const cl_sync_point_khr* points,
                                     cl_sync_point_khr* point, cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_image_to_buffer(owner, call.use(from), call.use(to), origin,
                                                 region, offset);
                });
}

cl_int clCommandFillImageKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                             const cl_command_properties_khr* properties, cl_mem image,
                             const void* color, const size_t* origin, const size_t* region,
                             cl_uint count, const cl_sync_point_khr* points,
                             cl_sync_point_khr* point, cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call& call, Queue& owner) {
                  return checked_image_fill(owner, call.use(image), color, origin, region);
                });
}

cl_int clCommandSVMMemcpyKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                             const cl_command_properties_khr* properties, void* to,
                             const void* from, size_t size, cl_uint count,
                             const cl_sync_point_khr* points, cl_sync_point_khr* point,
                             cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call&, Queue& owner) { return checked_svm_copy(owner, to, from, size); });
}

cl_int clCommandSVMMemFillKHR(cl_command_buffer_khr buffer, cl_command_queue queue,
                              const cl_command_properties_khr* properties, void* to,
                              const void* pattern, size_t pattern_size, size_t size, cl_uint count,
                              const cl_sync_point_khr* points, cl_sync_point_khr* point,
                              cl_mutable_command_khr* handle) {
  return record({__func__, buffer, queue, properties, count, points, point, handle},
                [&](Call&, Queue& owner) {
                  return checked_svm_fill(owner, to, pattern, pattern_size, size);
                });
}

cl_int clCommandNDRangeKernelKHR(cl_command_buffer_khr buffer_handle, cl_command_queue queue,
                                 const cl_command_properties_khr* list, cl_kernel kernel_handle,
                                 cl_uint dimensions, const size_t* offset, const size_t* size,
                                 const size_t* group, cl_uint count,
                                 const cl_sync_point_khr* points, cl_sync_point_khr* point,
                                 cl_mutable_command_khr* handle) {
  const Recording how{__func__, buffer_handle, queue, list, count, points, point, handle};
  return record_step(how, [&](Call& call, CommandBuffer& buffer) {
    Kernel& kernel = call.use(kernel_handle);
    const Properties<cl_command_properties_khr> properties(
        list, {CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR},
        CL_INVALID_VALUE);
    const cl_bitfield fields =
        properties.find(CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR).value_or(updatable_fields);
    require((fields & ~updatable_fields) == 0, CL_INVALID_OPERATION,
            "the fields {:#x} cannot be updated on this device", fields & ~updatable_fields);
    const bool promises = promises_group_counts(properties.find(CL_MUTABLE_DISPATCH_ASSERTS_KHR));
    require(group != nullptr || !(promises || buffer.options().promises_group_counts),
            CL_INVALID_VALUE, "an assertion about the number of work-groups needs a local size");

    const bool can_get_arguments_later =
        buffer.options().is_mutable && (fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR) != 0;
    RecordedLaunch& launch = buffer.record(kernel, checked_range(dimensions, offset, size, group),
                                           {fields, properties.copy()}, can_get_arguments_later);
    if (handle != nullptr)
      *handle = &launch;
  });
}

cl_int clUpdateMutableCommandsKHR(cl_command_buffer_khr handle, cl_uint count,
                                  const cl_command_buffer_update_type_khr* types,
                                  const void** configs) {
  return entry(__func__, [&](Call& call) {
    CommandBuffer& buffer = use(call, handle);
    require(buffer.is_finalized(), CL_INVALID_OPERATION, "it has not been finalized");
    require(buffer.options().is_mutable, CL_INVALID_OPERATION,
            "it was not created with CL_COMMAND_BUFFER_MUTABLE_KHR");
    require((count == 0) == (types == nullptr) && (count == 0) == (configs == nullptr),
            CL_INVALID_VALUE, "the lists must be null if, and only if, their length is 0");
    std::vector<CommandBuffer::Update> updates;
    std::unordered_map<RecordedLaunch*, size_t> places;
    for (cl_uint i = 0; i < count; ++i) {
      require(types[i] == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR && configs[i] != nullptr,
              CL_INVALID_VALUE, "update {} is null, or of an unknown type", i);
      const auto& config = *static_cast<const cl_mutable_dispatch_config_khr*>(configs[i]);
      auto& launch =
          call.find<RecordedLaunch>(config.command, CL_INVALID_MUTABLE_COMMAND_KHR, "command");
      require(&launch.owner == &buffer, CL_INVALID_MUTABLE_COMMAND_KHR,
              "the command belongs to another command buffer");
      const auto [place, is_new] = places.emplace(&launch, updates.size());
      if (is_new)
        updates.push_back({&launch, launch.setup});
      apply(config, updates[place->second]);
    }
    buffer.update(updates);
  });
}

cl_int clGetCommandBufferInfoKHR(cl_command_buffer_khr handle, cl_uint name, size_t room,
                                 void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const CommandBuffer& buffer = use(call, handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_COMMAND_BUFFER_NUM_QUEUES_KHR:
      return answer.value<cl_uint>(1);
    case CL_COMMAND_BUFFER_QUEUES_KHR:
      return answer.value<cl_command_queue>(&buffer.queue());
    case CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR:
      return answer.value<cl_uint>(buffer.references());
    case CL_COMMAND_BUFFER_STATE_KHR:
      return answer.value<cl_uint>(state_of(buffer));
    case CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR:
      return answer.list(buffer.options().properties);
    case CL_COMMAND_BUFFER_CONTEXT_KHR:
      return answer.value<cl_context>(&buffer.context());
    }
    refuse_query(name);
  });
}

cl_int clGetMutableCommandInfoKHR(cl_mutable_command_khr handle, cl_uint name, size_t room,
                                  void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const auto& launch =
        call.find<RecordedLaunch>(handle, CL_INVALID_MUTABLE_COMMAND_KHR, "command");
    const tenon::runtime::Range& range = launch.setup.range;
    const Answer answer(room, value, size);
    const auto answer_sizes = [&](const tenon::abi::Extent& sizes) {
      answer.bytes(sizes.data(), range.dimensions * sizeof(size_t));
    };
    switch (name) {
    case CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR:
      return answer.value<cl_command_queue>(&launch.owner.queue());
    case CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR:
      return answer.value<cl_command_buffer_khr>(&launch.owner);
    case CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR:
      return answer.value<cl_command_type>(CL_COMMAND_NDRANGE_KERNEL);
    case CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR:
      return answer.list(launch.options.properties);
    case CL_MUTABLE_DISPATCH_KERNEL_KHR:
      return answer.value<cl_kernel>(launch.kernel.get());
    case CL_MUTABLE_DISPATCH_DIMENSIONS_KHR:
      return answer.value<cl_uint>(range.dimensions);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR:
      return answer_sizes(range.offset);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR:
      return answer_sizes(range.size);
    case CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR:
      return answer_sizes(range.group.value_or(tenon::abi::Extent{}));
    }
    refuse_query(name);
  });
}
