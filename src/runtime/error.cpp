#include "runtime/error.h"

#include "runtime/environment.h"

namespace tenon::runtime {
namespace {

// Made when the library is loaded, and copied without allocating.
const Error* const out_of_memory = new Error(CL_OUT_OF_HOST_MEMORY, "out of memory");

} // namespace

void throw_error(cl_int code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

Error current_error() noexcept try {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return *out_of_memory;
  } catch (const std::exception& error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
} catch (const std::bad_alloc&) {
  return *out_of_memory;
}

void log_current_error() noexcept {
  if_memory_allows([] { log(LogLevel::Error, current_error().what()); });
}

} // namespace tenon::runtime
