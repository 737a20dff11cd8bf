#include "api/call.h"
#include "api/info.h"
#include "api/range.h"
#include "runtime/launch.h"

namespace tenon::api {
namespace {

using runtime::Arguments;
using Executables = std::vector<std::shared_ptr<runtime::Executable>>;

// One for each executable that has the kernel.
std::vector<Arguments> arguments_for(const Executables& executables, std::string_view name) {
  std::vector<Arguments> arguments;
  for (const auto& executable : executables)
    if (const runtime::KernelCode* code = executable->find_kernel(name))
      arguments.emplace_back(executable, *code);
  return arguments;
}

bool agree(const std::vector<Arguments>& arguments, const Executables& executables) {
  const auto signature = [](const abi::Argument& argument) {
    return std::tie(argument.kind, argument.space, argument.size, argument.type_name,
                    argument.access);
  };
  return arguments.size() == executables.size() &&
         std::ranges::all_of(arguments, [&](const Arguments& other) {
           return std::ranges::equal(other.code().abi.arguments,
                                     arguments.front().code().abi.arguments, {}, signature,
                                     signature);
         });
}

// In the order of abi::ImageAccess.
constexpr auto access_qualifiers = std::to_array<cl_kernel_arg_access_qualifier>(
    {CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
     CL_KERNEL_ARG_ACCESS_READ_WRITE});

cl_kernel_arg_address_qualifier address_qualifier(const abi::Argument& argument) {
  if (argument.kind == abi::ArgumentKind::Image)
    return CL_KERNEL_ARG_ADDRESS_GLOBAL;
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
    const Arguments& arguments = call.use(kernel).arguments(queue.device());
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
    const Executables executables = program.executables();
    require(name != nullptr, CL_INVALID_VALUE, "the name is null");
    std::vector<Arguments> arguments = arguments_for(executables, name);
    require(!arguments.empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel '{}'", name);
    require(agree(arguments, executables), CL_INVALID_KERNEL_DEFINITION,
            "kernel '{}' does not have the same arguments on all devices", name);
    return create<Kernel>(program, std::move(arguments));
  });
}

cl_int clCreateKernelsInProgram(cl_program handle, cl_uint room, cl_kernel* kernels,
                                cl_uint* count) {
  return entry(__func__, [&](Call& call) {
    Program& program = call.use(handle);
    const Executables executables = program.executables();
    std::vector<std::vector<Arguments>> found;
    for (const auto& code : executables.front()->kernels())
      if (auto arguments = arguments_for(executables, code.abi.name); agree(arguments, executables))
        found.push_back(std::move(arguments));
    if (kernels != nullptr) {
      require(room >= found.size(), CL_INVALID_VALUE,
              "the program has {} kernels, and there is room for {}", found.size(), room);
      std::vector<std::shared_ptr<Kernel>> made; // All or none.
      made.reserve(found.size());
      for (auto& arguments : found)
        made.push_back(make_object<Kernel>(program, std::move(arguments)));
      std::ranges::transform(made, kernels, hand_out<Kernel>);
    }
    if (count != nullptr)
      *count = found.size();
  });
}

cl_kernel clCloneKernel(cl_kernel handle, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Kernel& kernel = call.use(handle);
    return create<Kernel>(kernel.program(), kernel.all_arguments());
  });
}

cl_int clRetainKernel(cl_kernel kernel) {
  return retain(__func__, kernel);
}

cl_int clReleaseKernel(cl_kernel kernel) {
  return release(__func__, kernel, CL_INVALID_KERNEL);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return entry(__func__, [&](Call& call) {
    for (Arguments& arguments : call.use(kernel).all_arguments())
      arguments.set(index, size, value);
  });
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  return entry(__func__, [&](Call& call) {
    for (Arguments& arguments : call.use(kernel).all_arguments())
      arguments.set_svm_pointer(index, pointer);
  });
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
                           const void* value) {
  return entry(__func__, [&](Call& call) {
    std::vector<Arguments>& all = call.use(kernel).all_arguments();
    require_addressable(size);
    for (Arguments& arguments : all)
      arguments.set_exec_info(name, size, value);
  });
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
    const tenon::abi::Argument& argument = call.use(kernel).any_arguments().declared(index);
    const Answer answer(room, value, size);
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return answer.value<cl_kernel_arg_address_qualifier>(address_qualifier(argument));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return answer.value<cl_kernel_arg_access_qualifier>(
          access_qualifiers.at(static_cast<size_t>(argument.access)));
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
