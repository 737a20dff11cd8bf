#include "runtime/program.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/make_object.h"
#include "runtime/thread_pool.h"
#include "runtime/trace.h"

namespace tenon::runtime {
namespace {

using formats::BuildGoal;
using formats::Outcome;

void require_compiler(cl_int code) {
  require(has_compiler(), code, "there is no compiler: {} is missing", compiler_path());
}

void require_features(const std::vector<std::string>& used, const std::vector<std::string>& known) {
  for (const std::string& name : used)
    require(std::ranges::find(known, name) != known.end(), CL_INVALID_BINARY,
            "the binary was compiled for a device with {}, which this one lacks", name);
}

std::shared_ptr<const Module> read_binary(const Device& device, ByteView bytes) {
  try {
    auto module = std::make_shared<const Module>(formats::decode_binary(bytes));
    require_features(module->features.extensions, device.info().features.extensions);
    require_features(module->features.c_features, device.info().features.c_features);
    return module;
  } catch (const formats::FormatError& error) {
    throw Error(CL_INVALID_BINARY, error.what());
  }
}

// Finding races needs the work-items of a group on one thread.
formats::CheckLevel check_level(const Device& device) {
  const formats::CheckLevel wanted = environment().settings.check;
  return device.info().is_host ? wanted : std::min(wanted, formats::CheckLevel::Bounds);
}

// Why the module cannot run without a compiler, if it cannot.
std::optional<std::string> missing_code(const Device& device, const Module& module) {
  if (module.kind != BuildGoal::Executable)
    return "the binary has not been linked";
  std::vector<bool> has_code(module.abi.kernels.size());
  for (const formats::NativeImage& image : module.images)
    if (image.variant == abi::Variant{} && device.can_run(image))
      has_code[image.kernel] = true;
  for (size_t kernel = 0; kernel < has_code.size(); ++kernel)
    if (!has_code[kernel])
      return fmt::format("the binary has no code for kernel '{}' that this machine can run",
                         module.abi.kernels[kernel].name);
  return std::nullopt;
}

// The compiler that generates code must be the one that worked out the ABI.
BuildResult adapt_binary(const Device& device, const std::shared_ptr<const Module>& loaded) {
  const bool has_our_checks = loaded->check == check_level(device);
  if (!has_compiler()) {
    if (const auto problem = missing_code(device, *loaded))
      fail(CL_INVALID_BINARY, "{}, and there is no compiler: {} is missing", *problem,
           compiler_path());
    if (!has_our_checks && loaded->check == formats::CheckLevel::Off)
      tell_user(fmt::format("a binary runs unchecked, since {} is missing", compiler_path()));
    return {Outcome::Success, "", loaded};
  }
  if (loaded->kind == BuildGoal::Executable && has_our_checks &&
      loaded->compiler == compiler_identity() && loaded->features == device.info().features)
    return {Outcome::Success, "", loaded};

  log(LogLevel::Info, "compiling a binary's module again");
  auto request = build_request(device, BuildGoal::Executable, "");
  request.modules.push_back(loaded->module);
  return build_module(request);
}

// Each device has its own instance of these.
bool has_writable_variables(const Module& module) {
  return std::ranges::any_of(module.abi.variables, [](const abi::Variable& variable) {
    return !variable.is_const && !variable.is_extern;
  });
}

std::string_view without_last_newline(std::string_view log) {
  return log.substr(0, log.find_last_not_of('\n') + 1);
}

bool is_usable(const Program::State& state) {
  return state.executable && state.status == CL_BUILD_SUCCESS;
}

} // namespace

formats::BuildRequest build_request(const Device& device, BuildGoal goal, std::string options) {
  std::error_code ignored;
  formats::BuildRequest request;
  request.options = std::move(options);
  request.working_folder = std::filesystem::current_path(ignored);
  request.goal = goal;
  request.features = device.info().features;
  request.settings = environment().settings;
  request.settings.check = check_level(device);
  return request;
}

BuildResult build_module(const formats::BuildRequest& request) {
  const trace::Span span;
  formats::BuildReply reply = cached_build(request);
  span.end_build(request, reply);
  BuildResult result{reply.outcome, std::move(reply.log), nullptr};
  if (reply.outcome == Outcome::Success)
    result.module = std::make_shared<const Module>(
        Module{request.goal, TENON_VERSION, compiler_identity(), request.options, request.features,
               request.settings.check, std::move(reply.module), std::move(reply.abi)});
  return result;
}

Bytes export_binary(Device& device, const std::shared_ptr<const Module>& module) {
  Module whole = *module;
  whole.images.assign(module->abi.kernels.size(), {});
  ThreadPool::instance().share(whole.images.size(), 1, [&](Chunks& chunks) {
    while (const auto chunk = chunks.next())
      for (uint64_t kernel = chunk->first; kernel < chunk->first + chunk->count; ++kernel)
        whole.images[kernel] = device.load(module, kernel)->generic_image();
  });
  return formats::encode_binary(whole);
}

Program::Program(Context& context, std::vector<Device*> devices, std::optional<std::string> source)
    : context_(context.shared_from_this()), devices_(std::move(devices)),
      source_(std::move(source)) {
  for (Device* device : devices_)
    builds_.push_back({device->shared_from_this()});
}

std::shared_ptr<Program> Program::from_spirv(Context& context, ByteView code) {
  auto program = make_object<Program>(context, context.devices(), std::nullopt);
  program->spirv_.code.assign(code.begin(), code.end());
  formats::InspectReply reply = cached_inspect({program->spirv_.code});
  require(reply.outcome == Outcome::Success, CL_INVALID_VALUE, "{}",
          without_last_newline(reply.log));
  program->constants_ = std::move(reply.constants);
  return program;
}

void Program::specialize(uint32_t id, ByteView value) {
  require(!spirv_.code.empty(), CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
  const auto constant = std::ranges::find(constants_, id, &formats::SpecializationConstant::id);
  require(constant != constants_.end(), CL_INVALID_SPEC_ID,
          "the program has no specialization constant {}", id);
  require(value.data() != nullptr && value.size() == constant->size, CL_INVALID_VALUE,
          "specialization constant {} needs a value of {} bytes", id, constant->size);
  const std::scoped_lock lock(mutex_);
  auto& given = spirv_.specializations;
  if (const auto earlier = std::ranges::find(given, id, &formats::Specialization::id);
      earlier != given.end())
    std::ranges::copy(value, earlier->value.begin());
  else
    given.push_back({id, {value.begin(), value.end()}});
}

size_t Program::index_of(const Device& device) const {
  const auto found = std::ranges::find(devices_, &device);
  if (found != devices_.end())
    return found - devices_.begin();
  require(device.parent() != nullptr, CL_INVALID_DEVICE, "the device is not one of the program's");
  return index_of(*device.parent());
}

Program::State Program::state(const Device& device) const {
  const std::scoped_lock lock(mutex_);
  const auto is_untouched = [](const State& state) {
    return state.status == CL_BUILD_NONE && !state.module;
  };
  const State* state = &builds_[index_of(device)].state;
  for (const Device* whole = device.parent(); whole != nullptr && is_untouched(*state);
       whole = whole->parent())
    if (const auto found = std::ranges::find(devices_, whole); found != devices_.end())
      state = &builds_[found - devices_.begin()].state;
  return *state;
}

void Program::load(const Device& device, ByteView binary) {
  Build& build = builds_[index_of(device)];
  build.state.module = build.loaded = read_binary(device, binary);
  build.binary = std::make_shared<const Bytes>(binary.begin(), binary.end());
}

std::vector<Program::Build*> Program::start_builds(Devices devices) {
  std::vector<Build*> chosen;
  const std::scoped_lock lock(mutex_);
  require(kernel_count_ == 0, CL_INVALID_OPERATION,
          "the program cannot be built again while it has kernels");
  for (const Device* device : devices) {
    chosen.push_back(&builds_[index_of(*device)]);
    require(chosen.back()->state.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
            "the program is being built by another thread");
  }
  for (Build* build : chosen)
    build->state.status = CL_BUILD_IN_PROGRESS;
  return chosen;
}

// The old state goes after the lock.
void Program::end_build(Build& build, State next) {
  const std::scoped_lock lock(mutex_);
  if (next.module != build.state.module)
    build.binary.reset();
  std::swap(build.state, next);
}

cl_int Program::run_build(const Build& build, FailureCodes codes, Make make, State& next) {
  try {
    BuildResult result = make(build);
    next.log = std::move(result.log);
    if (!result.module)
      return result.outcome == Outcome::InvalidOptions ? codes.options : codes.other;
    if (result.module->kind == BuildGoal::Executable)
      next.executable = std::make_shared<Executable>(*context_, *build.device, result.module,
                                                     source_.value_or(""));
    next.module = std::move(result.module);
    next.status = CL_BUILD_SUCCESS;
    return CL_SUCCESS;
  } catch (const std::exception&) {
    const Error error = current_error();
    next.log += fmt::format("error: {}\n", error.what());
    return error.code();
  }
}

void Program::run_builds(Devices devices, const std::string& options, FailureCodes codes,
                         Make make) {
  std::map<const Device*, State> shareable; // By root.
  cl_int first_code = CL_SUCCESS;
  std::string first_log;
  const std::vector<Build*> builds = start_builds(devices);
  auto left = builds.begin();
  try {
    for (; left != builds.end(); ++left) {
      Build& build = **left;
      const Device* root = &build.device->root();
      State next{CL_BUILD_ERROR, options, "", build.loaded};
      if (const auto twin = shareable.find(root); twin != shareable.end()) {
        next = twin->second;
      } else if (const cl_int code = run_build(build, codes, make, next); code == CL_SUCCESS) {
        if (!build.loaded && !has_writable_variables(*next.module))
          shareable[root] = next;
      } else if (first_code == CL_SUCCESS) {
        first_code = code;
        first_log = next.log;
      }
      end_build(build, std::move(next));
    }
  } catch (const std::bad_alloc&) { // They must not stay in progress.
    for (; left != builds.end(); ++left)
      end_build(**left, {.status = CL_BUILD_ERROR, .module = (*left)->loaded});
    throw;
  }
  require(first_code == CL_SUCCESS, first_code, "the build failed:\n{}",
          without_last_newline(first_log));
}

formats::BuildRequest Program::source_request(const Device& device, BuildGoal goal,
                                              const std::string& options) const {
  require_compiler(CL_COMPILER_NOT_AVAILABLE);
  auto request = build_request(device, goal, options);
  const std::scoped_lock lock(mutex_);
  if (source_)
    request.sources.push_back({std::string(source_name), *source_});
  else
    request.spirv.push_back(spirv_);
  return request;
}

void Program::build(Devices devices, const std::string& options) {
  require(has_input() || builds_.front().loaded, CL_INVALID_OPERATION,
          "the program came from clLinkProgram, so there is nothing to build");
  run_builds(devices, options, {CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE},
             [&](const Build& build) {
               if (build.loaded)
                 return adapt_binary(*build.device, build.loaded);
               return build_module(source_request(*build.device, BuildGoal::Executable, options));
             });
}

void Program::compile(Devices devices, const std::string& options,
                      const std::vector<formats::SourceFile>& headers) {
  require(has_input(), CL_INVALID_OPERATION, "the program has no source to compile");
  run_builds(devices, options, {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE},
             [&](const Build& build) {
               auto request = source_request(*build.device, BuildGoal::Object, options);
               request.headers = headers;
               return build_module(request);
             });
}

void Program::link(Devices devices, const std::string& options,
                   std::span<const std::shared_ptr<Program>> inputs) {
  const bool is_library = options.find("-create-library") != std::string::npos;
  run_builds(devices, options, {CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE},
             [&](const Build& build) {
               require_compiler(CL_LINKER_NOT_AVAILABLE);
               auto request = build_request(
                   *build.device, is_library ? BuildGoal::Library : BuildGoal::Executable, options);
               for (const auto& input : inputs) {
                 const auto module = input->state(*build.device).module;
                 require(module != nullptr, CL_INVALID_OPERATION, "an input has been built again");
                 request.modules.push_back(module->module);
               }
               return build_module(request);
             });
}

// Generating code takes long, and launches need the lock.
std::shared_ptr<const Bytes> Program::binary(const Device& device) {
  Build& build = builds_[index_of(device)];
  std::unique_lock lock(mutex_);
  while (!build.binary) {
    const auto module = build.state.module;
    lock.unlock();
    auto bytes =
        std::make_shared<const Bytes>(module ? export_binary(*build.device, module) : Bytes());
    lock.lock();
    if (!build.binary && build.state.module == module)
      build.binary = std::move(bytes);
  }
  return build.binary;
}

std::shared_ptr<Executable> Program::executable(const Device& device) const {
  const std::scoped_lock lock(mutex_);
  for (const Device* whole = &device; whole != nullptr; whole = whole->parent())
    for (const Build& build : builds_)
      if (build.device.get() == whole && is_usable(build.state))
        return build.state.executable;
  fail(CL_INVALID_PROGRAM_EXECUTABLE,
       "the program has not been built into an executable for this device");
}

std::vector<std::shared_ptr<Executable>> Program::executables() const {
  std::vector<std::shared_ptr<Executable>> found;
  const std::scoped_lock lock(mutex_);
  for (const Build& build : builds_)
    if (is_usable(build.state) && std::ranges::count(found, build.state.executable) == 0)
      found.push_back(build.state.executable);
  require(!found.empty(), CL_INVALID_PROGRAM_EXECUTABLE,
          "the program has not been built into an executable");
  return found;
}

} // namespace tenon::runtime
