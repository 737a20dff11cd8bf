#pragma once

#include "formats/messages.h"
#include "runtime/opencl.h"

namespace tenon::runtime {

// Of the arithmetic on a device whose hardware follows IEEE 754.
inline constexpr cl_device_fp_config ieee_half_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
inline constexpr cl_device_fp_config ieee_double_config =
    ieee_half_config | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
inline constexpr cl_device_fp_config ieee_float_config =
    ieee_double_config | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;

// The language that the compiler gives every device. A device adds the sizes of its groups.
formats::Features common_features();

} // namespace tenon::runtime
