#include "interposers.h"

#include <cerrno>
#include <csignal>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

// Some of these run before a sanitizer has started.
#define UNINSTRUMENTED __attribute__((disable_sanitizer_instrumentation))

// What `name` would be without this file: a sanitizer's function, or else the C library's.
#define NEXT(name, plain) (__interceptor_##name != nullptr ? __interceptor_##name : (plain))
#define FROM_LIBC(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
decltype(malloc) __libc_malloc;
[[gnu::weak]] decltype(malloc) __interceptor_malloc;
[[gnu::weak]] decltype(aligned_alloc) __interceptor_aligned_alloc;
[[gnu::weak]] decltype(mmap) __interceptor_mmap;
[[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;
[[gnu::weak]] decltype(write) __interceptor_write;
}
// NOLINTEND(readability-identifier-naming)

namespace tenon::stress {
namespace {

const char* library_start = nullptr;
const char* library_end = nullptr;

std::atomic<int64_t> allocations_spared = 0;
std::atomic<int64_t> failures_left = 0;
std::atomic<bool> has_failed = false;

std::atomic<int64_t> writes_spared = -1;
bool last_write_is_whole = false;

UNINSTRUMENTED bool is_in_library(const void* caller) {
  return caller >= library_start && caller < library_end;
}

UNINSTRUMENTED bool must_fail(const void* caller) {
  if (!is_in_library(caller) || allocations_spared-- > 0 || failures_left-- <= 0)
    return false;
  has_failed = true;
  errno = ENOMEM;
  return true;
}

} // namespace

void aim_at_library_with(const void* address) {
  dl_find_object found{};
  _dl_find_object(const_cast<void*>(address), &found);
  library_start = static_cast<const char*>(found.dlfo_map_start);
  library_end = static_cast<const char*>(found.dlfo_map_end);
}

void fail_allocations(int64_t spared, int64_t count) {
  allocations_spared = spared;
  failures_left = count;
}

bool stop_failing_allocations() {
  failures_left = 0;
  return has_failed;
}

void die_in_write(int64_t spared, bool is_whole) {
  last_write_is_whole = is_whole;
  writes_spared = spared;
}

} // namespace tenon::stress

using namespace tenon::stress;

#pragma GCC visibility push(default)
extern "C" {

UNINSTRUMENTED void* malloc(size_t size) noexcept {
  return must_fail(__builtin_return_address(0)) ? nullptr : NEXT(malloc, __libc_malloc)(size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  if (must_fail(__builtin_return_address(0)))
    return nullptr;
  return NEXT(aligned_alloc, FROM_LIBC(aligned_alloc))(alignment, size);
}

void* mmap(void* address, size_t size, int access, int flags, int file, off_t offset) noexcept {
  if (must_fail(__builtin_return_address(0)))
    return MAP_FAILED;
  return NEXT(mmap, FROM_LIBC(mmap))(address, size, access, flags, file, offset);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) noexcept {
  if (must_fail(__builtin_return_address(0)))
    return EAGAIN;
  return NEXT(pthread_create, FROM_LIBC(pthread_create))(thread, attributes, run, argument);
}

ssize_t write(int file, const void* bytes, size_t size) {
  const auto next = NEXT(write, FROM_LIBC(write));
  if (is_in_library(__builtin_return_address(0)) && writes_spared-- == 0) {
    next(file, bytes, last_write_is_whole ? size : size / 2);
    raise(SIGKILL);
  }
  return next(file, bytes, size);
}
}
#pragma GCC visibility pop
