// The work behind an event. A command owns all that it uses.
#pragma once

#include <memory>

#include "runtime/buffer.h"

namespace tenon::runtime {

class Command {
public:
  virtual ~Command() = default;

  // Whether it is likely to take less time than handing it to another thread.
  virtual bool is_brief() const = 0;
  // An exception fails the event. A recorded command runs many times, perhaps at once.
  virtual void run() const = 0;
};

// A box in a buffer, or without one in host memory.
struct Place {
  std::shared_ptr<Buffer> buffer;
  Box box;
};

std::unique_ptr<Command> copy_command(Place to, Place from, const abi::Extent& size);
std::unique_ptr<Command> fill_command(Buffer& buffer, uint64_t offset, uint64_t size,
                                      ByteView pattern);
// Does nothing but keep the buffer alive until its turn: a map or unmap of the host's own memory.
std::unique_ptr<Command> hold_command(Buffer& buffer);

} // namespace tenon::runtime
