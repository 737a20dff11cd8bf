// The two ends of a transfer, checked, for buffers, images and shared virtual memory alike.
#pragma once

#include <memory>

#include "api/call.h"

namespace tenon::api {

using CommandPtr = std::unique_ptr<runtime::Command>;
using runtime::Access;
using runtime::Place;

// A box of bytes, relative to the start of some memory.
struct Rows {
  uint64_t offset = 0;
  abi::Extent size{0, 1, 1}; // In bytes, rows and slices.
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;

  static Rows line(uint64_t offset, uint64_t size) { return {offset, {size, 1, 1}}; }

  // From its first byte to past its last. Where there are gaps, it cannot be overwritten whole.
  runtime::Stretch stretch(Access access) const;
};

// Refuses a result that does not fit.
uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c = 0);
abi::Extent checked_region(const size_t* region);

// These refuse the other kind of memory object.
Buffer& as_buffer(Buffer& object);
const runtime::ImageLayout& layout_of(const Buffer& image);

void require_inside(const Buffer& buffer, uint64_t offset, uint64_t size);
Place place_in(const Queue& queue, Buffer& buffer, const Rows& rows, Access access);

// The source is read and the target overwritten.
CommandPtr copy_between(const Queue& queue, Buffer& from, const Rows& read, Buffer& to,
                        const Rows& written);

enum class Direction : uint8_t { ToHost, FromHost };
CommandPtr host_copy(const Queue& queue, Direction direction, Buffer& buffer, const Rows& inside,
                     const void* host, const Rows& outside);

ByteView checked_pattern(const void* pattern, size_t pattern_size, uint64_t offset, uint64_t size);

// What all the calls that enqueue a command take.
struct Enqueue {
  const char* name;
  cl_command_type type;
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* event;
  cl_bool blocking = CL_FALSE;
};

template <class MakeCommand>
cl_int enqueue(const Enqueue& how, const MakeCommand& make_command) {
  return entry(how.name, [&](Call& call) {
    Queue& queue = call.use(how.queue);
    const WaitList wait_list = call.wait_list(how.wait_count, how.wait_list);
    submit(queue, how.type, make_command(call, queue), wait_list, how.event, how.blocking);
  });
}

Access map_access(cl_map_flags flags);
// Enqueues the map, and returns where the host will find the first of the rows.
void* enqueue_map(Call& call, const Enqueue& how, Buffer& buffer, const Rows& rows,
                  cl_map_flags flags);
// The mapping stays if the call is refused.
void enqueue_unmap(Call& call, const Enqueue& how, Buffer& buffer, void* pointer);
CommandPtr migration(const Queue& queue, std::vector<runtime::Use> uses,
                     cl_mem_migration_flags flags);

} // namespace tenon::api
