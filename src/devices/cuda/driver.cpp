#include "devices/cuda/driver.h"

#include <dlfcn.h>

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/process.h"

namespace tenon::devices::cuda {
namespace {

constinit Driver functions{};

template <class Function>
void find(void* library, Function& function, const char* symbol) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  runtime::require(function != nullptr, CL_DEVICE_NOT_FOUND, "its driver is too old to have {}",
                   symbol);
}

bool load() {
  const runtime::SignalBlock block;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return false;
  try {
#define TENON_FIND(name, symbol, ...) find(library, functions.name, #symbol);
    TENON_CUDA_FUNCTIONS(TENON_FIND)
#undef TENON_FIND
    check(functions.init(0), "start its driver");
    return true;
  } catch (const runtime::Error& error) {
    runtime::log(runtime::LogLevel::Info, fmt::format("CUDA is not used: {}", error.what()));
    return false;
  }
}

} // namespace

bool open_driver() {
  static const bool is_open = load();
  return is_open;
}

const Driver& driver() {
  return functions;
}

std::string explain(Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  functions.error_name(result, &name);
  functions.error_text(result, &text);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name)
                                            : fmt::format("error {}", static_cast<int>(result));
}

void refuse(Result result, std::string_view action) {
  runtime::fail(result == Result::OutOfMemory ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                              : CL_OUT_OF_RESOURCES,
                "cannot {}: {}", action, explain(result));
}

} // namespace tenon::devices::cuda
