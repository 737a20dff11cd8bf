#include <cstring>

#include "api/call.h"
#include "api/info.h"
#include "api/spirv_queries.h"

namespace tenon::api {
namespace {

using formats::BuildGoal;
using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);

// What clBuildProgram, clCompileProgram and clLinkProgram all take.
struct BuildCall {
  cl_uint device_count;
  const cl_device_id* devices;
  const char* options;
  BuildCallback callback;
  void* data;

  // The devices that it names, or else `all`.
  std::vector<Device*> check(Call& call, const std::vector<Device*>& all) const {
    require((device_count == 0) == (devices == nullptr), CL_INVALID_VALUE,
            "the list of devices must be null if, and only if, its length is 0");
    require(callback != nullptr || data == nullptr, CL_INVALID_VALUE,
            "there is user data but no callback");
    return devices != nullptr ? call.devices({devices, device_count}) : all;
  }

  const char* text() const { return options != nullptr ? options : ""; }

  // The callback hears of a build that has ended, whether well or not. It may release the program,
  // which is null if the call was refused before the build.
  void announce(const std::shared_ptr<Program>& program, cl_int status) const {
    if (callback != nullptr && program && status != CL_INVALID_OPERATION &&
        status != CL_INVALID_DEVICE)
      callback(program.get(), data);
  }
};

cl_program_binary_type binary_type(const Program::State& state) {
  constexpr std::array<cl_program_binary_type, 3> by_goal{CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                                                          CL_PROGRAM_BINARY_TYPE_LIBRARY,
                                                          CL_PROGRAM_BINARY_TYPE_EXECUTABLE};
  return state.module ? by_goal.at(static_cast<size_t>(state.module->kind))
                      : CL_PROGRAM_BINARY_TYPE_NONE;
}

size_t variable_bytes(const Program::State& state) {
  size_t bytes = 0;
  if (state.module)
    for (const abi::Variable& variable : state.module->abi.variables)
      bytes += variable.is_extern ? 0 : variable.size;
  return bytes;
}

std::string kernel_names(const Program& program) {
  std::string names;
  for (const runtime::KernelCode& kernel : program.executables().front()->kernels())
    names += (names.empty() ? "" : ";") + kernel.abi.name;
  return names;
}

void require_spirv(const Context& context) {
  const auto reads = [](const Device* device) { return reads_spirv(device->info().features); };
  require(std::ranges::any_of(context.devices(), reads), CL_INVALID_OPERATION,
          "no device of the context can read SPIR-V");
}

// Whether there is something to link for the device: from every input, or else from none.
bool has_inputs(const Device& device, std::span<const std::shared_ptr<Program>> inputs) {
  const auto is_ready = [&](const std::shared_ptr<Program>& input) {
    if (std::ranges::none_of(input->devices(), [&](Device* own) { return device.is_within(*own); }))
      return false;
    const Program::State state = input->state(device);
    require(state.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "an input is being built");
    return state.module && state.module->kind != BuildGoal::Executable;
  };
  const auto ready = std::ranges::count_if(inputs, is_ready);
  require(ready == 0 || ready == std::ssize(inputs), CL_INVALID_OPERATION,
          "only {} of the {} inputs are compiled objects or libraries", ready, inputs.size());
  return ready != 0;
}

void answer_about_program(Program& program, cl_program_info name, const Answer& answer) {
  const std::vector<Device*>& devices = program.devices();
  switch (name) {
  case CL_PROGRAM_REFERENCE_COUNT:
    return answer.value<cl_uint>(program.references());
  case CL_PROGRAM_CONTEXT:
    return answer.value<cl_context>(&program.context());
  case CL_PROGRAM_NUM_DEVICES:
    return answer.value<cl_uint>(devices.size());
  case CL_PROGRAM_DEVICES:
    return answer.list_as<cl_device_id>(devices);
  case CL_PROGRAM_SOURCE:
    return answer.text(program.source().value_or(""));
  case CL_PROGRAM_IL:
    return answer.bytes(program.spirv().data(), program.spirv().size());
  case CL_PROGRAM_BINARY_SIZES:
    if (auto* sizes = static_cast<size_t*>(answer.reserve(devices.size() * sizeof(size_t))))
      for (size_t i = 0; i < devices.size(); ++i)
        sizes[i] = program.binary(*devices[i])->size();
    return;
  case CL_PROGRAM_BINARIES:
    if (auto* const* places =
            static_cast<uint8_t* const*>(answer.reserve(devices.size() * sizeof(uint8_t*))))
      for (size_t i = 0; i < devices.size(); ++i)
        if (places[i] != nullptr)
          std::ranges::copy(*program.binary(*devices[i]), places[i]);
    return;
  case CL_PROGRAM_NUM_KERNELS:
    return answer.value<size_t>(program.executables().front()->kernels().size());
  case CL_PROGRAM_KERNEL_NAMES:
    return answer.text(kernel_names(program));
  case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
  case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
    return answer.value<cl_bool>(CL_FALSE);
  }
  refuse_query(name);
}

} // namespace
} // namespace tenon::api

