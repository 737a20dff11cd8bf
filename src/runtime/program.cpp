#include "runtime/program.h"

#include <algorithm>
#include <filesystem>

#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/thread_pool.h"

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

} // namespace

formats::BuildRequest build_request(const Device& device, BuildGoal goal, std::string options) {
  std::error_code ignored;
  formats::BuildRequest request;
  request.options = std::move(options);
  request.working_folder = std::filesystem::current_path(ignored);
  request.goal = goal;
  request.features = device.info().features;
  request.settings = environment().settings;
  return request;
}

BuildResult build_module(const formats::BuildRequest& request) {
  formats::BuildReply reply = cached_build(request);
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

Program::Program(Context& context, std::optional<std::string> source)
    : context_(context.shared_from_this()), source_(std::move(source)) {}

Program::Program(Context& context, ByteView binary)
    : context_(context.shared_from_this()), loaded_(read_binary(context.device(), binary)),
      state_{.module = loaded_},
      binary_(std::make_shared<const Bytes>(binary.begin(), binary.end())) {}

Program::State Program::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

template <class Make>
void Program::run_build(const std::string& options, FailureCodes codes, const Make& make) {
  {
    const std::scoped_lock lock(mutex_);
    require(state_.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
            "the program is being built by another thread");
    require(kernel_count_ == 0, CL_INVALID_OPERATION,
            "the program cannot be built again while it has kernels");
    state_.status = CL_BUILD_IN_PROGRESS;
  }

  State next{CL_BUILD_ERROR, options, "", loaded_};
  cl_int code = CL_SUCCESS;
  try {
    BuildResult result = make();
    next.log = std::move(result.log);
    if (result.module && result.module->kind == BuildGoal::Executable)
      next.executable =
          std::make_shared<Executable>(*context_, result.module, source_.value_or(""));
    if (result.module) {
      next.module = std::move(result.module);
      next.status = CL_BUILD_SUCCESS;
    } else {
      code = result.outcome == Outcome::InvalidOptions ? codes.options : codes.other;
    }
  } catch (const std::exception&) {
    const Error error = current_error();
    code = error.code();
    next.log += fmt::format("error: {}\n", error.what());
  }

  std::string log = next.log;
  {
    const std::scoped_lock lock(mutex_);
    if (next.module != state_.module)
      binary_.reset();
    std::swap(state_, next);
  }
  log.erase(log.find_last_not_of('\n') + 1);
  require(code == CL_SUCCESS, code, "the build failed:\n{}", log);
}

void Program::build(const std::string& options) {
  require(source_ || loaded_, CL_INVALID_OPERATION,
          "the program came from clLinkProgram, so there is nothing to build");
  run_build(options, {CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE}, [&] {
    if (loaded_)
      return adapt_binary();
    require_compiler(CL_COMPILER_NOT_AVAILABLE);
    auto request = build_request(context_->device(), BuildGoal::Executable, options);
    request.sources.push_back({std::string(source_name), *source_});
    return build_module(request);
  });
}

// The compiler that generates code must be the one that worked out the ABI.
BuildResult Program::adapt_binary() const {
  const bool has_our_checks = loaded_->check == environment().settings.check;
  if (!has_compiler()) {
    if (const auto problem = missing_code(context_->device(), *loaded_))
      fail(CL_INVALID_BINARY, "{}, and there is no compiler: {} is missing", *problem,
           compiler_path());
    if (!has_our_checks && loaded_->check == formats::CheckLevel::Off)
      tell_user(fmt::format("a binary runs unchecked, since {} is missing", compiler_path()));
    return {Outcome::Success, "", loaded_};
  }
  if (loaded_->kind == BuildGoal::Executable && has_our_checks &&
      loaded_->compiler == compiler_identity())
    return {Outcome::Success, "", loaded_};

  log(LogLevel::Info, "compiling a binary's module again");
  auto request = build_request(context_->device(), BuildGoal::Executable, "");
  request.modules.push_back(loaded_->module);
  return build_module(request);
}

void Program::compile(const std::string& options, std::vector<formats::SourceFile> headers) {
  require(source_.has_value(), CL_INVALID_OPERATION, "the program has no source to compile");
  run_build(options, {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE}, [&] {
    require_compiler(CL_COMPILER_NOT_AVAILABLE);
    auto request = build_request(context_->device(), BuildGoal::Object, options);
    request.sources.push_back({std::string(source_name), *source_});
    request.headers = std::move(headers);
    return build_module(request);
  });
}

void Program::link(const std::string& options, std::vector<Bytes> modules) {
  run_build(options, {CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE}, [&] {
    require_compiler(CL_LINKER_NOT_AVAILABLE);
    const bool is_library = options.find("-create-library") != std::string::npos;
    auto request = build_request(context_->device(),
                                 is_library ? BuildGoal::Library : BuildGoal::Executable, options);
    request.modules = std::move(modules);
    return build_module(request);
  });
}

std::shared_ptr<const Bytes> Program::binary() {
  const std::scoped_lock lock(mutex_);
  if (!binary_)
    binary_ = std::make_shared<const Bytes>(
        state_.module ? export_binary(context_->device(), state_.module) : Bytes());
  return binary_;
}

std::shared_ptr<Executable> Program::executable() const {
  const std::scoped_lock lock(mutex_);
  require(state_.executable && state_.status == CL_BUILD_SUCCESS, CL_INVALID_PROGRAM_EXECUTABLE,
          "the program has not been built into an executable");
  return state_.executable;
}

} // namespace tenon::runtime
