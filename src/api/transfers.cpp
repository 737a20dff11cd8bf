#include "api/transfers.h"

#include <bit>

#include "api/call.h"

namespace tenon::api {
namespace {

using abi::Extent;
using runtime::Place;

enum class Direction : uint8_t { ToHost, FromHost };

// A rectangle with its defaults filled in.
struct Rows {
  uint64_t offset;
  uint64_t span; // From its first byte to past its last.
  uint64_t row_pitch;
  uint64_t slice_pitch;

  runtime::Box in(void* memory) const {
    return {static_cast<uint8_t*>(memory) + offset, row_pitch, slice_pitch};
  }
};

uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c = 0) {
  uint64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
          CL_INVALID_VALUE, "the rectangle lies beyond the address space");
  return result;
}

Extent checked_region(const size_t* region) {
  require(region != nullptr && region[0] != 0 && region[1] != 0 && region[2] != 0, CL_INVALID_VALUE,
          "the region is null, or has a size of 0");
  return {region[0], region[1], region[2]};
}

Rows rows_of(const Rectangle& rectangle, const Extent& size) {
  const size_t* origin = rectangle.origin;
  require(origin != nullptr, CL_INVALID_VALUE, "an origin is null");
  const uint64_t row = rectangle.row_pitch != 0 ? rectangle.row_pitch : size[0];
  require(row >= size[0], CL_INVALID_VALUE, "the row pitch {} is less than the width {}", row,
          size[0]);
  const uint64_t least = multiply_add(row, size[1]);
  const uint64_t slice = rectangle.slice_pitch != 0 ? rectangle.slice_pitch : least;
  require(slice >= least && slice % row == 0, CL_INVALID_VALUE,
          "the slice pitch {} must be a multiple of the row pitch {}, and at least {}", slice, row,
          least);
  return {multiply_add(origin[2], slice, multiply_add(origin[1], row, origin[0])),
          multiply_add(size[2] - 1, slice, multiply_add(size[1] - 1, row, size[0])), row, slice};
}

Place place_in(Buffer& buffer, const Rows& rows) {
  require_inside(buffer, rows.offset, rows.span);
  return {buffer.shared_from_this(), rows.in(buffer.data())};
}

// Rows lie in order of address, so one pass over both boxes finds any two that meet.
bool overlap(const runtime::Box& a, const runtime::Box& b, const Extent& size) {
  const auto start = [&](const runtime::Box& box, uint64_t row) {
    return box.first + row % size[1] * box.row_pitch + row / size[1] * box.slice_pitch;
  };
  const uint64_t count = size[1] * size[2];
  for (uint64_t i = 0, j = 0; i < count && j < count;) {
    if (start(a, i) + size[0] <= start(b, j))
      ++i;
    else if (start(b, j) + size[0] <= start(a, i))
      ++j;
    else
      return true;
  }
  return false;
}

std::unique_ptr<runtime::Command> copy_between(Place from, Place to, const Extent& size) {
  const auto root = [](const Place& place) {
    return place.buffer->parent() != nullptr ? place.buffer->parent() : place.buffer.get();
  };
  require(root(from) != root(to) || !overlap(from.box, to.box, size), CL_MEM_COPY_OVERLAP,
          "the source and the target overlap");
  return runtime::copy_command(std::move(to), std::move(from), size);
}

void require_host_access(const Buffer& buffer, Direction direction) {
  const bool reads = direction == Direction::ToHost;
  const cl_mem_flags barred =
      CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : CL_MEM_HOST_READ_ONLY);
  require((buffer.flags() & barred) == 0, CL_INVALID_OPERATION,
          "the buffer's flags do not let the host {} it", reads ? "read" : "write");
}

std::unique_ptr<runtime::Command> host_copy(Direction direction, Buffer& buffer,
                                            const Rows& buffer_rows, const void* host,
                                            const Rows& host_rows, const Extent& size) {
  Place inside = place_in(buffer, buffer_rows);
  require(host != nullptr, CL_INVALID_VALUE, "the host pointer is null");
  require_host_access(buffer, direction);
  Place outside{nullptr, host_rows.in(const_cast<void*>(host))};
  if (direction == Direction::ToHost)
    return runtime::copy_command(std::move(outside), std::move(inside), size);
  return runtime::copy_command(std::move(inside), std::move(outside), size);
}

std::unique_ptr<runtime::Command> host_copy(Direction direction, Buffer& buffer, size_t offset,
                                            size_t size, const void* host) {
  return host_copy(direction, buffer, {offset, size}, host, {}, {size, 1, 1});
}

std::unique_ptr<runtime::Command> host_copy(Direction direction, Buffer& buffer,
                                            const Rectangle& inside, const void* host,
                                            const Rectangle& outside, const size_t* region) {
  const Extent size = checked_region(region);
  return host_copy(direction, buffer, rows_of(inside, size), host, rows_of(outside, size), size);
}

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
    submit(queue, how.type, make_command(call), wait_list, how.event, how.blocking);
  });
}

} // namespace

void require_inside(const Buffer& buffer, uint64_t offset, uint64_t size) {
  require(offset <= buffer.size() && size <= buffer.size() - offset, CL_INVALID_VALUE,
          "{} bytes at offset {} do not lie inside a buffer of {} bytes", size, offset,
          buffer.size());
}

std::unique_ptr<runtime::Command> checked_copy(Buffer& from, Buffer& to, size_t from_offset,
                                               size_t to_offset, size_t size) {
  require(size != 0, CL_INVALID_VALUE, "the size is 0");
  return copy_between(place_in(from, {from_offset, size}), place_in(to, {to_offset, size}),
                      {size, 1, 1});
}

