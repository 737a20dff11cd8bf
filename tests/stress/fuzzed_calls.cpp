// The fuzzer's idea of each entry point's arguments.
#include "fuzzer.h"
#include "tenon/cl_tenon.h"

#define CORE(name) #name, cl->name
#define EXTRA(name) #name, EXTENSION(name)

namespace tenon::stress {
namespace {

// In all kernels, the argument with one number is of the same kind. None can leave its memory.
enum ArgumentKind : cl_uint { Buffer, Value, Local, Sampler, Image, KindCount };

constexpr const char* kernels = R"(
    typedef struct { char tag; double value; } Pair;
    kernel void plain(global char *x, Pair p) { if (x) *x = p.tag; }
    kernel void groups(global char *x, Pair p, local int *unused) {
      local char shared;
      shared = p.tag;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (x) *x = shared;
    }
    #ifdef __IMAGE_SUPPORT__
    kernel void pixels(global char *x, Pair p, local int *unused, sampler_t s, image2d_t image) {
      if (x) *x = get_image_width(image);
    }
    #endif
    #if __OPENCL_C_VERSION__ >= 200
    extern global char pool[];
    kernel void named(global char *x) { if (x) *x = pool[0]; }
    #endif)";
constexpr size_t pair_size = 16;

// An empty kernel "k", and specialisation constant 0.
constexpr auto spirv = std::to_array<uint32_t>(
    {0x07230203, 0x10000, 0, 8,       0,   0x20011, 4, 0x20011, 6,      0x3000e, 2,
     2,          0x4000f, 6, 1,       'k', 0x40047, 6, 1,       0,      0x20013, 2,
     0x30021,    3,       2, 0x40015, 5,   32,      0, 0x40032, 5,      6,       7,
     0x50036,    2,       1, 0,       3,   0x200f8, 4, 0x100fd, 0x10038});

template <class... Args>
void CL_CALLBACK ignore(Args...) {}

void CL_CALLBACK ask_for_status(cl_event event, cl_int, void*) {
  cl_int status = 0;
  check(cl->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                           nullptr));
}

} // namespace

void Fuzzer::call_on_platform() {
  const auto some_platform = [&] {
    return one_in(10) ? reinterpret_cast<cl_platform_id>(pick<cl_context>(true)) : platform;
  };
  const auto context_properties = [&] {
    return properties<cl_context_properties>(
        {{CL_CONTEXT_PLATFORM, reinterpret_cast<uintptr_t>(platform)},
         {CL_CONTEXT_INTEROP_USER_SYNC, CL_TRUE}});
  };
  const auto listener = ignore<const char*, const void*, size_t, void*>;
  do_one_of({
      [&] {
        auto* const chosen = some_platform();
        has_bad_handle_ = false;
        query(CORE(clGetPlatformInfo), CL_PLATFORM_PROFILE, 9, chosen);
      },
      [&] {
        call(CORE(clGetDeviceIDs), platform, odd(CL_DEVICE_TYPE_DEFAULT), below(3),
             output<cl_device_id>(), output<cl_uint>());
      },
      [&] { query(CORE(clGetDeviceInfo), CL_DEVICE_TYPE, 0x78, pick<cl_device_id>()); },
      [&] {
        call(CORE(clGetDeviceAndHostTimer), pick<cl_device_id>(), output<cl_ulong>(),
             output<cl_ulong>());
      },
      [&] { call(CORE(clGetHostTimer), pick<cl_device_id>(), output<cl_ulong>()); },
      [&] {
        std::array<cl_device_id, 4> parts{};
        const std::vector<cl_device_partition_property> how{
            static_cast<intptr_t>(odd(CL_DEVICE_PARTITION_EQUALLY + below(3))),
            static_cast<intptr_t>(odd(1)), static_cast<intptr_t>(odd(0)), 0, 0};
        call(CORE(clCreateSubDevices), pick<cl_device_id>(), or_null(stored(how)), below(5),
             or_null(parts.data()), output<cl_uint>());
        for (cl_device_id part : parts)
          keep(part);
      },
      [&] { retain(CORE(clRetainDevice)); },
      [&] {
        const cl_uint count = below(3);
        if (one_in(20)) // Objects of another context are mostly refused.
          call(CORE(clCreateContext), context_properties(), count, picks<cl_device_id>(count),
               or_null(listener), nullptr);
      },
      [&] {
        if (one_in(20))
          call(CORE(clCreateContextFromType), context_properties(), odd(CL_DEVICE_TYPE_DEFAULT),
               or_null(listener), nullptr);
      },
      [&] { retain(CORE(clRetainContext)); },
      [&] { query(CORE(clGetContextInfo), CL_CONTEXT_REFERENCE_COUNT, 5, pick<cl_context>()); },
      [&] {
        call(CORE(clSetContextDestructorCallback), pick<cl_context>(),
             or_null(ignore<cl_context, void*>), nullptr);
      },
  });
}

