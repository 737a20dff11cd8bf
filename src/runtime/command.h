// The work behind an event. A command owns all that it uses, and is made for one device.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/buffer.h"

namespace tenon::runtime {

// What a trace says of a command.
struct Work {
  std::string_view kernel; // Empty unless it is a launch.
  uint64_t size = 0;       // Work-items, or bytes.
};

class Command {
public:
  virtual ~Command() = default;

  // Whether it is likely to take less time than handing it to another thread.
  virtual bool is_brief() const = 0;
  // Whether run() does nothing but give the stream the same work each time.
  virtual bool is_recordable() const { return false; }
  // Brings its memory objects to its device, before each run. It waits only if bytes must move.
  virtual void gather(Stream& /*stream*/) const {}
  // An exception fails the event. A recorded command runs many times, perhaps at once.
  virtual void run(Stream& stream) const = 0;
  virtual Work work() const { return {}; }
};

struct Use {
  std::shared_ptr<Buffer> buffer; // Null for the application's own memory.
  Stretch stretch;

  void gather(Stream& stream, const Device& device) const {
    if (buffer)
      buffer->gather(stream, device, stretch);
  }
};

// A box in a buffer's copy on the command's device, or in the application's memory.
struct Place {
  Use use;
  Box box;
};

// `size` is in bytes, rows and slices.
std::unique_ptr<Command> copy_command(const Device& device, Place to, Place from,
                                      const abi::Extent& size);
// The pattern's size is a power of two, at most 128, and divides a row.
std::unique_ptr<Command> fill_command(const Device& device, Place to, const abi::Extent& size,
                                      ByteView pattern);

enum class Move : uint8_t {
  ToDevice,
  ToHost,
  Unmap, // The host has made the access, and the device is likely to be next.
};
std::unique_ptr<Command> move_command(const Device& device, Move move, std::vector<Use> uses);

} // namespace tenon::runtime
