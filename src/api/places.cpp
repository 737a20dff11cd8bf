#include "api/places.h"

#include <bit>

namespace tenon::api {
namespace {

runtime::Box box_at(uint8_t* memory, const Rows& rows) {
  return {memory + rows.offset, rows.row_pitch, rows.slice_pitch};
}

// Rows lie in order of address, so one pass over both boxes finds any two that meet.
bool overlap(const runtime::Box& a, const runtime::Box& b, const abi::Extent& size) {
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

void require_host_access(const Buffer& buffer, Direction direction) {
  const bool reads = direction == Direction::ToHost;
  const cl_mem_flags barred =
      CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : CL_MEM_HOST_READ_ONLY);
  require((buffer.flags() & barred) == 0, CL_INVALID_OPERATION,
          "the memory object's flags do not let the host {} it", reads ? "read" : "write");
}

} // namespace

runtime::Stretch Rows::stretch(Access access) const {
  if (size[1] == 1 && size[2] == 1)
    return {offset, size[0], access};
  const uint64_t span =
      multiply_add(size[2] - 1, slice_pitch, multiply_add(size[1] - 1, row_pitch, size[0]));
  const bool has_gaps = span != abi::product(size);
  return {offset, span, access == Access::Overwrite && has_gaps ? Access::Write : access};
}

uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
          CL_INVALID_VALUE, "the rectangle lies beyond the address space");
  return result;
}

abi::Extent checked_region(const size_t* region) {
  require(region != nullptr && region[0] != 0 && region[1] != 0 && region[2] != 0, CL_INVALID_VALUE,
          "the region is null, or has a size of 0");
  return {region[0], region[1], region[2]};
}

Buffer& as_buffer(Buffer& object) {
  require(!object.image(), CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer");
  return object;
}

const runtime::ImageLayout& layout_of(const Buffer& image) {
  require(image.image().has_value(), CL_INVALID_MEM_OBJECT,
          "the memory object is a buffer, not an image");
  return *image.image();
}

void require_inside(const Buffer& buffer, uint64_t offset, uint64_t size) {
  require(offset <= buffer.size() && size <= buffer.size() - offset, CL_INVALID_VALUE,
          "{} bytes at offset {} do not lie inside a buffer of {} bytes", size, offset,
          buffer.size());
}

Place place_in(const Queue& queue, Buffer& buffer, const Rows& rows, Access access) {
  const runtime::Stretch stretch = rows.stretch(access);
  require_inside(buffer, stretch.offset, stretch.size);
  return {{buffer.shared_from_this(), stretch}, box_at(buffer.address(queue.device()), rows)};
}

CommandPtr copy_between(const Queue& queue, Buffer& from, const Rows& read, Buffer& to,
                        const Rows& written) {
  Place source = place_in(queue, from, read, Access::Read);
  Place target = place_in(queue, to, written, Access::Overwrite);
  require(!from.shares_bytes_with(to) || !overlap(source.box, target.box, read.size),
          CL_MEM_COPY_OVERLAP, "the source and the target overlap");
  return copy_command(queue.device(), std::move(target), std::move(source), read.size);
}

CommandPtr host_copy(const Queue& queue, Direction direction, Buffer& buffer, const Rows& inside,
                     const void* host, const Rows& outside) {
  const bool reads = direction == Direction::ToHost;
  Place near = place_in(queue, buffer, inside, reads ? Access::Read : Access::Overwrite);
  require(host != nullptr, CL_INVALID_VALUE, "the host pointer is null");
  require_host_access(buffer, direction);
  require_addressable(multiply_add(1, outside.offset, outside.stretch(Access::Read).size));
  Place far{{},
            box_at(queue.device().info().is_host ? static_cast<uint8_t*>(const_cast<void*>(host))
                                                 : queue.context().svm().host_side(host),
                   outside)};
  if (reads)
    return copy_command(queue.device(), std::move(far), std::move(near), inside.size);
  return copy_command(queue.device(), std::move(near), std::move(far), inside.size);
}

ByteView checked_pattern(const void* pattern, size_t pattern_size, uint64_t offset, uint64_t size) {
  require(pattern != nullptr && std::has_single_bit(pattern_size) &&
              pattern_size <= abi::base_alignment,
          CL_INVALID_VALUE, "the pattern must have 1, 2, 4, 8, 16, 32, 64 or 128 bytes");
  require(offset % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE,
          "the start {} and the size {} must be multiples of the pattern's {} bytes", offset, size,
          pattern_size);
  return {static_cast<const uint8_t*>(pattern), pattern_size};
}

Access map_access(cl_map_flags flags) {
  if (flags == CL_MAP_WRITE_INVALIDATE_REGION)
    return Access::Overwrite;
  require((flags & ~(CL_MAP_READ | CL_MAP_WRITE)) == 0, CL_INVALID_VALUE,
          "{:#x} is not a valid set of map flags", flags);
  return flags == CL_MAP_READ ? Access::Read : Access::Write;
}

void* enqueue_map(Call& call, const Enqueue& how, Buffer& buffer, const Rows& rows,
                  cl_map_flags flags) {
  Queue& queue = call.use(how.queue);
  const WaitList wait_list = call.wait_list(how.wait_count, how.wait_list);
  const runtime::Stretch stretch = rows.stretch(map_access(flags));
  require(stretch.size != 0, CL_INVALID_VALUE, "the size is 0");
  require_inside(buffer, stretch.offset, stretch.size);
  if ((flags & CL_MAP_READ) != 0)
    require_host_access(buffer, Direction::ToHost);
  if ((flags & ~CL_MAP_READ) != 0)
    require_host_access(buffer, Direction::FromHost);
  void* const pointer = buffer.host_address() + stretch.offset;
  const auto mapped = submit(
      queue, how.type,
      move_command(queue.device(), runtime::Move::ToHost, {{buffer.shared_from_this(), stretch}}),
      wait_list, nullptr, how.blocking);
  buffer.add_mapping(pointer, stretch);
  if (how.event != nullptr) // Only now that nothing can fail.
    *how.event = hand_out(mapped);
  return pointer;
}

void enqueue_unmap(Call& call, const Enqueue& how, Buffer& buffer, void* pointer) {
  Queue& queue = call.use(how.queue);
  const WaitList wait_list = call.wait_list(how.wait_count, how.wait_list);
  const auto mapped = buffer.find_mapping(pointer);
  require(mapped.has_value(), CL_INVALID_VALUE,
          "the pointer is not a mapping of this memory object");
  const auto kept = buffer.shared_from_this(); // A callback may release it once the command ends.
  submit(queue, how.type, move_command(queue.device(), runtime::Move::Unmap, {{kept, *mapped}}),
         wait_list, how.event);
  kept->remove_mapping(pointer);
}

CommandPtr migration(const Queue& queue, std::vector<runtime::Use> uses,
                     cl_mem_migration_flags flags) {
  require((flags & ~(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)) == 0,
          CL_INVALID_VALUE, "{:#x} is not a valid set of migration flags", flags);
  if ((flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0)
    for (runtime::Use& use : uses)
      use.stretch.access = Access::Overwrite;
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  return move_command(queue.device(), to_host ? runtime::Move::ToHost : runtime::Move::ToDevice,
                      std::move(uses));
}

} // namespace tenon::api
