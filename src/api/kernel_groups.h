// OpenCL 3.1's function, which the system's headers may lack.
#pragma once

#include "runtime/opencl.h"

extern "C" cl_int clGetKernelSuggestedLocalWorkSize(cl_command_queue queue, cl_kernel kernel,
                                                    cl_uint dimensions, const size_t* offset,
                                                    const size_t* size, size_t* suggested);
