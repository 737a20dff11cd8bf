// What every converter to and from FlatBuffers needs. A reader takes an absent string or vector as
// an empty one.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include <flatbuffers/flatbuffers.h>

#include "formats/refuse.h"
#include "support/bytes.h"

namespace tenon::formats::flat {

using Builder = flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

inline void require(bool holds, const char* problem) {
  if (!holds)
    throw FormatError(problem);
}

template <class Table>
const Table& present(const Table* table, const char* what) {
  if (table == nullptr)
    refuse("{} is missing", what);
  return *table;
}

template <class Enum>
constexpr uint8_t number(Enum value) {
  return static_cast<uint8_t>(value);
}

template <class Enum>
Enum to_enum(uint8_t value, Enum last, const char* what) {
  if (value > number(last))
    refuse("unknown {} {}", what, value);
  return static_cast<Enum>(value);
}

inline std::string text(const flatbuffers::String* string) {
  return string != nullptr ? string->str() : std::string();
}

inline Bytes bytes(const flatbuffers::Vector<uint8_t>* vector) {
  return vector != nullptr ? Bytes(vector->data(), vector->data() + vector->size()) : Bytes();
}

template <class Number>
std::vector<Number> numbers(const flatbuffers::Vector<Number>* vector) {
  return vector != nullptr ? std::vector<Number>(vector->begin(), vector->end())
                           : std::vector<Number>();
}

template <class Items, class Pack>
auto pack_each(Builder& builder, const Items& items, const Pack& pack) {
  std::vector<decltype(pack(*items.begin()))> offsets;
  offsets.reserve(items.size());
  for (const auto& item : items)
    offsets.push_back(pack(item));
  return builder.CreateVector(offsets);
}

template <class Table, class Unpack>
auto unpack_each(const flatbuffers::Vector<Offset<Table>>* tables, const Unpack& unpack) {
  std::vector<std::invoke_result_t<Unpack, const Table&>> items;
  if (tables != nullptr) {
    items.reserve(tables->size());
    for (const Table* table : *tables)
      items.push_back(unpack(*table));
  }
  return items;
}

inline std::vector<std::string>
texts(const flatbuffers::Vector<Offset<flatbuffers::String>>* strings) {
  return unpack_each(strings, [](const flatbuffers::String& string) { return string.str(); });
}

template <class Table>
Bytes finish(Builder& builder, Offset<Table> root) {
  builder.Finish(root);
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

// The root table of `bytes`, which must start at a multiple of 8, once all its offsets are checked.
template <class Table>
const Table& verified_root(ByteView bytes, const char* what) {
  if (bytes.size() >= sizeof(flatbuffers::uoffset_t) &&
      bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE) {
    constexpr flatbuffers::uoffset_t max_depth = 16;
    // A table takes at least four bytes, unless a forged buffer shares it.
    flatbuffers::Verifier verifier(bytes.data(), bytes.size(), max_depth, bytes.size() / 4);
    if (verifier.VerifyBuffer<Table>(nullptr))
      return *flatbuffers::GetRoot<Table>(bytes.data());
  }
  refuse("{} is damaged or cut short", what);
}

} // namespace tenon::formats::flat
