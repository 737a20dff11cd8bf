// wire.h's framing: a 32-bit length, then that many bytes.
#include <cerrno>
#include <limits>

#include <sys/socket.h>

#include "formats/wire.h"

namespace tenon::formats {
namespace {

using Length = uint32_t;

constexpr size_t max_message_size = std::numeric_limits<int32_t>::max(); // FlatBuffers' own limit.

// Repeats `step`, a send or a receive that is told how far it got, until `size` bytes have moved.
template <class Step>
bool transfer(size_t size, const Step& step) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = step(done);
    if (moved > 0)
      done += moved;
    else if (moved == 0 || errno != EINTR)
      return false;
  }
  return true;
}

bool send_all(int socket, const void* data, size_t size) {
  return transfer(size, [&](size_t done) {
    return send(socket, static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL);
  });
}

bool receive_all(int socket, void* data, size_t size) {
  return transfer(size, [&](size_t done) {
    return recv(socket, static_cast<char*>(data) + done, size - done, 0);
  });
}

} // namespace

bool send_message(int socket, ByteView message) {
  const Length length = message.size();
  return message.size() <= max_message_size && send_all(socket, &length, sizeof length) &&
         send_all(socket, message.data(), length);
}

std::optional<Bytes> receive_message(int socket) {
  Length length = 0;
  if (!receive_all(socket, &length, sizeof length) || length > max_message_size)
    return std::nullopt;
  Bytes message(length);
  if (!receive_all(socket, message.data(), length))
    return std::nullopt;
  return message;
}

} // namespace tenon::formats
