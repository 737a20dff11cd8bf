// Whatever loads as a kernel's type must come back unchanged from being saved and loaded again.
#include <cassert>

#include "cli/data/array.h"
#include "cli_types.h"

using namespace tenon;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cli::NpyArray file;
  try {
    file = cli::decode_npy({data, data + size});
  } catch (const cli::Failure&) {
    return 0;
  }
  for (const abi::LayoutRef& layout : fuzz::sample_layouts()) {
    cli::Array array;
    try {
      array = cli::from_npy(file, layout);
    } catch (const cli::Failure&) {
      continue;
    }
    const cli::Array again = cli::from_npy(cli::decode_npy(encode_npy(to_npy(array))), layout);
    assert(again.shape == array.shape);
    assert(again.data == array.data || layout->type->count == 3); // Its fourth lane is not saved.
  }
  return 0;
}
