// Whatever the reader accepts must link, and its outputs must convert or be refused.
#include <cstdlib>

#include "formats/edgetpu/dense.h"
#include "formats/edgetpu/request.h"

namespace tenon::edgetpu {
namespace {

constexpr uint64_t largest_converted_output = 1 << 16;

void link_all(const ExecutableRef& executable) {
  Request request(executable);
  request.bind_parameters(0x1111);
  request.bind_scratch(0x2222);
  for (const Memory memory : {Memory::Input, Memory::Output})
    for (uint32_t layer = 0; layer < executable->layers_in(memory).size(); ++layer)
      request.bind({memory, layer}, std::vector(executable->batch_size, UINT64_MAX - layer));
  if (request.chunks().size() != executable->chunks.size())
    std::abort();
  for (const Hint& hint : executable->hints)
    if (const auto* transfer = std::get_if<Transfer>(&hint.action))
      request.address_of(*transfer);
}

void convert(const Layer& output) {
  if (uint64_t{output.size} * output.executions > largest_converted_output)
    return;
  try {
    const DensePlan plan(output);
    Bytes dense(plan.dense_size());
    plan.apply(Bytes(plan.tiled_size()), dense);
    flip_signs(output, dense);
  } catch (const formats::FormatError&) {
    return;
  }
}

} // namespace
} // namespace tenon::edgetpu

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* input, size_t size) {
  using namespace tenon::edgetpu;
  Model model;
  try {
    model = read_model({input, size});
  } catch (const tenon::formats::FormatError&) {
    return 0;
  }
  for (const Operator& op : model.operators) {
    for (const ExecutableRef& executable : op.executables) {
      link_all(executable);
      for (const Layer& output : executable->outputs)
        convert(output);
    }
  }
  return 0;
}
