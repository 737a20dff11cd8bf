#include "runtime/error.h"

#include <new>

namespace tenon::runtime {

void throw_error(cl_int code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

Error current_error() {
  // Made beforehand, and copied without allocating.
  static const auto* const out_of_memory = new Error(CL_OUT_OF_HOST_MEMORY, "out of memory");
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return *out_of_memory;
  } catch (const std::exception& error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
}

} // namespace tenon::runtime
