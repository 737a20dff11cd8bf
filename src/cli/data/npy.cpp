#include "cli/data/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include "abi/layout.h"
#include "cli/data/python_literal.h"
#include "cli/failure.h"

namespace tenon::cli {
namespace {

using Kind = PythonLiteral::Kind;

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t header_alignment = 64;
constexpr size_t max_header_size = 1 << 20;
constexpr size_t max_dimensions = 64; // NumPy's own limit.

void expect(bool is_so, std::string_view what) {
  if (!is_so)
    fail("its header is damaged: {}", what);
}

Shape read_shape(const PythonLiteral& literal) {
  if (literal.kind == Kind::Number)
    return {literal.number};
  expect(literal.kind == Kind::Tuple || literal.kind == Kind::List, "a shape is not a tuple");
  expect(literal.items.size() <= max_dimensions, "a shape has too many dimensions");
  Shape shape;
  for (const PythonLiteral& item : literal.items) {
    expect(item.kind == Kind::Number, "a dimension is not a number");
    shape.push_back(item.number);
  }
  return shape;
}

// "<f4"
Dtype read_type_string(std::string_view text) {
  Dtype dtype{.is_big_endian = text.starts_with('>')};
  text.remove_prefix(std::min(text.find_first_not_of("<>|="), text.size()));
  expect(!text.empty(), "a dtype is empty");
  dtype.kind = text.front();
  if (dtype.kind == 'O')
    fail("it holds Python objects, not numbers; were its rows of different lengths?");
  const auto parsed = std::from_chars(text.data() + 1, text.data() + text.size(), dtype.size);
  expect(parsed.ec == std::errc(), "a dtype has no size");
  dtype.size = checked_product(dtype.size, dtype.kind == 'U' ? 4 : 1);
  return dtype;
}

Dtype read_dtype(const PythonLiteral& literal) {
  if (literal.kind == Kind::Text)
    return read_type_string(literal.text);
  expect(literal.kind == Kind::List, "a dtype is neither text nor a list");
  Dtype record;
  for (const PythonLiteral& entry : literal.items) {
    const std::vector<PythonLiteral>& parts = entry.items;
    expect(parts.size() == 2 || parts.size() == 3, "a field is not (name, dtype[, shape])");
    const PythonLiteral& name = parts[0].items.empty() ? parts[0] : parts[0].items.back();
    DtypeField field{name.text, record.size, read_dtype(parts[1]),
                     parts.size() == 3 ? read_shape(parts[2]) : Shape()};
    record.size = checked_product(
        1, record.size + checked_product(field.dtype.size, element_count(field.shape)));
    if (!field.name.empty()) // Or it is padding.
      record.fields.push_back(std::move(field));
  }
  return record;
}

const PythonLiteral& entry_of(const PythonLiteral& dict, std::string_view key) {
  for (size_t i = 0; dict.kind == Kind::Dict && i < dict.items.size(); i += 2)
    if (dict.items[i].text == key)
      return dict.items[i + 1];
  fail("its header is damaged: it has no '{}'", key);
}

Bytes from_fortran_order(const Bytes& data, Shape shape, uint64_t item_size) {
  std::erase(shape, 1);
  Bytes result(data.size());
  Shape steps; // Through `data`.
  for (uint64_t step = item_size; const uint64_t extent : shape)
    steps.push_back(std::exchange(step, step * extent));
  Shape position(shape.size());
  for (uint64_t to = 0, from = 0; to < result.size(); to += item_size) {
    std::memcpy(&result[to], &data[from], item_size);
    for (size_t d = shape.size(); d-- > 0;) {
      from += steps[d];
      if (++position[d] < shape[d])
        break;
      from -= steps[d] * std::exchange(position[d], 0);
    }
  }
  return result;
}

std::string_view find_header(std::string_view file) {
  if (file.empty())
    fail("it is empty");
  if (file.starts_with("PK\x03\x04"))
    fail("it is a .npz archive; save the one array with numpy.save");
  if (!file.starts_with(magic.substr(0, file.size())))
    fail("it is not a .npy file; numpy.save writes one");
  const auto require_size = [&](size_t size) {
    if (file.size() < size)
      fail("it is cut short, within its header");
  };
  require_size(magic.size() + 2);
  const unsigned version = static_cast<uint8_t>(file[magic.size()]);
  if (version < 1 || version > 3)
    fail("it has version {} of the .npy format, and 1 to 3 are known", version);
  const size_t length_size = version == 1 ? 2 : 4;
  const size_t start = magic.size() + 2 + length_size;
  require_size(start);
  uint32_t length = 0;
  std::memcpy(&length, &file[start - length_size], length_size);
  if (length > max_header_size)
    fail("its header has {} bytes, and the limit is {}", length, max_header_size);
  require_size(start + length);
  return file.substr(start, length);
}

std::string from_latin1(std::string_view text) {
  std::string utf8;
  for (const uint8_t byte : bytes_of(text)) {
    if (byte >= 0x80)
      utf8 += static_cast<char>(0xc0 | byte >> 6);
    utf8 += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  return utf8;
}

std::string description_of(const Dtype& dtype) {
  if (dtype.fields.empty())
    return fmt::format("'{}{}{}'", dtype.is_big_endian ? '>' : '<', dtype.kind, dtype.size);
  std::vector<std::string> entries;
  uint64_t end = 0;
  const auto pad_to = [&](uint64_t offset) {
    if (offset > end)
      entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const DtypeField& field : dtype.fields) {
    pad_to(field.offset);
    entries.push_back(fmt::format("({:?}, {}, {})", field.name, description_of(field.dtype),
                                  shape_text(field.shape)));
    end = field.offset + field.dtype.size * element_count(field.shape);
  }
  pad_to(dtype.size);
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

} // namespace

uint64_t checked_product(uint64_t left, uint64_t right) {
  uint64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product) || product > abi::max_type_size)
    fail("it is too large: the limit is {}", abi::max_type_size);
  return product;
}

uint64_t element_count(const Shape& shape) {
  uint64_t count = 1;
  for (const uint64_t extent : shape)
    count = checked_product(count, extent);
  return count;
}

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string dtype_name(const Dtype& dtype) {
  static const std::map<char, std::string_view> numbers = {
      {'i', "int"}, {'u', "uint"}, {'f', "float"}, {'c', "complex"}};
  static const std::map<char, std::string_view> others = {{'b', "bool"},      {'S', "text"},
                                                          {'U', "text"},      {'M', "dates"},
                                                          {'m', "durations"}, {'V', "raw bytes"}};
  if (!dtype.fields.empty())
    return "records";
  if (numbers.contains(dtype.kind))
    return fmt::format("{}{}", numbers.at(dtype.kind), 8 * dtype.size);
  return std::string(others.contains(dtype.kind) ? others.at(dtype.kind) : "an unknown dtype");
}

NpyArray decode_npy(Bytes file) {
  const std::string_view text = as_text(file);
  const std::string_view header = find_header(text);
  const bool is_utf8 = file[magic.size()] >= 3;
  const PythonLiteral dict =
      parse_python_literal(is_utf8 ? std::string(header) : from_latin1(header));
  NpyArray array{read_dtype(entry_of(dict, "descr")), read_shape(entry_of(dict, "shape"))};
  const PythonLiteral& is_fortran = entry_of(dict, "fortran_order");
  expect(is_fortran.kind == Kind::Number, "'fortran_order' is neither True nor False");

  const uint64_t size = checked_product(element_count(array.shape), array.dtype.size);
  const size_t start = header.data() - text.data() + header.size();
  if (file.size() - start != size)
    fail("{}: {} in the shape {} take {} bytes, and it has {}",
         file.size() - start < size ? "it is cut short" : "it holds more than one array",
         dtype_name(array.dtype), shape_text(array.shape), size, file.size() - start);
  file.erase(file.begin(), file.begin() + static_cast<ptrdiff_t>(start));
  array.data = is_fortran.number != 0 ? from_fortran_order(file, array.shape, array.dtype.size)
                                      : std::move(file);
  return array;
}

Bytes encode_npy(const NpyArray& array) {
  std::string header = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                   description_of(array.dtype), shape_text(array.shape));
  // Version 3 has room for a longer header, in UTF-8.
  const bool is_plain = header.size() < UINT16_MAX - header_alignment &&
                        std::ranges::all_of(header, [](uint8_t byte) { return byte < 0x80; });
  Bytes file(magic.begin(), magic.end());
  file.insert(file.end(), {static_cast<uint8_t>(is_plain ? 1 : 3), 0});
  const size_t length_size = is_plain ? 2 : 4;
  const size_t start = file.size() + length_size;
  header.resize(round_up(start + header.size() + 1, header_alignment) - start, ' ');
  header.back() = '\n';
  for (size_t i = 0; i < length_size; ++i)
    file.push_back(static_cast<uint8_t>(header.size() >> 8 * i));
  file.insert(file.end(), header.begin(), header.end());
  file.insert(file.end(), array.data.begin(), array.data.end());
  return file;
}

} // namespace tenon::cli
