#include "synthetic.h"

#include <flatbuffers/flexbuffers.h>
#include <gtest/gtest.h>

#include "formats/edgetpu/schema_generated.h"
#include "formats/flat.h"

namespace tenon::edgetpu {
namespace {

using formats::flat::Builder;
using formats::flat::Offset;
using formats::flat::pack_each;

template <class Table>
Bytes finish(Builder& out, Offset<Table> root, const char* identifier = nullptr) {
  out.Finish(root, identifier);
  return {out.GetBufferPointer(), out.GetBufferPointer() + out.GetSize()};
}

auto pack_target(Builder& out, const StoredField& field) {
  return schema::CreateTargetDirect(out, field.kind, field.batch, field.layer.c_str(), field.half);
}

auto pack_shape(Builder& out, const std::vector<Range>& shape) {
  std::vector<schema::Range> ranges;
  ranges.reserve(shape.size());
  for (const Range range : shape)
    ranges.emplace_back(range.first, range.last);
  return schema::CreateShapeDirect(out, &ranges);
}

auto pack_layer(Builder& out, const Layer& layer) {
  Offset<schema::Tiles> tiles;
  if (const auto& t = layer.tiles)
    tiles = schema::CreateTilesDirect(out, &t->row_tile, &t->column_tile, &t->tile_start,
                                      &t->column_offset, &t->local_row, &t->row_stride);
  std::vector<int32_t> offsets;
  const auto slices = pack_each(out, layer.slices, [&](const Slice& slice) {
    offsets.push_back(slice.offset);
    return schema::CreateSliceDirect(out, pack_shape(out, slice.shape), &slice.strides);
  });
  const auto output = schema::CreateOutput(
      out, tiles, schema::CreateSliceList(out, slices, out.CreateVector(offsets)));
  return schema::CreateLayerDirect(out, layer.name.c_str(), layer.size, layer.y, layer.x, layer.z,
                                   schema::CreateScaling(out, layer.zero_point, layer.scale),
                                   static_cast<int16_t>(layer.data_type), schema::Role::Output,
                                   output.Union(), layer.executions, pack_shape(out, layer.shape));
}

auto pack_hints(Builder& out, const StoredExecutable& stored) {
  using schema::Action;
  const auto transfer = schema::CreateTransfer(out, pack_target(out, stored.transferred), 16, 8);
  const std::vector hints = {
      CreateHint(out, Action::SendChunk, schema::CreateSendChunk(out, stored.sent_chunk).Union()),
      CreateHint(out, Action::Transfer, transfer.Union(), 1),
      CreateHint(out, Action::Fence, schema::CreateFence(out).Union()),
      CreateHint(out, Action::Interrupt, schema::CreateInterrupt(out, 3).Union(), 1)};
  return schema::CreateHintListDirect(out, &hints, true);
}

Bytes pack_executable(const StoredExecutable& stored) {
  Builder out;
  std::vector<Offset<schema::Chunk>> chunks;
  for (const StoredChunk& chunk : stored.chunks) {
    const auto fields = pack_each(out, chunk.fields, [&](const StoredField& field) {
      return schema::CreateField(out, pack_target(out, field), field.bit_offset);
    });
    chunks.insert(chunks.end(), stored.copies_of_chunks,
                  schema::CreateChunk(out, out.CreateVector(chunk.code), fields));
  }
  const auto layer = [&](const Layer& one) { return pack_layer(out, one); };
  return finish(out, schema::CreateExecutable(
                         out, out.CreateString("test"), stored.batch_size, stored.scratch_size,
                         out.CreateVector(chunks), out.CreateVector(stored.parameters),
                         pack_hints(out, stored), pack_each(out, stored.inputs, layer),
                         pack_each(out, stored.outputs, layer), out.CreateString("beagle"),
                         stored.type, 0x1122334455667788, 1000));
}

std::string describe(const Layer& layer) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {} {};", layer.name, layer.size, layer.y, layer.x, layer.z,
                  facts_of(layer.data_type).name, layer.zero_point, layer.scale, layer.executions);
  if (const auto& t = layer.tiles)
    for (const auto* table : {&t->row_tile, &t->column_tile, &t->tile_start, &t->column_offset,
                              &t->local_row, &t->row_stride})
      text += fmt::format("{};", fmt::join(*table, ","));
  return text;
}

} // namespace

Bytes package_of(const std::vector<StoredExecutable>& executables, int32_t chip_id) {
  Builder inner;
  const auto list = pack_each(inner, executables, [&](const StoredExecutable& executable) {
    const Bytes bytes = pack_executable(executable);
    return inner.CreateString(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  const Bytes packed = finish(inner, schema::CreateExecutableList(inner, list));
  Builder out;
  return finish(out, schema::CreatePackageDirect(out, 14, &packed, nullptr, "test", chip_id),
                "DWN1");
}

Bytes model_of(const std::vector<Bytes>& packages) {
  Builder out;
  std::vector operators = {schema::CreateOperator(out, 0)};
  for (const Bytes& package : packages) {
    flexbuffers::Builder options;
    options.Map([&] {
      options.Int("1", 0);
      options.String("4", std::string(package.begin(), package.end()));
      options.String("44", "another key");
    });
    options.Finish();
    operators.push_back(schema::CreateOperatorDirect(out, 1, &options.GetBuffer()));
  }
  const std::vector codes = {schema::CreateOperatorCodeDirect(out, "another-custom-op"),
                             schema::CreateOperatorCodeDirect(out, "edgetpu-custom-op")};
  const std::vector subgraphs = {
      schema::CreateSubgraphDirect(out, nullptr, nullptr, nullptr, &operators)};
  return finish(out, schema::CreateModelDirect(out, &codes, &subgraphs), "TFL3");
}

std::string fingerprint(const Model& model) {
  std::string text;
  for (const Operator& op : model.operators) {
    text += fmt::format("{} {} {} {};", op.subgraph, op.position, op.minimum_runtime,
                        op.compiler_version);
    for (const ExecutableRef& e : op.executables) {
      text += fmt::format("{} {} {} {} {} {} {};", name_of(e->type), e->name, e->chip,
                          e->batch_size, e->scratch_size, e->caching_token, e->hints.size());
      text.append(e->parameters.begin(), e->parameters.end());
      for (const auto* layers : {&e->inputs, &e->outputs})
        for (const Layer& layer : *layers)
          text += describe(layer);
      for (const Chunk& chunk : e->chunks) {
        text.append(chunk.code.begin(), chunk.code.end());
        for (const Field& field : chunk.fields)
          text += fmt::format("{} {} {};", e->describe(field.target), field.half == Half::High,
                              field.bit_offset);
      }
    }
  }
  return text;
}

size_t check_every_prefix(ByteView file) {
  const std::string whole = fingerprint(read_model(file));
  size_t accepted = 0;
  for (size_t size = 0; size < file.size(); ++size) {
    try {
      EXPECT_TRUE(fingerprint(read_model(file.first(size))) == whole) << size << " bytes";
      ++accepted;
    } catch (const formats::FormatError& error) {
      EXPECT_TRUE(size == 0 || std::string_view(error.what()).ends_with("cut short"))
          << error.what();
    }
  }
  return accepted;
}

} // namespace tenon::edgetpu
