// What every program sees first.
#pragma clang system_header

#include "opencl-c-base.h"

#ifndef __opencl_c_images
#undef __IMAGE_SUPPORT__
#endif
