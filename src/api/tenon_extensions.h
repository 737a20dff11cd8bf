// The entry points of Tenon's own extensions. Applications get them by name; the `tenon` command
// calls them directly.
#pragma once

#include "runtime/opencl.h"
#include "tenon/cl_tenon.h"

extern "C" {
clSetKernelArgInLayoutTENON_t clSetKernelArgInLayoutTENON;
clConvertLayoutTENON_t clConvertLayoutTENON;
clSetBufferShapeTENON_t clSetBufferShapeTENON;
clBindNamedAllocationTENON_t clBindNamedAllocationTENON;
}
