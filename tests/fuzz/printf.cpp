// The input is a format, a NUL, a count of arguments, three bytes for each, and then the records.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "abi/printf_decoder.h"
#include "abi/records.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* input, size_t size) {
  using namespace tenon;
  using namespace tenon::abi;
  ByteView rest(input, size);
  const auto take = [&]() -> uint8_t {
    const uint8_t byte = rest.empty() ? 0 : rest.front();
    rest = rest.subspan(rest.empty() ? 0 : 1);
    return byte;
  };

  PrintfCall call;
  while (const uint8_t letter = take())
    call.format += static_cast<char>(letter);
  for (unsigned count = take() % 8; count > 0; --count)
    call.arguments.push_back({static_cast<PrintfArgument::Kind>(take() % 4),
                              static_cast<uint8_t>(1 << take() % 4),
                              static_cast<uint8_t>(1 + take() % 16)});
  for (const PrintfWarning& warning : check_printf_call(call))
    if (warning.position > call.format.size())
      std::abort();

  Bytes data(sizeof(PrintfHeader));
  data.insert(data.end(), rest.begin(), rest.end());
  const struct {
    PrintfHeader header = {1, 1, 0};
    PrintfEntry entry = {};
  } one_call;
  const PrintfDecoder decoder({&call, 1});
  const auto ignore = [](std::string_view) {};
  const PrintfTally tally =
      decoder.decode(data, {reinterpret_cast<const uint8_t*>(&one_call), sizeof one_call}, ignore);
  if (tally.printed + tally.damaged != 1)
    std::abort();
  decoder.decode(rest, rest.first(std::min<size_t>(rest.size(), 128)), ignore); // A wild index.
  return 0;
}
