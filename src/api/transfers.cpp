#include "api/transfers.h"

namespace tenon::api {
namespace {

Rows rows_of(const Rectangle& rectangle, const size_t* region) {
  const abi::Extent size = checked_region(region);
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
  return {multiply_add(origin[2], slice, multiply_add(origin[1], row, origin[0])), size, row,
          slice};
}

} // namespace

CommandPtr checked_copy(const Queue& queue, Buffer& from, Buffer& to, size_t from_offset,
                        size_t to_offset, size_t size) {
  require(size != 0, CL_INVALID_VALUE, "the size is 0");
  return copy_between(queue, as_buffer(from), Rows::line(from_offset, size), as_buffer(to),
                      Rows::line(to_offset, size));
}

CommandPtr checked_copy(const Queue& queue, Buffer& from, Buffer& to, const Rectangle& source,
                        const Rectangle& target, const size_t* region) {
  const Rows read = rows_of(source, region);
  const Rows written = rows_of(target, region);
  require(&from != &to || read.row_pitch == written.row_pitch ||
              read.slice_pitch == written.slice_pitch,
          CL_INVALID_VALUE, "a copy within one buffer must keep its pitches");
  return copy_between(queue, as_buffer(from), read, as_buffer(to), written);
}

CommandPtr checked_fill(const Queue& queue, Buffer& buffer, const void* pattern,
                        size_t pattern_size, size_t offset, size_t size) {
  Place place = place_in(queue, as_buffer(buffer), Rows::line(offset, size), Access::Overwrite);
  return fill_command(queue.device(), std::move(place), {size, 1, 1},
                      checked_pattern(pattern, pattern_size, offset, size));
}

} // namespace tenon::api

using namespace tenon::api;

cl_int clEnqueueReadBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* host, cl_uint count, const cl_event* events,
                           cl_event* event) {
  return enqueue({__func__, CL_COMMAND_READ_BUFFER, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(queue, Direction::ToHost, as_buffer(call.use(buffer)),
                                    Rows::line(offset, size), host, {});
                 });
}

cl_int clEnqueueWriteBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* host, cl_uint count, const cl_event* events,
                            cl_event* event) {
  return enqueue({__func__, CL_COMMAND_WRITE_BUFFER, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(queue, Direction::FromHost, as_buffer(call.use(buffer)),
                                    Rows::line(offset, size), host, {});
                 });
}

cl_int clEnqueueReadBufferRect(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                               const size_t* origin, const size_t* host_origin,
                               const size_t* region, size_t row_pitch, size_t slice_pitch,
                               size_t host_row_pitch, size_t host_slice_pitch, void* host,
                               cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_READ_BUFFER_RECT, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(
                       queue, Direction::ToHost, as_buffer(call.use(buffer)),
                       rows_of({origin, row_pitch, slice_pitch}, region), host,
                       rows_of({host_origin, host_row_pitch, host_slice_pitch}, region));
                 });
}

cl_int clEnqueueWriteBufferRect(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                                const size_t* origin, const size_t* host_origin,
                                const size_t* region, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void* host,
                                cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_WRITE_BUFFER_RECT, handle, count, events, event, blocking},
                 [&](Call& call, Queue& queue) {
                   return host_copy(
                       queue, Direction::FromHost, as_buffer(call.use(buffer)),
                       rows_of({origin, row_pitch, slice_pitch}, region), host,
                       rows_of({host_origin, host_row_pitch, host_slice_pitch}, region));
                 });
}

cl_int clEnqueueCopyBuffer(cl_command_queue handle, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint count, const cl_event* events,
                           cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_BUFFER, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_copy(queue, call.use(from), call.use(to), from_offset, to_offset,
                                       size);
                 });
}

cl_int clEnqueueCopyBufferRect(cl_command_queue handle, cl_mem from, cl_mem to,
                               const size_t* from_origin, const size_t* to_origin,
                               const size_t* region, size_t from_row_pitch, size_t from_slice_pitch,
                               size_t to_row_pitch, size_t to_slice_pitch, cl_uint count,
                               const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_COPY_BUFFER_RECT, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_copy(queue, call.use(from), call.use(to),
                                       {from_origin, from_row_pitch, from_slice_pitch},
                                       {to_origin, to_row_pitch, to_slice_pitch}, region);
                 });
}

cl_int clEnqueueFillBuffer(cl_command_queue handle, cl_mem buffer, const void* pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint count,
                           const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_FILL_BUFFER, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   return checked_fill(queue, call.use(buffer), pattern, pattern_size, offset,
                                       size);
                 });
}

void* clEnqueueMapBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, cl_uint count,
                         const cl_event* events, cl_event* event, cl_int* status) {
  const Enqueue how{__func__, CL_COMMAND_MAP_BUFFER, handle, count, events, event, blocking};
  return entry(how.name, status, [&](Call& call) {
    call.use(handle);
    return enqueue_map(call, how, as_buffer(call.use(buffer)), Rows::line(offset, size), flags);
  });
}

cl_int clEnqueueUnmapMemObject(cl_command_queue handle, cl_mem object, void* pointer, cl_uint count,
                               const cl_event* events, cl_event* event) {
  const Enqueue how{__func__, CL_COMMAND_UNMAP_MEM_OBJECT, handle, count, events, event};
  return entry(how.name, [&](Call& call) {
    call.use(handle);
    enqueue_unmap(call, how, call.use(object), pointer);
  });
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue handle, cl_uint object_count,
                                  const cl_mem* objects, cl_mem_migration_flags flags,
                                  cl_uint count, const cl_event* events, cl_event* event) {
  return enqueue({__func__, CL_COMMAND_MIGRATE_MEM_OBJECTS, handle, count, events, event},
                 [&](Call& call, Queue& queue) {
                   require(object_count != 0 && objects != nullptr, CL_INVALID_VALUE,
                           "the list of memory objects is empty");
                   std::vector<tenon::runtime::Use> uses;
                   for (cl_mem object : std::span(objects, object_count)) {
                     Buffer& buffer = call.use(object);
                     uses.push_back({buffer.shared_from_this(), {0, buffer.used_size()}});
                   }
                   return migration(queue, std::move(uses), flags);
                 });
}
