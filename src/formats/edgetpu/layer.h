// An executable's inputs and outputs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::edgetpu {

// Numbered as in the file.
enum class DataType : uint8_t { U8, U16, I32, BF16, F16, F32, I8 = 8, I16 };

struct DataTypeFacts {
  std::string_view name;
  uint32_t size = 0; // 0 for a number that is no DataType.
};

inline constexpr std::array<DataTypeFacts, 10> data_types = {{{"u8", 1},
                                                              {"u16", 2},
                                                              {"i32", 4},
                                                              {"bf16", 2},
                                                              {"f16", 2},
                                                              {"f32", 4},
                                                              {},
                                                              {},
                                                              {"i8", 1},
                                                              {"i16", 2}}};

constexpr const DataTypeFacts& facts_of(DataType type) {
  return data_types[static_cast<size_t>(type)];
}

// Element (y, x, z) of a tiled output is element number
// tile_start[row_tile[y] + column_tile[x]] + local_row[y] * row_stride[x] + column_offset[x] + z.
struct Tiles {
  std::vector<int32_t> row_tile;
  std::vector<int32_t> column_tile;
  std::vector<int32_t> tile_start;
  std::vector<int32_t> column_offset;
  std::vector<int32_t> local_row;
  std::vector<int32_t> row_stride;
};

// Both ends are included.
struct Range {
  int32_t first = 0;
  int32_t last = 0;
};

// A box of an output's elements.
struct Slice {
  std::vector<Range> shape;
  std::vector<int32_t> strides; // In elements.
  int32_t offset = 0;           // Of its first element, in bytes.
};

struct Layer {
  std::string name;
  uint32_t size = 0; // In bytes, with padding, for one execution and one element of the batch.
  uint32_t y = 0;
  uint32_t x = 0;
  uint32_t z = 0;
  DataType data_type = DataType::U8;
  int32_t zero_point = 0;
  float scale = 0;
  uint32_t executions = 1;  // In one inference.
  std::vector<Range> shape; // Batch, y, x and z; empty in older files.
  std::optional<Tiles> tiles;
  std::vector<Slice> slices; // If there are any, they describe the layout instead of `tiles`.
};

} // namespace tenon::edgetpu