void Fuzzer::call_on_queue() {
  do_one_of({
      [&] {
        call(CORE(clCreateCommandQueue), pick<cl_context>(), pick<cl_device_id>(), odd(below(4)));
      },
      [&] {
        call(CORE(clCreateCommandQueueWithProperties), pick<cl_context>(), pick<cl_device_id>(),
             properties<cl_queue_properties>({{CL_QUEUE_PROPERTIES, below(4)}}));
      },
      [&] { retain(CORE(clRetainCommandQueue)); },
      [&] { query(CORE(clGetCommandQueueInfo), CL_QUEUE_CONTEXT, 10, pick<cl_command_queue>()); },
      [&] {
        settle();
        call(CORE(clSetCommandQueueProperty), pick<cl_command_queue>(), odd(below(4)), below(2),
             output<cl_command_queue_properties>());
      },
      [&] { call(CORE(clFlush), pick<cl_command_queue>()); },
      [&] {
        settle();
        call(CORE(clFinish), pick<cl_command_queue>());
      },
      [&] { enqueue(CORE(clEnqueueMarkerWithWaitList)); },
      [&] { enqueue(CORE(clEnqueueBarrierWithWaitList)); },
      [&] { call(CORE(clEnqueueBarrier), pick<cl_command_queue>()); },
      [&] {
        cl_event event = nullptr;
        call(CORE(clEnqueueMarker), pick<cl_command_queue>(), or_null(&event));
        keep(event);
      },
      [&] { call(CORE(clEnqueueWaitForEvents), pick<cl_command_queue>(), 2, picks<cl_event>(2)); },
      [&] {
        const cl_uint count = below(2);
        const auto* place = one_in(8) ? nullptr : host_.get() + below(64);
        enqueue(CORE(clEnqueueNativeKernel), or_null(ignore<void*>), host(), size(), count,
                count != 0 ? stored<cl_mem>({pick<cl_mem>(true)}) : nullptr,
                count != 0 ? stored<const void*>({place}) : nullptr);
      },
  });
}

void Fuzzer::call_on_event() {
  do_one_of({
      [&] {
        if (call(CORE(clCreateUserEvent), pick<cl_context>()))
          gates_.push_back(static_cast<cl_event>(objects_[typeid(cl_event)].live.back()));
      },
      [&] { call(CORE(clSetUserEventStatus), pick<cl_event>(), odd(CL_COMPLETE)); },
      [&] { retain(CORE(clRetainEvent)); },
      [&] { query(CORE(clGetEventInfo), CL_EVENT_COMMAND_QUEUE, 6, pick<cl_event>()); },
      [&] {
        query(CORE(clGetEventProfilingInfo), CL_PROFILING_COMMAND_QUEUED, 6, pick<cl_event>());
      },
      [&] {
        call(CORE(clSetEventCallback), pick<cl_event>(), odd(below(3)), or_null(ask_for_status),
             nullptr);
      },
      [&] {
        const cl_uint count = below(3);
        settle();
        call(CORE(clWaitForEvents), count, picks<cl_event>(count));
      },
  });
}

