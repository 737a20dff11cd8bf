// Intel's sub-group functions, which Clang does not declare. Only their users read this file.
#pragma clang system_header

#define TENON_COLLECTIVE __attribute__((overloadable, convergent))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TENON_IF_HALF(text) text
#else
#define TENON_IF_HALF(text)
#endif
#ifdef cl_khr_fp64
#define TENON_IF_DOUBLE(text) text
#else
#define TENON_IF_DOUBLE(text)
#endif

#define TENON_SCANS(T, operation)                                                                  \
  T TENON_COLLECTIVE intel_sub_group_reduce_##operation(T);                                        \
  T TENON_COLLECTIVE intel_sub_group_scan_inclusive_##operation(T);                                \
  T TENON_COLLECTIVE intel_sub_group_scan_exclusive_##operation(T);

#define TENON_SHUFFLES(T)                                                                          \
  T TENON_COLLECTIVE intel_sub_group_shuffle(T, uint);                                             \
  T TENON_COLLECTIVE intel_sub_group_shuffle_xor(T, uint);                                         \
  T TENON_COLLECTIVE intel_sub_group_shuffle_down(T, T, uint);                                     \
  T TENON_COLLECTIVE intel_sub_group_shuffle_up(T, T, uint);
#define TENON_VECTOR_SHUFFLES(T)                                                                   \
  TENON_SHUFFLES(T) TENON_SHUFFLES(T##2) TENON_SHUFFLES(T##3) TENON_SHUFFLES(T##4)                 \
  TENON_SHUFFLES(T##8) TENON_SHUFFLES(T##16)
#define TENON_NARROW_TYPE(T)                                                                       \
  TENON_VECTOR_SHUFFLES(T)                                                                         \
  T TENON_COLLECTIVE intel_sub_group_broadcast(T, uint);                                           \
  TENON_SCANS(T, add)                                                                              \
  TENON_SCANS(T, min) TENON_SCANS(T, max)

#ifdef __IMAGE_SUPPORT__
#define TENON_IF_IMAGES(text) text
#else
#define TENON_IF_IMAGES(text)
#endif
#ifdef __opencl_c_read_write_images
#define TENON_IF_READ_WRITE(text) text
#else
#define TENON_IF_READ_WRITE(text)
#endif
#define TENON_IMAGE_BLOCK(T, ending, readable, writable)                                           \
  T TENON_COLLECTIVE intel_sub_group_block_read##ending(readable image2d_t, int2);                 \
  void TENON_COLLECTIVE intel_sub_group_block_write##ending(writable image2d_t, int2, T);
#define TENON_BLOCK(T, suffix, n)                                                                  \
  T##n TENON_COLLECTIVE intel_sub_group_block_read##suffix##n(const __global T*);                  \
  void TENON_COLLECTIVE intel_sub_group_block_write##suffix##n(__global T*, T##n);                 \
  TENON_IF_IMAGES(TENON_IMAGE_BLOCK(T##n, suffix##n, read_only, write_only))                       \
  TENON_IF_READ_WRITE(TENON_IMAGE_BLOCK(T##n, suffix##n, read_write, read_write))
#define TENON_BLOCKS(T, suffix)                                                                    \
  TENON_BLOCK(T, suffix, ) TENON_BLOCK(T, suffix, 2) TENON_BLOCK(T, suffix, 4)                     \
  TENON_BLOCK(T, suffix, 8)

#ifdef cl_intel_subgroups
TENON_VECTOR_SHUFFLES(int)
TENON_VECTOR_SHUFFLES(uint)
TENON_VECTOR_SHUFFLES(float)
TENON_SHUFFLES(long)
TENON_SHUFFLES(ulong)
TENON_IF_HALF(TENON_SHUFFLES(half))
TENON_IF_DOUBLE(TENON_SHUFFLES(double))
TENON_BLOCKS(uint, )
TENON_BLOCKS(uint, _ui)
#endif

#ifdef cl_intel_subgroups_char
TENON_NARROW_TYPE(char)
TENON_NARROW_TYPE(uchar)
TENON_BLOCKS(uchar, _uc)
TENON_BLOCK(uchar, _uc, 16)
#endif

#ifdef cl_intel_subgroups_short
TENON_NARROW_TYPE(short)
TENON_NARROW_TYPE(ushort)
TENON_BLOCKS(ushort, _us)
TENON_BLOCK(ushort, _us, 16)
#endif

#ifdef cl_intel_subgroups_long
TENON_BLOCKS(ulong, _ul)
#endif

#pragma OPENCL EXTENSION all : disable
