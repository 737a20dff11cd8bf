#include "devices/cuda/driver.h"

#include <dlfcn.h>

#include "runtime/error.h"
#include "runtime/threads.h"

namespace tenon::devices::cuda {
namespace {

constinit Driver functions{};

template <class Function>
void find(void* library, Function& function, const char* symbol) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  runtime::require(function != nullptr, CL_DEVICE_NOT_FOUND,
                   "NVIDIA's driver is too old to have {}", symbol);
}

} // namespace

void open_driver() {
  const runtime::SignalBlock block;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    runtime::fail(CL_DEVICE_NOT_FOUND, "cannot load NVIDIA's driver: {}", dlerror());
#define TENON_FIND(name, symbol, ...) find(library, functions.name, #symbol);
  TENON_CUDA_FUNCTIONS(TENON_FIND)
#undef TENON_FIND
  check(functions.init(0), "start NVIDIA's driver");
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