void Fuzzer::create_image() {
  const cl_mem_flags flags = odd(one_of<cl_mem_flags>({0, CL_MEM_USE_HOST_PTR, CL_MEM_READ_ONLY}));
  void* const pixels = (flags & CL_MEM_USE_HOST_PTR) != 0 ? host() : nullptr;
  const auto some_pitch = [&] { return pixels != nullptr || one_in(10) ? pitch() : 0; };
  const bool is_usual = one_in(2);
  const cl_image_format format{
      static_cast<cl_uint>(odd(is_usual ? CL_RGBA : CL_R + below(20))),
      static_cast<cl_uint>(odd(is_usual ? CL_UNORM_INT8 : CL_SNORM_INT8 + below(17)))};
  cl_image_desc desc{static_cast<cl_uint>(odd(CL_MEM_OBJECT_IMAGE2D + below(6))),
                     size(),
                     size(),
                     size(),
                     size(),
                     some_pitch(),
                     some_pitch(),
                     static_cast<cl_uint>(odd(0))};
  desc.buffer = one_in(4) ? pick<cl_mem>(true) : nullptr;
  do_one_of({
      [&] {
        call(CORE(clCreateImage), pick<cl_context>(), flags, or_null(&format), or_null(&desc),
             pixels);
      },
      [&] {
        call(CORE(clCreateImageWithProperties), pick<cl_context>(),
             properties<cl_mem_properties>({{0, 0}}), flags, &format, &desc, pixels);
      },
      [&] {
        has_bad_handle_ = false;
        call(CORE(clCreateImage2D), pick<cl_context>(), flags, &format, size(), size(),
             some_pitch(), pixels);
      },
      [&] {
        has_bad_handle_ = false;
        call(CORE(clCreateImage3D), pick<cl_context>(), flags, &format, size(), size(), size(),
             some_pitch(), some_pitch(), pixels);
      },
  });
}

