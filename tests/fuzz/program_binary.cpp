// The reader of program binaries. A fuzzer cannot guess a checksum, so the input is also tried as
// the part after the header.
#include <cstdlib>

#include "formats/program_binary.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tenon::formats;
  const tenon::Bytes input(data, data + size);
  for (const auto decode : {decode_binary, decode_binary_body}) {
    ProgramBinary binary;
    try {
      binary = decode(input);
    } catch (const FormatError&) {
      continue;
    }
    const tenon::Bytes again = encode_binary(binary);
    if (encode_binary(decode_binary(again)) != again)
      std::abort();
  }
  return 0;
}
