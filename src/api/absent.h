#pragma once

#include <tuple>

#include "api/call.h"

namespace tenon::api {

struct Absence {
  const char* name;
  cl_int code;
  const char* feature;
};

// An entry point of any signature, for a feature that we lack.
template <const Absence& absence, class Result, class... Args>
Result CL_API_CALL absent(Args... arguments) {
  const std::tuple all(arguments...);
  const cl_int code = entry(absence.name, [&](Call& call) {
    if constexpr (requires { call.use(std::get<0>(all)); })
      call.use(std::get<0>(all));
    fail(absence.code, "Tenon does not support {}", absence.feature);
  });
  if constexpr (std::is_same_v<Result, cl_int>) {
    return code;
  } else {
    const auto last = std::get<sizeof...(Args) - 1>(all);
    if constexpr (std::is_same_v<decltype(last), cl_int* const>)
      if (last != nullptr)
        *last = code;
    return Result();
  }
}

} // namespace tenon::api
