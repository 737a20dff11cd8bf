#include <functional>
#include <map>

#include "formats/edgetpu/reading.h"
#include "formats/edgetpu/schema_generated.h"

namespace tenon::edgetpu {
namespace {

using formats::flat::present;

constexpr uint32_t field_width = 32;
constexpr size_t max_chunks = 65536; // Each takes a page of every request.
constexpr size_t max_addresses = 65536;
constexpr uint32_t interrupt_count = 4;

uint32_t at_least(int32_t least, int32_t value, std::string_view what) {
  if (value < least)
    refuse("{} is {}, but must be at least {}", what, value, least);
  return value;
}

template <class Enum>
Enum to_enum(int16_t value, Enum last, std::string_view what) {
  if (value < 0 || value > static_cast<int16_t>(last))
    refuse("{} is not a known {}", value, what);
  return static_cast<Enum>(value);
}

class ExecutableReader {
public:
  explicit ExecutableReader(Budget& budget) : budget_(budget) {}

  Executable read(const schema::Executable& stored) && {
    result_ = {
        .type = to_enum(stored.type(), ExecutableType::ExecutionOnly, "type of executable"),
        .name = budget_.text(stored.name()),
        .chip = budget_.text(stored.chip()),
        .batch_size = at_least(1, stored.batch_size(), "the batch size"),
        .scratch_size = at_least(0, stored.scratch_size(), "the scratch size"),
        .caching_token = stored.caching_token(),
        .estimated_cycles = stored.estimated_cycles(),
        .parameters = budget_.copy(stored.parameters()),
    };
    result_.inputs =
        budget_.read_each(stored.inputs(), std::bind_front(&ExecutableReader::read_layer, this));
    result_.outputs =
        budget_.read_each(stored.outputs(), std::bind_front(&ExecutableReader::read_layer, this));
    index_layers(Memory::Input);
    index_layers(Memory::Output);
    if (layers_.size() * result_.batch_size > max_addresses)
      refuse("its {} inputs and outputs, with a batch size of {}, take more than the limit of {} "
             "addresses",
             layers_.size(), result_.batch_size, max_addresses);

    if (stored.chunks() != nullptr && stored.chunks()->size() > max_chunks)
      refuse("it has {} chunks; the limit is {}", stored.chunks()->size(), max_chunks);
    result_.chunks =
        budget_.read_each(stored.chunks(), std::bind_front(&ExecutableReader::read_chunk, this));
    if (const schema::HintList* list = stored.hints()) {
      result_.hints =
          budget_.read_each(list->hints(), std::bind_front(&ExecutableReader::read_hint, this));
      result_.hints_are_complete = list->complete();
    }
    make_plan();
    return std::move(result_);
  }

private:
  std::vector<Range> read_shape(const schema::Shape* stored) {
    std::vector<Range> shape;
    if (stored != nullptr && stored->ranges() != nullptr) {
      budget_.spend(stored->ranges()->size(), sizeof(Range));
      for (const schema::Range* range : *stored->ranges())
        shape.push_back({range->first(), range->last()});
    }
    return shape;
  }

  Slice read_slice(const schema::Slice& stored) {
    return {read_shape(stored.shape()), budget_.copy(stored.strides())};
  }

  void read_output_layout(const schema::Output& stored, Layer& layer) {
    if (const schema::Tiles* tiles = stored.tiles())
      layer.tiles = {budget_.copy(tiles->row_tile()),   budget_.copy(tiles->column_tile()),
                     budget_.copy(tiles->tile_start()), budget_.copy(tiles->column_offset()),
                     budget_.copy(tiles->local_row()),  budget_.copy(tiles->row_stride())};
    if (const schema::SliceList* list = stored.slices()) {
      layer.slices =
          budget_.read_each(list->slices(), std::bind_front(&ExecutableReader::read_slice, this));
      const auto offsets = budget_.view(list->offsets());
      if (offsets.size() != layer.slices.size())
        refuse("it has {} slices, but offsets for {}", layer.slices.size(), offsets.size());
      for (size_t index = 0; index < offsets.size(); ++index)
        layer.slices[index].offset = offsets[index];
    }
  }

  Layer read_layer(const schema::Layer& stored) {
    Layer layer{.name = budget_.text(stored.name()), .shape = read_shape(stored.shape())};
    try {
      layer.size = at_least(0, stored.size(), "its size");
      layer.y = at_least(0, stored.y(), "y");
      layer.x = at_least(0, stored.x(), "x");
      layer.z = at_least(0, stored.z(), "z");
      layer.executions = at_least(1, stored.executions(), "the number of executions");
      layer.data_type = to_enum(stored.data_type(), DataType::I16, "data type");
      if (facts_of(layer.data_type).size == 0)
        refuse("{} is not a known data type", stored.data_type());
      if (const schema::Scaling* scaling = stored.scaling()) {
        layer.zero_point = scaling->zero_point();
        layer.scale = scaling->scale();
      }
      if (const schema::Output* output = stored.role_as_Output())
        read_output_layout(*output, layer);
    } catch (const formats::FormatError& error) {
      refuse("layer '{}': {}", layer.name, error.what());
    }
    return layer;
  }

