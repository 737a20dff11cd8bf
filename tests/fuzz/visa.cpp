// The reader and the parser. Whatever either accepts must survive both binary and text unchanged.
#include <cstdlib>

#include "formats/visa/format.h"
#include "formats/visa/zebin.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* input, size_t size) {
  using namespace tenon::visa;
  const tenon::ByteView bytes(input, size);
  Program program;
  try {
    program = looks_like_binary(bytes)
                  ? read_binary(bytes)
                  : parse_text({reinterpret_cast<const char*>(input), size}, "input");
  } catch (const tenon::formats::FormatError&) {
    return 0;
  }
  verify(program);
  const tenon::Bytes binary = write_binary(program);
  if (write_binary(parse_text(print_text(read_binary(binary)), "printed")) != binary)
    std::abort();
  try {
    ZebinWriter zebin(platforms[0]);
    for (const Kernel& kernel : program.kernels)
      zebin.add(kernel, {});
    zebin.finish();
  } catch (const tenon::formats::FormatError&) {
    return 0;
  }
  return 0;
}