using namespace tenon::api;

cl_program clCreateProgramWithSource(cl_context handle, cl_uint count, const char** strings,
                                     const size_t* lengths, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    require(count != 0 && strings != nullptr, CL_INVALID_VALUE, "the list of strings is empty");
    std::string source;
    for (cl_uint i = 0; i < count; ++i) {
      require(strings[i] != nullptr, CL_INVALID_VALUE, "string {} is null", i);
      // Many programs count the terminator, or a whole array that the text is shorter than.
      const bool has_length = lengths != nullptr && lengths[i] != 0;
      source.append(strings[i], has_length ? strnlen(strings[i], lengths[i]) : strlen(strings[i]));
    }
    return create<Program>(context, context.devices(), std::move(source));
  });
}

cl_program clCreateProgramWithIL(cl_context handle, const void* code, size_t size, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    require_spirv(context);
    require(code != nullptr && size != 0, CL_INVALID_VALUE, "the SPIR-V is empty");
    require_addressable(size);
    return hand_out(Program::from_spirv(context, {static_cast<const uint8_t*>(code), size}));
  });
}

cl_int clSetProgramSpecializationConstant(cl_program handle, cl_uint id, size_t size,
                                          const void* value) {
  return entry(__func__, [&](Call& call) {
    Program& program = call.use(handle);
    require_spirv(program.context());
    program.specialize(id, {static_cast<const uint8_t*>(value), size});
  });
}

cl_program clCreateProgramWithBinary(cl_context handle, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries,
                                     cl_int* binary_status, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Context& context = call.use(handle);
    require(count != 0 && devices != nullptr && lengths != nullptr && binaries != nullptr,
            CL_INVALID_VALUE, "the list of devices, lengths or binaries is empty");
    const auto program =
        make_object<Program>(context, call.devices({devices, count}), std::nullopt);
    std::optional<tenon::runtime::Error> refusal;
    for (cl_uint i = 0; i < count; ++i) {
      cl_int verdict = CL_SUCCESS;
      try {
        require(lengths[i] != 0 && binaries[i] != nullptr, CL_INVALID_VALUE, "binary {} is empty",
                i);
        require_addressable(lengths[i]);
        program->load(call.use(devices[i]), {binaries[i], lengths[i]});
      } catch (const tenon::runtime::Error& error) {
        verdict = error.code();
        refusal = refusal.value_or(error);
      }
      if (binary_status != nullptr)
        binary_status[i] = verdict;
    }
    if (refusal)
      fail(refusal->code(), "{}", refusal->what());
    return hand_out(program);
  });
}

cl_int clRetainProgram(cl_program program) {
  return retain(__func__, program);
}

cl_int clReleaseProgram(cl_program program) {
  return release(__func__, program, CL_INVALID_PROGRAM);
}

