#include "api/call.h"
#include "api/info.h"
#include "api/range.h"
#include "runtime/launch.h"

namespace tenon::api {
namespace {

using runtime::Arguments;

cl_kernel_arg_address_qualifier address_qualifier(const abi::Argument& argument) {
  switch (argument.space) {
  case abi::AddressSpace::Global:
    return CL_KERNEL_ARG_ADDRESS_GLOBAL;
  case abi::AddressSpace::Constant:
    return CL_KERNEL_ARG_ADDRESS_CONSTANT;
  case abi::AddressSpace::Local:
    return CL_KERNEL_ARG_ADDRESS_LOCAL;
  default:
    return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_type_qualifier type_qualifier(const abi::Argument& argument) {
  const bool is_const = argument.is_const || argument.space == abi::AddressSpace::Constant;
  return (is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) |
         (argument.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (argument.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

cl_int enqueue_launch(const char* name, cl_command_type type, cl_command_queue queue_handle,
                      cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                      const size_t* size, const size_t* group, cl_uint count,
                      const cl_event* events, cl_event* event) {
  return entry(name, [&](Call& call) {
    Queue& queue = call.use(queue_handle);
    const Arguments& arguments = call.use(kernel).arguments();
    const runtime::Range range = checked_range(dimensions, offset, size, group);
    const WaitList wait_list = call.wait_list(count, events);
    submit(queue, type, std::make_unique<runtime::Launch>(arguments, range), wait_list, event);
  });
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_kernel clCreateKernel(cl_program handle, const char* name, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Program& program = call.use(handle);
    const auto executable = program.executable();
    require(name != nullptr, CL_INVALID_VALUE, "the name is null");
    for (const auto& code : executable->kernels())
      if (code.abi.name == name)
        return create<Kernel>(program, Arguments(executable, code));
    fail(CL_INVALID_KERNEL_NAME, "the program has no kernel '{}'", name);
  });
}

cl_int clCreateKernelsInProgram(cl_program handle, cl_uint room, cl_kernel* kernels,
                                cl_uint* count) {
  return entry(__func__, [&](Call& call) {
    Program& program = call.use(handle);
    const auto executable = program.executable();
    const auto& codes = executable->kernels();
    if (kernels != nullptr) {
      require(room >= codes.size(), CL_INVALID_VALUE,
              "the program has {} kernels, and there is room for {}", codes.size(), room);
      for (const auto& code : codes)
        *kernels++ = create<Kernel>(program, Arguments(executable, code));
    }
    if (count != nullptr)
      *count = codes.size();
  });
}

cl_kernel clCloneKernel(cl_kernel handle, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Kernel& kernel = call.use(handle);
    return create<Kernel>(kernel.program(), kernel.arguments());
  });
}

cl_int clRetainKernel(cl_kernel kernel) {
  return retain(__func__, kernel);
}

cl_int clReleaseKernel(cl_kernel kernel) {
  return release(__func__, kernel, CL_INVALID_KERNEL);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return entry(__func__, [&](Call& call) { call.use(kernel).arguments().set(index, size, value); });
}

cl_int clGetKernelInfo(cl_kernel handle, cl_kernel_info name, size_t room, void* value,
                       size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Kernel& kernel = call.use(handle);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
      return answer.text(kernel.abi().name);
    case CL_KERNEL_NUM_ARGS:
      return answer.value<cl_uint>(kernel.abi().arguments.size());
    case CL_KERNEL_REFERENCE_COUNT:
      return answer.value<cl_uint>(kernel.references());
    case CL_KERNEL_CONTEXT:
      return answer.value<cl_context>(&kernel.context());
    case CL_KERNEL_PROGRAM:
      return answer.value<cl_program>(&kernel.program());
    case CL_KERNEL_ATTRIBUTES:
      return answer.text(kernel.abi().attributes);
    }
    refuse_query(name);
  });
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                          void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const tenon::abi::Argument& argument = call.use(kernel).arguments().declared(index);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return answer.value<cl_kernel_arg_address_qualifier>(address_qualifier(argument));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return answer.value<cl_kernel_arg_access_qualifier>(CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_NAME:
      return answer.text(argument.type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return answer.value<cl_kernel_arg_type_qualifier>(type_qualifier(argument));
    case CL_KERNEL_ARG_NAME:
      return answer.text(argument.name);
    }
    refuse_query(name);
  });
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void* value,
                                size_t* size) {
  return entry(__func__, [&](Call& call) {
    Kernel& kernel = call.use(handle);
    const auto& info = (device != nullptr ? call.use(device) : kernel.context().device()).info();
    const auto& required = kernel.abi().required_group_size;
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return answer.value<size_t>(info.max_group_size);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
      return answer.value<tenon::abi::Extent>(required.value_or(tenon::abi::Extent{}));
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return answer.value<cl_ulong>(kernel.arguments().local_bytes());
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return answer.value<size_t>(info.group_size_multiple);
    case CL_KERNEL_PRIVATE_MEM_SIZE:
      return answer.value<cl_ulong>(kernel.abi().private_bytes);
    }
    refuse_query(name);
  });
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* size, const size_t* group,
                              cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue_launch(__func__, CL_COMMAND_NDRANGE_KERNEL, queue, kernel, dimensions, offset,
                        size, group, count, events, event);
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                     const cl_event* events, cl_event* event) {
  const size_t one = 1;
  return enqueue_launch(__func__, CL_COMMAND_TASK, queue, kernel, 1, nullptr, &one, &one, count,
                        events, event);
}
