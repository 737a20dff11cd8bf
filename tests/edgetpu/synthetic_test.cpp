#include "synthetic.h"

#include <numeric>

#include "../error_of.h"
#include "formats/edgetpu/dense.h"
#include "formats/edgetpu/request.h"

namespace tenon::edgetpu {
namespace {

using formats::FormatError;
using link::LinkError;

// 2 by 3 by 2 in two tiles, of two columns and of one; each pixel is padded to 4 elements.
Layer tiled_layer() {
  return {.name = "state",
          .size = 24,
          .y = 2,
          .x = 3,
          .z = 2,
          .tiles = Tiles{{0, 0}, {0, 0, 1}, {0, 16}, {0, 4, 0}, {0, 1}, {8, 8, 4}}};
}

// The same layout, as slices.
Layer sliced_layer() {
  return {.name = "sliced",
          .size = 24,
          .y = 2,
          .x = 3,
          .z = 2,
          .shape = {{0, 0}, {0, 1}, {0, 2}, {0, 1}},
          .slices = {{{{0, 0}, {0, 1}, {2, 2}, {0, 1}}, {8, 4, 4, 1}, 16},
                     {{{0, 0}, {0, 1}, {0, 1}, {0, 1}}, {16, 8, 4, 1}, 0}}};
}

// An input and an output share a name, and the fields adjoin and touch both ends of a chunk.
StoredExecutable sample(int16_t type = 0) {
  return {.type = type,
          .batch_size = 2,
          .parameters = {1, 2, 3},
          .inputs = {{.name = "state", .size = 8, .y = 1, .x = 1, .z = 5}},
          .outputs = {tiled_layer(), sliced_layer()},
          .chunks = {{Bytes(16, 0xff),
                      {{1, "state", 1, 1, 96}, {1, "state", 0, 0, 0}, {2, "", 0, 0, 36}}},
                     {Bytes(5000, 0), {}},
                     {Bytes(8, 0xaa), {{0, "state", 1, 0, 0}, {3, "", 0, 0, 32}}}},
          .transferred = {0, "state", 1}};
}

ExecutableRef load(const StoredExecutable& stored) {
  return read_model(package_of({stored})).operators[0].executable();
}

Request bound_request(const ExecutableRef& executable) {
  Request request(executable);
  request.bind_parameters(0x12345678);
  request.bind(executable->input("state"), std::array<uint64_t, 2>{0x04030201, 0x0807060500000000});
  request.bind(executable->output("state"), std::array<uint64_t, 2>{1, 0x0d0c0b0a});
  request.bind(executable->output("sliced"), std::array<uint64_t, 2>{});
  return request;
}

Bytes chunk_of(const Request& request, size_t index) {
  return {request.chunks()[index].begin(), request.chunks()[index].end()};
}

TEST(Request, LinksAlignedCopies) {
  const Request request = bound_request(load(sample()));
  EXPECT_EQ(chunk_of(request, 0),
            (Bytes{1, 2, 3, 4, 0x8f, 0x67, 0x45, 0x23, 0xf1, 0xff, 0xff, 0xff, 5, 6, 7, 8}));
  EXPECT_EQ(chunk_of(request, 1), Bytes(5000));
  EXPECT_EQ(chunk_of(request, 2), (Bytes{10, 11, 12, 13, 0xaa, 0xaa, 0xaa, 0xaa}));
  for (const ByteView chunk : request.chunks())
    EXPECT_EQ(reinterpret_cast<uintptr_t>(chunk.data()) % 4096, 0U);
}

TEST(Request, EachHasItsOwnCopy) {
  const ExecutableRef executable = load(sample());
  const Request first = bound_request(executable);
  Request second = bound_request(executable);
  second.bind(executable->output("state"), 1, 77);
  second.bind_scratch(0);
  EXPECT_EQ(chunk_of(first, 2)[0], 10);
  EXPECT_EQ(chunk_of(second, 2), (Bytes{77, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(executable->chunks[2].code, Bytes(8, 0xaa));
}

TEST(Request, BindsEverythingInOneCall) {
  const ExecutableRef executable = load(sample());
  Request request(executable);
  request.bind_all(std::array<uint64_t, 8>{0x12345678, 0xaaaaaaaa, 0x04030201, 0x0807060500000000,
                                           1, 0x0d0c0b0a, 0, 0});
  for (size_t chunk = 0; chunk < 3; ++chunk)
    EXPECT_EQ(chunk_of(request, chunk), chunk_of(bound_request(executable), chunk));
  EXPECT_ERROR(LinkError, request.bind_all(std::array<uint64_t, 7>{}), "takes 8 addresses");
}

TEST(Request, NamesWhatIsMissingOrWrong) {
  const ExecutableRef executable = load(sample());
  Request request(executable);
  const Port state = executable->input("state");
  request.bind(state, 0, 1);
  EXPECT_ERROR(LinkError, request.chunks(),
               "no address is bound to the parameters (3 bytes), input 'state' (batch element 1), "
               "output 'state', output 'sliced'");
  EXPECT_ERROR(LinkError, request.bind(state, std::array<uint64_t, 3>{}), "the batch size is 2");
  EXPECT_ERROR(LinkError, request.bind(state, 2, 0), "batch element 2");
  EXPECT_ERROR(LinkError, request.bind({Memory::Input, 1}, 0, 0), "no input number 1");
  EXPECT_ERROR(LinkError, executable->output("x"), "no output named 'x'; it has 'state', 'sliced'");
}

TEST(Model, ListsHints) {
  const Request request = bound_request(load(sample()));
  const std::vector<Hint>& hints = request.executable().hints;
  ASSERT_EQ(hints.size(), 4U);
  EXPECT_EQ(std::get<SendChunk>(hints[0].action).chunk, 0U);
  EXPECT_EQ(request.address_of(std::get<Transfer>(hints[1].action)), 0x0d0c0b0aU + 16);
  EXPECT_EQ(hints[1].direction, Direction::ToHost);
  EXPECT_TRUE(std::holds_alternative<Fence>(hints[2].action));
  EXPECT_EQ(std::get<Interrupt>(hints[3].action).number, 3U);
}

TEST(Model, ChoosesExecutablesByTypeAtAnyAlignment) {
  Bytes file =
      model_of({package_of({sample(2), sample(1)}), package_of({sample(1), sample(0), sample(2)})});
  file.insert(file.begin(), 0);
  const Model model = read_model(ByteView(file).subspan(1));
  ASSERT_EQ(model.operators.size(), 2U);
  EXPECT_EQ(model.operators[0].executable()->type, ExecutableType::ExecutionOnly);
  EXPECT_EQ(model.operators[1].executable()->type, ExecutableType::StandAlone);
  EXPECT_EQ(model.operators[1].position, 2U);
  EXPECT_ERROR(LinkError, model.operators[0].executable(ExecutableType::StandAlone),
               "it has execution_only and parameter_caching");
}

TEST(Model, RefusesBadExecutables) {
  using Stored = StoredExecutable;
  const std::vector<std::pair<void (*)(Stored&), const char*>> cases = {
      {[](Stored& e) { e.chunks[2].fields[1].bit_offset = 33; },
       "'scratch' at bit 33 runs past the end of chunk 2, which has 8 bytes"},
      {[](Stored& e) { e.chunks[2].fields[1].bit_offset = INT32_MAX; }, "runs past the end"},
      {[](Stored& e) { e.chunks[2].fields[1].bit_offset = -1; }, "before the start"},
      {[](Stored& e) { e.chunks[2].fields[1].bit_offset = 31; }, "overlap"},
      {[](Stored& e) { e.chunks[2].fields[1].batch = 1; }, "element 1 of the scratch"},
      {[](Stored& e) { e.chunks[2].fields[0].batch = 2; }, "but the batch size is 2"},
      {[](Stored& e) { e.chunks[2].fields[0].half = 2; }, "2 is not a known half"},
      {[](Stored& e) { e.chunks[2].fields[0].kind = 4; }, "4 is not a known kind"},
      {[](Stored& e) { e.chunks[2].fields[0].layer = "y"; }, "refers to output 'y'"},
      {[](Stored& e) { e.sent_chunk = 3; }, "sends chunk 3"},
      {[](Stored& e) { e.type = 3; }, "3 is not a known type"},
      {[](Stored& e) { e.batch_size = 0; }, "the batch size is 0"},
      {[](Stored& e) { e.batch_size = INT32_MAX; }, "limit of 65536 addresses"},
      {[](Stored& e) { e.outputs[1].name = "state"; }, "two outputs are named 'state'"},
      {[](Stored& e) { e.inputs[0].data_type = DataType{6}; }, "6 is not a known data type"},
      {[](Stored& e) { e.chunks = {{Bytes(1 << 20)}}, e.copies_of_chunks = 1000; }, "unpacks to"},
  };
  for (const auto& [spoil, message] : cases) {
    Stored stored = sample();
    spoil(stored);
    EXPECT_ERROR(FormatError, read_model(model_of({package_of({stored})})), message);
  }
}

TEST(Model, RefusesOtherFiles) {
  EXPECT_ERROR(FormatError, read_model(model_of({})), "not compiled for the Edge TPU");
  EXPECT_ERROR(FormatError, read_model(Bytes(100, 'x')), "neither a TensorFlow Lite model");
  EXPECT_ERROR(FormatError, read_model(model_of({Bytes(100)})), "identifier DWN1");
  EXPECT_ERROR(FormatError, read_model(package_of({})), "holds 0 executables");
  EXPECT_ERROR(FormatError, read_model(package_of({sample(), sample()})), "exactly one");
  EXPECT_ERROR(FormatError, read_model(package_of({sample()}, -1)), "several chips");
}

TEST(Model, EveryPrefixIsRefusedOrReadsTheSame) {
  const Bytes package = package_of({sample()});
  EXPECT_LT(check_every_prefix(package), 8U);
  EXPECT_LT(check_every_prefix(model_of({package})), 8U);
}

// Byte k of the tiled output is k.
Bytes dense_of(const Layer& layer) {
  const DensePlan plan(load({.outputs = {layer}, .chunks = {{}}})->outputs[0]);
  Bytes tiled(plan.tiled_size());
  std::iota(tiled.begin(), tiled.end(), 0);
  Bytes dense(plan.dense_size());
  plan.apply(tiled, dense);
  return dense;
}

TEST(Dense, FromTilesAndFromSlices) {
  const Bytes expected = {0, 1, 4, 5, 16, 17, 8, 9, 12, 13, 20, 21};
  EXPECT_EQ(dense_of(tiled_layer()), expected);
  EXPECT_EQ(dense_of(sliced_layer()), expected);

  Bytes wide_expected;
  for (const uint8_t element : expected)
    wide_expected.insert(wide_expected.end(), {uint8_t(2 * element), uint8_t(2 * element + 1)});
  for (Layer wide : {tiled_layer(), sliced_layer()}) {
    wide.data_type = DataType::I16;
    wide.size *= 2;
    for (Slice& slice : wide.slices)
      slice.offset *= 2;
    EXPECT_EQ(dense_of(wide), wide_expected) << wide.name;
  }
}

TEST(Dense, DropsThePaddingOfEachExecution) {
  EXPECT_EQ(dense_of({.size = 8, .y = 1, .x = 1, .z = 2, .executions = 3}),
            (Bytes{0, 1, 8, 9, 16, 17}));
}

TEST(Dense, RefusesBadLayouts) {
  const std::vector<std::tuple<Layer, void (*)(Layer&), const char*>> cases = {
      {tiled_layer(), [](Layer& l) { l.tiles.reset(); }, "output 'state' has no tile layout"},
      {tiled_layer(), [](Layer& l) { l.tiles->row_stride.pop_back(); }, "too few"},
      {tiled_layer(), [](Layer& l) { l.tiles->row_tile[1] = -1; }, "missing tile"},
      {tiled_layer(), [](Layer& l) { l.tiles->tile_start[1] = 19; }, "outside its 24 bytes"},
      {tiled_layer(), [](Layer& l) { l.y = l.x = l.z = INT32_MAX; }, "more elements"},
      {sliced_layer(), [](Layer& l) { l.slices.pop_back(); }, "in no slice"},
      {sliced_layer(), [](Layer& l) { l.slices[0] = l.slices[1]; }, "overlap"},
      {sliced_layer(), [](Layer& l) { l.slices[0].shape[2].last = 3; }, "outside its shape"},
  };
  for (auto [layer, spoil, message] : cases) {
    spoil(layer);
    EXPECT_ERROR(FormatError, DensePlan{layer}, message);
  }
  Bytes dense(12);
  EXPECT_THROW(DensePlan(tiled_layer()).apply(Bytes(23), dense), std::invalid_argument);
}

TEST(Dense, FlipsOnlySignedTypes) {
  const auto flipped = [](DataType type) {
    Bytes bytes = {1, 2, 3, 0x84};
    flip_signs({.data_type = type}, bytes);
    return bytes;
  };
  EXPECT_EQ(flipped(DataType::I8), (Bytes{0x81, 0x82, 0x83, 4}));
  EXPECT_EQ(flipped(DataType::I16), (Bytes{1, 0x82, 3, 4}));
  EXPECT_EQ(flipped(DataType::I32), (Bytes{1, 2, 3, 0x84}));
}

} // namespace
} // namespace tenon::edgetpu