  void index_layers(Memory memory) {
    uint32_t index = 0;
    for (const Layer& layer : result_.layers_in(memory))
      if (!layers_.emplace(std::pair(memory, layer.name), index++).second)
        refuse("two {}s are named '{}'", name_of(memory), layer.name);
  }

  // `user` is what refers to it.
  Target read_target(const schema::Target& stored, std::string_view user) {
    const Memory memory = to_enum(stored.kind(), Memory::Scratch, "kind of address");
    if (memory == Memory::Scratch && stored.batch() != 0)
      refuse("{} refers to batch element {} of the scratch, which has only element 0", user,
             stored.batch());
    if (memory == Memory::Parameters || memory == Memory::Scratch)
      return {.memory = memory};

    const std::pair key(memory, budget_.text(stored.layer()));
    const auto layer = layers_.find(key);
    if (layer == layers_.end())
      refuse("{} refers to {} '{}', which the executable does not have", user, name_of(memory),
             key.second);
    const auto batch = static_cast<uint32_t>(stored.batch());
    if (batch >= result_.batch_size)
      refuse("{} refers to batch element {} of {} '{}', but the batch size is {}", user,
             stored.batch(), name_of(memory), key.second, result_.batch_size);
    return {memory, layer->second, batch};
  }

  Chunk read_chunk(const schema::Chunk& stored) {
    Chunk chunk{.code = budget_.copy(stored.code())};
    chunk.fields = budget_.read_each(stored.fields(), [&](const schema::Field& field) {
      const schema::Target& address = present(field.target(), "the target of a field");
      const Target target = read_target(address, "a field");
      const int64_t offset = field.bit_offset();
      if (offset < 0 || static_cast<uint64_t>(offset) + field_width > chunk.code.size() * 8)
        refuse("the field for '{}' at bit {} {} of chunk {}, which has {} bytes",
               result_.describe(target), offset,
               offset < 0 ? "lies before the start" : "runs past the end", chunks_read_,
               chunk.code.size());
      return Field{target, to_enum(address.half(), Half::High, "half of an address"),
                   static_cast<uint32_t>(offset)};
    });
    ++chunks_read_;
    return chunk;
  }

  Hint read_hint(const schema::Hint& stored) {
    const Direction direction = to_enum(stored.direction(), Direction::ToHost, "direction");
    if (const schema::Transfer* transfer = stored.action_as_Transfer())
      return {Transfer{read_target(present(transfer->target(), "the target of a hint"), "a hint"),
                       at_least(0, transfer->offset(), "the offset of a transfer"),
                       at_least(0, transfer->size(), "the size of a transfer")},
              direction};
    if (const schema::SendChunk* send = stored.action_as_SendChunk()) {
      const auto chunk = static_cast<uint32_t>(send->chunk());
      if (chunk >= result_.chunks.size())
        refuse("a hint sends chunk {}, but there are {}", send->chunk(), result_.chunks.size());
      return {SendChunk{chunk}, direction};
    }
    if (const schema::Interrupt* interrupt = stored.action_as_Interrupt()) {
      const auto number = static_cast<uint32_t>(interrupt->number());
      if (number >= interrupt_count)
        refuse("a hint waits for interrupt {}, but there are {}", interrupt->number(),
               interrupt_count);
      return {Interrupt{number}, direction};
    }
    if (stored.action_type() != schema::Action::Fence)
      refuse("a hint of kind {} is unknown or empty", static_cast<int>(stored.action_type()));
    return {Fence{}, direction};
  }

  // In the order of Executable::symbol_of.
  std::vector<std::string> symbol_names() {
    constexpr size_t bytes_per_symbol = 96;
    std::vector<std::string> names = {result_.describe({Memory::Parameters}),
                                      result_.describe({Memory::Scratch})};
    for (const Memory memory : {Memory::Input, Memory::Output}) {
      const std::vector<Layer>& layers = result_.layers_in(memory);
      for (uint32_t layer = 0; layer < layers.size(); ++layer) {
        budget_.spend(result_.batch_size, bytes_per_symbol + layers[layer].name.size());
        for (uint32_t batch = 0; batch < result_.batch_size; ++batch)
          names.push_back(result_.describe({memory, layer, batch}));
      }
    }
    return names;
  }

  void make_plan() {
    std::vector<uint64_t> sizes;
    std::vector<link::Relocation> relocations;
    for (const Chunk& chunk : result_.chunks) {
      for (const Field& field : chunk.fields)
        relocations.push_back(
            {.symbol = result_.symbol_of(field.target),
             .segment = static_cast<uint32_t>(sizes.size()),
             .bit_offset = field.bit_offset,
             .width = field_width,
             .part = field.half == Half::Low ? link::Part::Low : link::Part::High});
      sizes.push_back(chunk.code.size());
    }
    try {
      result_.plan =
          std::make_shared<const link::PatchPlan>(symbol_names(), std::move(sizes), relocations);
    } catch (const link::LinkError& error) {
      refuse("{}", error.what());
    }
  }

  Budget& budget_;
  Executable result_;
  std::map<std::pair<Memory, std::string>, uint32_t> layers_;
  size_t chunks_read_ = 0;
};

} // namespace

Executable read_executable(ByteView bytes, Budget& budget) {
  return ExecutableReader(budget).read(*Nested<schema::Executable>(bytes, "it"));
}

} // namespace tenon::edgetpu
