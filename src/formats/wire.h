// Messages as bytes, and bytes over the socket between the driver and tenon-compiler.
#pragma once

#include <optional>

#include "formats/format_error.h"
#include "formats/messages.h"
#include "support/bytes.h"

namespace tenon::formats {

// tenon-compiler serves requests on this descriptor, until the other end closes.
inline constexpr int compiler_socket = 3;

Bytes encode(const Request& request);
Bytes encode(const Reply& reply);

// These throw FormatError, also for a message from another version of Tenon.
Request decode_request(ByteView bytes);
Reply decode_reply(ByteView bytes);

// These fail when the other end has gone. They raise no SIGPIPE and survive EINTR.
bool send_message(int socket, ByteView message);
std::optional<Bytes> receive_message(int socket);

} // namespace tenon::formats