cl_int clBuildProgram(cl_program handle, cl_uint count, const cl_device_id* devices,
                      const char* options, BuildCallback callback, void* data) {
  const BuildCall build{count, devices, options, callback, data};
  std::shared_ptr<Program> program;
  const cl_int status = entry(__func__, [&](Call& call) {
    Program& found = call.use(handle);
    const std::vector<Device*> chosen = build.check(call, found.devices());
    program = found.shared_from_this();
    program->build(chosen, build.text());
  });
  build.announce(program, status);
  return status;
}

cl_int clCompileProgram(cl_program handle, cl_uint count, const cl_device_id* devices,
                        const char* options, cl_uint header_count, const cl_program* headers,
                        const char** header_names, BuildCallback callback, void* data) {
  const BuildCall build{count, devices, options, callback, data};
  std::shared_ptr<Program> program;
  const cl_int status = entry(__func__, [&](Call& call) {
    Program& found = call.use(handle);
    const std::vector<Device*> chosen = build.check(call, found.devices());
    require((header_count == 0) == (headers == nullptr) &&
                (header_count == 0) == (header_names == nullptr),
            CL_INVALID_VALUE, "the lists of headers must be null if, and only if, they are empty");
    std::vector<tenon::formats::SourceFile> files;
    for (cl_uint i = 0; i < header_count; ++i) {
      const auto& source = call.use(headers[i]).source();
      require(header_names[i] != nullptr, CL_INVALID_VALUE, "header {} has no name", i);
      require(source.has_value(), CL_INVALID_OPERATION, "header {} has no source", i);
      files.push_back({header_names[i], *source});
    }
    program = found.shared_from_this();
    program->compile(chosen, build.text(), files);
  });
  build.announce(program, status);
  return status;
}

cl_program clLinkProgram(cl_context handle, cl_uint count, const cl_device_id* devices,
                         const char* options, cl_uint input_count, const cl_program* inputs,
                         BuildCallback callback, void* data, cl_int* status) {
  const BuildCall build{count, devices, options, callback, data};
  std::shared_ptr<Program> program;
  const cl_int code = entry(__func__, [&](Call& call) {
    Context& context = call.use(handle);
    const std::vector<Device*> named = build.check(call, context.devices());
    require(input_count != 0 && inputs != nullptr, CL_INVALID_VALUE, "there is nothing to link");
    std::vector<std::shared_ptr<Program>> parts;
    for (cl_program input : std::span(inputs, input_count))
      parts.push_back(call.use(input).shared_from_this());
    std::vector<Device*> chosen;
    std::ranges::copy_if(named, std::back_inserter(chosen),
                         [&](const Device* device) { return has_inputs(*device, parts); });
    require(!chosen.empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");
    program = make_object<Program>(context, named, std::nullopt);
    program->link(chosen, build.text(), parts);
  });
  if (status != nullptr)
    *status = code;
  // A program that has failed to link is there for its log.
  const bool is_returned = code == CL_SUCCESS || code == CL_LINK_PROGRAM_FAILURE;
  cl_program result = is_returned ? hand_out(program) : nullptr;
  build.announce(program, code);
  return result;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void* value,
                        size_t* size) {
  return entry(__func__, [&](Call& call) {
    answer_about_program(call.use(program), name, {room, value, size});
  });
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void* value, size_t* size) {
  return entry(__func__, [&](Call& call) {
    const Program& found = call.use(program);
    const Program::State state = found.state(call.use(device));
    const Answer answer(room, value, size);
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
      return answer.value<cl_build_status>(state.status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return answer.text(state.options);
    case CL_PROGRAM_BUILD_LOG:
      return answer.text(state.log);
    case CL_PROGRAM_BINARY_TYPE:
      return answer.value<cl_program_binary_type>(binary_type(state));
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return answer.value<size_t>(variable_bytes(state));
    }
    refuse_query(name);
  });
}
