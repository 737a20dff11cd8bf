// The input is MEMBER=TEXT, as after an argument's name in `tenon run`.
#include <cassert>

#include "cli/data/value.h"
#include "cli_types.h"

using namespace tenon;

namespace {

template <class Parse>
void attempt(const Parse& parse) {
  try {
    parse();
  } catch (const cli::Failure& failure) {
    assert(*failure.what() != '\0');
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view word(reinterpret_cast<const char*>(data), size);
  const std::string_view member = word.substr(0, word.find('='));
  const std::string_view text = word.substr(std::min(member.size() + 1, size));
  attempt([&] { assert(cli::parse_sizes(text).size() <= 3); });
  for (const abi::LayoutRef& layout : fuzz::sample_layouts()) {
    attempt([&] {
      cli::Value value(layout);
      value.set(member, text);
      assert(value.bytes().size() == layout->size);
    });
    attempt([&] {
      const cli::Array array = cli::parse_array(text, layout);
      assert(array.data.size() == array.shape.at(0) * layout->size);
    });
  }
  return 0;
}
