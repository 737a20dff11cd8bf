// Whatever decodes must encode to bytes that decode again, to the same.
#include "formats/wire.h"

#include <cstdlib>

namespace {

template <class Decode>
void check_round_trip(const tenon::Bytes& bytes, Decode decode) {
  tenon::Bytes first;
  try {
    first = tenon::formats::encode(decode(bytes));
  } catch (const tenon::formats::FormatError&) {
    return;
  }
  if (tenon::formats::encode(decode(first)) != first)
    std::abort();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const tenon::Bytes bytes(data, data + size);
  check_round_trip(bytes, tenon::formats::decode_request);
  check_round_trip(bytes, tenon::formats::decode_reply);
  return 0;
}