std::unique_ptr<runtime::Command> checked_copy(Buffer& from, Buffer& to, const Rectangle& source,
                                               const Rectangle& target, const size_t* region) {
  const Extent size = checked_region(region);
  const Rows read = rows_of(source, size);
  const Rows written = rows_of(target, size);
  require(&from != &to || read.row_pitch == written.row_pitch ||
              read.slice_pitch == written.slice_pitch,
          CL_INVALID_VALUE, "a copy within one buffer must keep its pitches");
  return copy_between(place_in(from, read), place_in(to, written), size);
}

std::unique_ptr<runtime::Command> checked_fill(Buffer& buffer, const void* pattern,
                                               size_t pattern_size, size_t offset, size_t size) {
  require_inside(buffer, offset, size);
  require(pattern != nullptr && std::has_single_bit(pattern_size) &&
              pattern_size <= abi::base_alignment,
          CL_INVALID_VALUE, "the pattern must have 1, 2, 4, 8, 16, 32, 64 or 128 bytes");
  require(offset % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE,
          "the offset {} and the size {} must be multiples of the pattern's {} bytes", offset, size,
          pattern_size);
  return runtime::fill_command(buffer, offset, size,
                               {static_cast<const uint8_t*>(pattern), pattern_size});
}

} // namespace tenon::api

using namespace tenon::api;

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* host, cl_uint count, const cl_event* events,
                           cl_event* event) {
  return enqueue({__func__, CL_COMMAND_READ_BUFFER, queue, count, events, event, blocking},
                 [&](Call& call) {
                   return host_copy(Direction::ToHost, call.use(buffer), offset, size, host);
                 });
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* host, cl_uint count, const cl_event* events,
                            cl_event* event) {
  return enqueue({__func__, CL_COMMAND_WRITE_BUFFER, queue, count, events, event, blocking},
                 [&](Call& call) {
                   return host_copy(Direction::FromHost, call.use(buffer), offset, size, host);
                 });
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               const size_t* origin, const size_t* host_origin,
                               const size_t* region, size_t row_pitch, size_t slice_pitch,
                               size_t host_row_pitch, size_t host_slice_pitch, void* host,
                               cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_READ_BUFFER_RECT, queue, count, events, event, blocking},
                 [&](Call& call) {
                   return host_copy(Direction::ToHost, call.use(buffer),
                                    {origin, row_pitch, slice_pitch}, host,
                                    {host_origin, host_row_pitch, host_slice_pitch}, region);
                 });
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t* origin, const size_t* host_origin,
                                const size_t* region, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void* host,
                                cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_WRITE_BUFFER_RECT, queue, count, events, event, blocking},
                 [&](Call& call) {
                   return host_copy(Direction::FromHost, call.use(buffer),
                                    {origin, row_pitch, slice_pitch}, host,
                                    {host_origin, host_row_pitch, host_slice_pitch}, region);
                 });
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint count, const cl_event* events,
                           cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_BUFFER, queue, count, events, event}, [&](Call& call) {
    return checked_copy(call.use(from), call.use(to), from_offset, to_offset, size);
  });
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t* from_origin, const size_t* to_origin,
                               const size_t* region, size_t from_row_pitch, size_t from_slice_pitch,
                               size_t to_row_pitch, size_t to_slice_pitch, cl_uint count,
                               const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_BUFFER_RECT, queue, count, events, event},
                 [&](Call& call) {
                   return checked_copy(call.use(from), call.use(to),
                                       {from_origin, from_row_pitch, from_slice_pitch},
                                       {to_origin, to_row_pitch, to_slice_pitch}, region);
                 });
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint count,
                           const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_FILL_BUFFER, queue, count, events, event}, [&](Call& call) {
    return checked_fill(call.use(buffer), pattern, pattern_size, offset, size);
  });
}

void* clEnqueueMapBuffer(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, cl_uint count,
                         const cl_event* events, cl_event* event, cl_int* status) {
  return entry(__func__, status, [&](Call& call) {
    Queue& queue = call.use(queue_handle);
    Buffer& buffer = call.use(handle);
    const WaitList wait_list = call.wait_list(count, events);
    require(size != 0, CL_INVALID_VALUE, "the size is 0");
    require_inside(buffer, offset, size);
    require((flags & ~(CL_MAP_READ | CL_MAP_WRITE)) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE, "{:#x} is not a valid set of map flags", flags);
    if ((flags & CL_MAP_READ) != 0)
      require_host_access(buffer, Direction::ToHost);
    if ((flags & ~CL_MAP_READ) != 0)
      require_host_access(buffer, Direction::FromHost);
    submit(queue, CL_COMMAND_MAP_BUFFER, hold_command(buffer), wait_list, event, blocking);
    return buffer.map(offset);
  });
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void* mapped, cl_uint count,
                               const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_UNMAP_MEM_OBJECT, queue, count, events, event},
                 [&](Call& call) {
                   Buffer& buffer = call.use(handle);
                   require(buffer.unmap(mapped), CL_INVALID_VALUE,
                           "the pointer is not a mapping of this buffer");
                   return hold_command(buffer);
                 });
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint buffer_count,
                                  const cl_mem* buffers, cl_mem_migration_flags flags,
                                  cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue(
      {__func__, CL_COMMAND_MIGRATE_MEM_OBJECTS, queue, count, events, event}, [&](Call& call) {
        require(buffer_count != 0 && buffers != nullptr, CL_INVALID_VALUE,
                "the list of buffers is empty");
        for (cl_mem buffer : std::span(buffers, buffer_count))
          call.use(buffer);
        require((flags & ~(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)) ==
                    0,
                CL_INVALID_VALUE, "{:#x} is not a valid set of migration flags", flags);
        return nullptr; // A buffer has only one place.
      });
}