void Fuzzer::call_on_memory() {
  const cl_mem_flags flags =
      odd(one_of<cl_mem_flags>({0, 0, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                                CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_HOST_NO_ACCESS}));
  void* const contents =
      (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0 ? host() : nullptr;
  do_one_of({
      [&] { call(CORE(clCreateBuffer), pick<cl_context>(), flags, size(1 << 21), contents); },
      [&] {
        call(CORE(clCreateBufferWithProperties), pick<cl_context>(),
             properties<cl_mem_properties>({{0, 0}}), flags, size(1 << 12), contents);
      },
      [&] {
        const cl_buffer_region part{odd(128 * below(4)), number()};
        call(CORE(clCreateSubBuffer), pick<cl_mem>(), odd(0), odd(CL_BUFFER_CREATE_TYPE_REGION),
             or_null(&part));
      },
      [&] { create_image(); },
      [&] { create_image(); },
      [&] { retain(CORE(clRetainMemObject)); },
      [&] { query(CORE(clGetMemObjectInfo), CL_MEM_TYPE, 12, pick<cl_mem>()); },
      [&] { query(CORE(clGetImageInfo), CL_IMAGE_FORMAT, 12, pick<cl_mem>()); },
      [&] {
        call(CORE(clGetSupportedImageFormats), pick<cl_context>(), flags,
             odd(CL_MEM_OBJECT_IMAGE2D + below(6)), below(64), output<cl_image_format>(),
             output<cl_uint>());
      },
      [&] {
        call(CORE(clSetMemObjectDestructorCallback), pick<cl_mem>(), or_null(ignore<cl_mem, void*>),
             nullptr);
      },
      [&] {
        call(EXTRA(clSetBufferShapeTENON), pick<cl_mem>(), number(), odd(below(4)), region());
      },
      [&] {
        call(CORE(clCreateSampler), pick<cl_context>(), odd(below(2)),
             odd(CL_ADDRESS_NONE + below(5)), odd(CL_FILTER_NEAREST + below(2)));
      },
      [&] {
        call(CORE(clCreateSamplerWithProperties), pick<cl_context>(),
             properties<cl_sampler_properties>({{CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE},
                                                {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR}}));
      },
      [&] { retain(CORE(clRetainSampler)); },
      [&] { query(CORE(clGetSamplerInfo), CL_SAMPLER_REFERENCE_COUNT, 9, pick<cl_sampler>()); },
  });
}

void Fuzzer::call_on_transfer() {
  const auto memory = [&] { return pick<cl_mem>(); };
  const auto length = [&] { return odd(size(one_in(8) ? 1 << 21 : 256)); };
  const auto map_flags = [&] { return odd(1 + below(4)); };
  const auto read_or_write = [&](const char* name, auto function) {
    enqueue(name, function, memory(), blocking(), number(), length(), host());
  };
  const auto rectangle = [&](const char* name, auto function) {
    enqueue(name, function, memory(), blocking(), origin(), origin(), region(), odd(pitch()),
            odd(pitch()), pitch(), pitch(), host());
  };
  const auto pixels = [&](const char* name, auto function) {
    enqueue(name, function, memory(), blocking(), origin(), region(), pitch(), pitch(), host());
  };
  do_one_of({
      [&] { read_or_write(CORE(clEnqueueReadBuffer)); },
      [&] { read_or_write(CORE(clEnqueueWriteBuffer)); },
      [&] { rectangle(CORE(clEnqueueReadBufferRect)); },
      [&] { rectangle(CORE(clEnqueueWriteBufferRect)); },
      [&] { pixels(CORE(clEnqueueReadImage)); },
      [&] { pixels(CORE(clEnqueueWriteImage)); },
      [&] { enqueue(CORE(clEnqueueCopyBuffer), memory(), memory(), number(), number(), length()); },
      [&] {
        enqueue(CORE(clEnqueueCopyBufferRect), memory(), memory(), origin(), origin(), region(),
                odd(pitch()), odd(pitch()), odd(pitch()), odd(pitch()));
      },
      [&] { enqueue(CORE(clEnqueueFillBuffer), memory(), host(), number(), number(), length()); },
      [&] { enqueue(CORE(clEnqueueCopyImage), memory(), memory(), origin(), origin(), region()); },
      [&] {
        enqueue(CORE(clEnqueueCopyImageToBuffer), memory(), memory(), origin(), region(), number());
      },
      [&] {
        enqueue(CORE(clEnqueueCopyBufferToImage), memory(), memory(), number(), origin(), region());
      },
      [&] { enqueue(CORE(clEnqueueFillImage), memory(), host(), origin(), region()); },
      [&] { enqueue(CORE(clEnqueueMigrateMemObjects), 2, picks<cl_mem>(2), odd(below(4))); },
      [&] {
        cl_mem object = memory();
        if (one_in(2))
          enqueue(CORE(clEnqueueMapBuffer), object, blocking(), map_flags(), number(), length());
        else
          enqueue(CORE(clEnqueueMapImage), object, blocking(), map_flags(), origin(), region(),
                  output<size_t>(), output<size_t>());
        enqueue(CORE(clEnqueueUnmapMemObject), one_in(10) ? memory() : object, mapped_);
      },
  });
}

// With room for size(4096).
void* Fuzzer::shared_pointer() {
  return one_in(3) ? host() : shared_ + 128 * below(256);
}

void Fuzzer::call_on_shared_memory() {
  const auto spare = [&] {
    return spare_shared_.empty() || one_in(10) ? host() : spare_shared_.back();
  };
  const auto give_up_spare = [&] {
    void* const pointer = spare();
    std::erase(spare_shared_, pointer);
    return pointer;
  };
  do_one_of({
      [&] {
        if (spare_shared_.size() > 16)
          return;
        void* const pointer = cl->clSVMAlloc(pick<cl_context>(), odd(0), size(4096), odd(0));
        if (count("clSVMAlloc", pointer != nullptr))
          spare_shared_.push_back(pointer);
      },
      [&] { cl->clSVMFree(pick<cl_context>(), give_up_spare()); },
      [&] {
        enqueue(CORE(clEnqueueSVMFree), 1, or_null(stored<void*>({give_up_spare()})),
                one_in(8) ? ignore<cl_command_queue, cl_uint, void**, void*> : nullptr, nullptr);
      },
      [&] {
        enqueue(CORE(clEnqueueSVMMemcpy), blocking(), shared_pointer(), shared_pointer(),
                size(4096));
      },
      [&] { enqueue(CORE(clEnqueueSVMMemFill), shared_pointer(), host(), number(), size(4096)); },
      [&] { enqueue(CORE(clEnqueueSVMMap), blocking(), odd(1 + below(4)), spare(), number()); },
      [&] { enqueue(CORE(clEnqueueSVMUnmap), spare()); },
      [&] {
        enqueue(CORE(clEnqueueSVMMigrateMem), 1, or_null(stored<const void*>({spare()})),
                or_null(stored<size_t>({number()})), odd(below(4)));
      },
  });
}

void Fuzzer::make_programs() {
  cl_program program = session_.build(kernels);
  make_lasting(program);
  for (const char* name : {"plain", "groups"})
    make_lasting(cl->clCreateKernel(program, name, nullptr));
  cl_program named = session_.new_program(kernels);
  check(cl->clBuildProgram(named, 0, nullptr, "-cl-std=CL2.0", nullptr, nullptr));
  make_lasting(named);
  cl_program object = session_.new_program(kernels);
  check(cl->clCompileProgram(object, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  make_lasting(object);

  size_t size = 0;
  check(cl->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  binary_.resize(size);
  check(cl->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void*),
                             static_cast<void*>(stored<void*>({binary_.data()})), nullptr));
}

// A failure is not cached, and takes as long as a thousand other calls.
void Fuzzer::build() {
  const char* options = one_in(30) ? one_of({"-cl-nonsense", "-D\"", "-create-library"})
                                   : one_of<const char*>({nullptr, "-cl-std=CL2.0"});
  const cl_uint devices = one_in(8) ? 1 : 0;
  const cl_uint inputs = one_in(8) ? below(3) : 1;
  const cl_uint headers = one_in(8) ? 1 : 0;
  const auto callback = one_in(2) ? ignore<cl_program, void*> : nullptr;
  do_one_of({
      [&] {
        call(CORE(clBuildProgram), pick<cl_program>(), devices, picks<cl_device_id>(devices),
             options, callback, nullptr);
      },
      [&] {
        call(CORE(clCompileProgram), pick<cl_program>(), devices, picks<cl_device_id>(devices),
             options, headers, picks<cl_program>(headers),
             headers != 0 ? stored<const char*>({or_null("a.h")}) : nullptr, callback, nullptr);
      },
      [&] {
        call(CORE(clLinkProgram), pick<cl_context>(), devices, picks<cl_device_id>(devices),
             one_in(2) ? options : "", inputs, picks<cl_program>(inputs), callback, nullptr);
      },
  });
}

void Fuzzer::call_on_program() {
  const auto cut = [&](size_t whole) {
    return one_in(20) ? one_of<size_t>({below(whole), huge()}) : whole;
  };
  do_one_of({
      [&] {
        const char* source = one_in(20) ? "kernel void k( {" : kernels;
        call(CORE(clCreateProgramWithSource), pick<cl_context>(), one_in(20) ? 0 : 1,
             or_null(stored<const char*>({or_null(source)})),
             one_in(2) ? nullptr : stored<size_t>({one_of<size_t>({0, huge()})}));
      },
      [&] {
        call(CORE(clCreateProgramWithBinary), pick<cl_context>(), 1, picks<cl_device_id>(1),
             or_null(stored<size_t>({cut(binary_.size())})),
             or_null(stored<const unsigned char*>({or_null(binary_.data())})), output<cl_int>());
      },
      [&] {
        call(CORE(clCreateProgramWithIL), pick<cl_context>(), or_null(spirv.data()),
             cut(sizeof spirv));
      },
      [&] {
        call(CORE(clSetProgramSpecializationConstant), pick<cl_program>(), odd(0), odd(4),
             or_null(stored<cl_uint>({1})));
      },
      [&] { build(); },
      [&] { retain(CORE(clRetainProgram)); },
      [&] { query(CORE(clGetProgramInfo), CL_PROGRAM_REFERENCE_COUNT, 13, pick<cl_program>()); },
      [&] {
        query(CORE(clGetProgramBuildInfo), CL_PROGRAM_BUILD_STATUS, 6, pick<cl_program>(),
              pick<cl_device_id>());
      },
      [&] {
        call(EXTRA(clBindNamedAllocationTENON), pick<cl_program>(), or_null("pool"),
             pick<cl_mem>(true));
      },
  });
}

// A handle's bits are a good value of any other kind, and null is a good buffer.
void Fuzzer::set_argument(cl_kernel kernel, cl_uint index, cl_uint kind) {
  const bool has_bad_kernel = has_bad_handle_;
  void* const handle = kind == Sampler ? static_cast<void*>(pick<cl_sampler>()) : pick<cl_mem>();
  has_bad_handle_ = has_bad_kernel;
  const void* value = stored<void*>({handle, nullptr});
  const size_t size = kind == Value ? pair_size : sizeof handle;
  call(CORE(clSetKernelArg), kernel, index, kind == Local ? number() : odd(size),
       kind == Local ? nullptr : or_null(value));
  has_bad_handle_ = has_bad_kernel;
}

void Fuzzer::launch() {
  cl_kernel kernel = pick<cl_kernel>();
  if (!one_in(4))
    for (cl_uint index = 0; index < KindCount; ++index)
      set_argument(kernel, index, index);
  const auto extent = [&](auto size) { return stored<size_t>({size(), size(), size()}); };
  const size_t* offset = one_in(3) ? extent([&] { return number(); }) : nullptr;
  const size_t* group = one_in(3) ? extent([&] { return odd(1); }) : nullptr;
  const auto dimensions = [&] { return odd(1 + below(3)); };
  do_one_of({
      [&] {
        enqueue(CORE(clEnqueueNDRangeKernel), kernel, dimensions(), offset,
                or_null(extent([&] { return below(9); })), group);
      },
      [&] { // Such a range may be valid, and would take years.
        call(CORE(clEnqueueNDRangeKernel), pick<cl_command_queue>(), kernel, dimensions(), offset,
             extent([&] { return one_in(3) ? huge() : number(); }), group, 1, &failed_, nullptr);
      },
      [&] {
        using clGetKernelSuggestedLocalWorkSizeKHR_fn =
            cl_int (*)(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*, size_t*);
        call(EXTRA(clGetKernelSuggestedLocalWorkSizeKHR), pick<cl_command_queue>(), kernel,
             dimensions(), offset, or_null(extent([&] { return number(); })), output<size_t>());
      },
      [&] { enqueue(CORE(clEnqueueTask), kernel); },
  });
}

void Fuzzer::call_on_kernel() {
  const auto kernel = [&] { return pick<cl_kernel>(); };
  const auto layout = [&] { return odd(below(10)); };
  do_one_of({
      [&] {
        call(CORE(clCreateKernel), pick<cl_program>(),
             or_null(one_of({"plain", "groups", "pixels", "named", "k"})));
      },
      [&] {
        std::array<cl_kernel, 6> all{};
        call(CORE(clCreateKernelsInProgram), pick<cl_program>(), below(7), or_null(all.data()),
             output<cl_uint>());
        for (cl_kernel one : all)
          keep(one);
      },
      [&] { call(CORE(clCloneKernel), kernel()); },
      [&] { retain(CORE(clRetainKernel)); },
      [&] { set_argument(kernel(), odd(below(KindCount)), below(KindCount)); },
      [&] { call(CORE(clSetKernelArgSVMPointer), kernel(), odd(Buffer), shared_pointer()); },
      [&] {
        call(CORE(clSetKernelExecInfo), kernel(), odd(CL_KERNEL_EXEC_INFO_SVM_PTRS + below(2)),
             size(16), or_null(stored<void*>({shared_pointer(), shared_pointer()})));
      },
      [&] {
        call(EXTRA(clSetKernelArgInLayoutTENON), kernel(), odd(Value), layout(), odd(pair_size),
             host());
      },
      [&] {
        call(EXTRA(clConvertLayoutTENON), kernel(), odd(Value), layout(), size(), host(), layout(),
             below(512), output<uint64_t>(), output<size_t>());
      },
      [&] { query(CORE(clGetKernelInfo), CL_KERNEL_FUNCTION_NAME, 7, kernel()); },
      [&] {
        query(CORE(clGetKernelArgInfo), CL_KERNEL_ARG_ADDRESS_QUALIFIER, 6, kernel(),
              odd(below(5)));
      },
      [&] {
        query(CORE(clGetKernelWorkGroupInfo), CL_KERNEL_WORK_GROUP_SIZE, 7, kernel(),
              pick<cl_device_id>(true));
      },
      [&] {
        call(CORE(clGetKernelSubGroupInfo), kernel(), pick<cl_device_id>(true),
             odd(one_of({CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_MAX_NUM_SUB_GROUPS,
                         CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
                         CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT})),
             odd(8 * below(4)), region(), below(32), output<size_t>(), output<size_t>());
      },
      [&] { launch(); },
      [&] { launch(); },
      [&] { launch(); },
  });
}

template <class Function, class... Args>
void Fuzzer::record(const char* name, Function function, Args... arguments) {
  const cl_uint waits = one_in(8) ? 1 : 0;
  call(name, function, pick<cl_command_buffer_khr>(),
       one_in(30) ? pick<cl_command_queue>(true) : nullptr,
       properties<cl_command_properties_khr>({{0, 0}}), arguments..., waits,
       waits != 0 ? or_null(stored<cl_sync_point_khr>({static_cast<cl_uint>(odd(1))})) : nullptr,
       output<cl_sync_point_khr>(), nullptr);
}

void Fuzzer::record_launch() {
  cl_command_buffer_khr commands = pick<cl_command_buffer_khr>();
  cl_mutable_command_khr launch = nullptr;
  call(EXTRA(clCommandNDRangeKernelKHR), commands, nullptr,
       properties<cl_command_properties_khr>({{CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, 31}}),
       pick<cl_kernel>(), odd(1), origin(), or_null(stored<size_t>({below(9), 1, 1})), nullptr, 0,
       nullptr, output<cl_sync_point_khr>(), &launch);
  if (keep(launch) != nullptr)
    std::tie(recorder_, recorded_) = {commands, launch};
}

void Fuzzer::update_launch() {
  cl_mem buffer = pick<cl_mem>();
  has_bad_handle_ = false;
  const cl_mutable_dispatch_arg_khr argument{static_cast<cl_uint>(odd(Buffer)), odd(sizeof buffer),
                                             static_cast<void*>(stored<cl_mem>({buffer, nullptr}))};
  const cl_mutable_dispatch_exec_info_khr info{CL_KERNEL_EXEC_INFO_SVM_PTRS, size(16), host()};
  const cl_mutable_dispatch_config_khr config{.command = one_in(4) ? pick<cl_mutable_command_khr>()
                                                                   : recorded_,
                                              .num_args = 1,
                                              .num_exec_infos = one_in(4) ? 1U : 0U,
                                              .work_dim = static_cast<cl_uint>(odd(0)),
                                              .arg_list = or_null(&argument),
                                              .exec_info_list = one_in(4) ? &info : nullptr,
                                              .global_work_offset = origin(),
                                              .global_work_size = stored<size_t>({below(9), 1, 1})};
  const cl_command_buffer_update_type_khr type = odd(CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR);
  call(EXTRA(clUpdateMutableCommandsKHR), one_in(4) ? pick<cl_command_buffer_khr>() : recorder_, 1,
       or_null(&type), or_null(stored<const void*>({or_null(&config)})));
}

void Fuzzer::call_on_command_buffer() {
  const auto commands = [&] { return pick<cl_command_buffer_khr>(); };
  const auto memory = [&] { return pick<cl_mem>(); };
  do_one_of({
      [&] {
        call(EXTRA(clCreateCommandBufferKHR), one_in(30) ? 0 : 1, picks<cl_command_queue>(1),
             stored<cl_command_buffer_properties_khr>(
                 {CL_COMMAND_BUFFER_FLAGS_KHR, odd(one_in(4) ? below(2) : 2 + below(2)), 0}));
      },
      [&] { retain(EXTRA(clRetainCommandBufferKHR)); },
      [&] { call(EXTRA(clFinalizeCommandBufferKHR), one_in(2) ? recorder_ : commands()); },
      [&] {
        const cl_uint queues = below(2);
        const cl_uint waits = one_in(4) ? 1 : 0;
        cl_event event = nullptr;
        call(EXTRA(clEnqueueCommandBufferKHR), queues, picks<cl_command_queue>(queues), commands(),
             waits, picks<cl_event>(waits), or_null(&event));
        keep(event);
      },
      [&] { query(EXTRA(clGetCommandBufferInfoKHR), CL_COMMAND_BUFFER_QUEUES_KHR, 7, commands()); },
      [&] {
        query(EXTRA(clGetMutableCommandInfoKHR), CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR, 14,
              pick<cl_mutable_command_khr>());
      },
      [&] { record_launch(); },
      [&] { record_launch(); },
      [&] { update_launch(); },
      [&] { record(EXTRA(clCommandBarrierWithWaitListKHR)); },
      [&] {
        record(EXTRA(clCommandCopyBufferKHR), memory(), memory(), number(), number(), number());
      },
      [&] {
        record(EXTRA(clCommandCopyBufferRectKHR), memory(), memory(), origin(), origin(), region(),
               odd(0), odd(0), odd(pitch()), odd(0));
      },
      [&] { record(EXTRA(clCommandFillBufferKHR), memory(), host(), odd(1), number(), number()); },
      [&] {
        record(EXTRA(clCommandCopyBufferToImageKHR), memory(), memory(), number(), origin(),
               region());
      },
      [&] {
        record(EXTRA(clCommandCopyImageKHR), memory(), memory(), origin(), origin(), region());
      },
      [&] {
        record(EXTRA(clCommandCopyImageToBufferKHR), memory(), memory(), origin(), region(),
               number());
      },
      [&] { record(EXTRA(clCommandFillImageKHR), memory(), host(), origin(), region()); },
      [&] { record(EXTRA(clCommandSVMMemcpyKHR), shared_pointer(), shared_pointer(), size(4096)); },
      [&] { record(EXTRA(clCommandSVMMemFillKHR), shared_pointer(), host(), odd(1), size(4096)); },
  });
}

} // namespace tenon::stress
