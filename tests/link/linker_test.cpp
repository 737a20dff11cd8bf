#include "link/linker.h"

#include <cstdlib>
#include <random>

#include "../error_of.h"
#include "support/bytes.h"

namespace {
size_t allocations = 0;
}

void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, size_t) noexcept {
  std::free(memory);
}

namespace tenon::link {
namespace {

// Zeroed segments of exactly these sizes, so that a sanitiser sees any access past an end.
struct Rig {
  Rig(const std::vector<uint64_t>& sizes, const std::vector<Relocation>& fields)
      : segments(sizes.begin(), sizes.end()),
        linker(std::make_shared<const PatchPlan>(std::vector<std::string>{"a", "b", "c", "unused"},
                                                 sizes, fields),
               std::vector<std::span<uint8_t>>(segments.begin(), segments.end())) {}

  std::vector<Bytes> segments;
  Linker linker;
};

void put_bits(Bytes& bytes, uint64_t offset, unsigned width, uint64_t value) {
  for (uint64_t bit = offset; bit < offset + width; ++bit, value >>= 1)
    bytes[bit / 8] = (bytes[bit / 8] & ~(1 << bit % 8)) | (value & 1) << bit % 8;
}

// Symbols a and b take any value, and c takes 0 or 1, which fits a field of any width.
std::vector<Relocation> random_fields(std::mt19937_64& random, const std::vector<uint64_t>& sizes) {
  std::vector<Relocation> fields;
  for (uint32_t segment = 0; segment < sizes.size(); ++segment) {
    for (uint64_t bit = random() % 9;; bit += fields.back().width + random() % 2 * (random() % 9)) {
      Relocation field{static_cast<uint32_t>(random() % 3), segment, 0, bit};
      if (field.symbol == 2) {
        field.width = 1 + random() % 64;
        field.addend = static_cast<int64_t>(random() >> 1 >> (64 - field.width));
      } else {
        field.part = static_cast<Part>(random() % 3);
        field.width = field.part == Part::Whole ? 64 : 32;
        field.addend = static_cast<int64_t>(random());
        field.relative = field.symbol == 1 && random() % 2 == 0;
      }
      if (bit + field.width > sizes[segment] * 8)
        break;
      fields.push_back(field);
    }
  }
  std::ranges::shuffle(fields, random);
  return fields;
}

TEST(Linker, MatchesPatchingBitByBit) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::vector<uint64_t> sizes = {random() % 10, random() % 40, random() % 100};
    const std::vector<Relocation> fields = random_fields(random, sizes);
    Rig rig(sizes, fields);
    for (Bytes& segment : rig.segments)
      std::ranges::generate(segment, std::ref(random));
    std::vector<Bytes> expected = rig.segments;

    for (int step = 0; step < 8; ++step) {
      const SymbolId symbol = random() % 3;
      const uint64_t address = symbol == 2 ? random() % 2 : random();
      rig.linker.bind(symbol, address);
      for (const Relocation& field : fields) {
        const auto place =
            reinterpret_cast<uintptr_t>(rig.segments[field.segment].data() + field.bit_offset / 8);
        const uint64_t value = address + field.addend - (field.relative ? place : 0);
        if (field.symbol == symbol)
          put_bits(expected[field.segment], field.bit_offset, field.width,
                   field.part == Part::High ? value >> 32 : value);
      }
      ASSERT_EQ(rig.segments, expected) << "round " << round;
    }
  }
}

TEST(Linker, LinkingAgainTouchesOnlyWhatChangedAndAllocatesNothing) {
  Rig rig({16}, {{.symbol = 0}, {.symbol = 1, .bit_offset = 64, .width = 20}});
  rig.linker.bind(0, 1);
  rig.linker.bind(1, 2);
  rig.segments[0][0] = 99;

  const size_t before = allocations;
  rig.linker.bind(0, 1);
  rig.linker.bind(1, 3);
  rig.linker.require_all_bound();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(rig.segments[0][0], 99);
  EXPECT_EQ(rig.segments[0][8], 3);
}

TEST(Linker, BindsZeroLikeAnyOtherValue) {
  Rig rig({8}, {{.symbol = 0}});
  rig.segments[0][3] = 7;
  rig.linker.bind(0, 0);
  EXPECT_EQ(rig.segments[0], Bytes(8));
}

TEST(Linker, AValueOutOfReachChangesNothing) {
  Rig rig({16}, {{.symbol = 0}, {.symbol = 0, .bit_offset = 64, .width = 8}});
  EXPECT_ERROR(LinkError, rig.linker.bind(0, 256), "'a' at 0x100 is out of reach");
  EXPECT_EQ(rig.segments[0], Bytes(16));
  EXPECT_FALSE(rig.linker.is_bound(0));
}

TEST(Linker, ARelativeFieldIsSigned) {
  Rig rig({4}, {{.bit_offset = 8, .width = 8, .relative = true}});
  const auto place = reinterpret_cast<uintptr_t>(&rig.segments[0][1]);
  rig.linker.bind(0, place + 127);
  EXPECT_EQ(rig.segments[0][1], 0x7f);
  rig.linker.bind(0, place - 128);
  EXPECT_EQ(rig.segments[0][1], 0x80);
  EXPECT_THROW(rig.linker.bind(0, place + 128), LinkError);
  EXPECT_THROW(rig.linker.bind(0, place - 129), LinkError);
}

TEST(Linker, NamesMissingAndUnknownSymbols) {
  Rig rig({24}, {{.symbol = 0}, {.symbol = 1, .bit_offset = 64}, {.symbol = 2, .bit_offset = 128}});
  rig.linker.bind(rig.linker.plan().id_of("b"), 1);
  rig.linker.bind(rig.linker.plan().id_of("unused"), 1);
  EXPECT_ERROR(LinkError, rig.linker.require_all_bound(), "nothing is bound to 'a', 'c'");
  EXPECT_ERROR(LinkError, rig.linker.plan().id_of("bb"), "no symbol named 'bb'");
  EXPECT_ERROR(LinkError, rig.linker.bind(4, 0), "no symbol number 4");
}

TEST(PatchPlan, RefusesMalformedFields) {
  const std::vector<std::pair<std::vector<Relocation>, const char*>> cases = {
      {{{.symbol = 9}}, "symbol number 9"},
      {{{.segment = 1}}, "'a' lies in segment 1"},
      {{{.width = 0}}, "0 bits wide"},
      {{{.width = 65}}, "65 bits wide"},
      {{{.part = Part::High}}, "a half takes 32"},
      {{{.symbol = 1, .bit_offset = 65}}, "'b' at bit 65 runs past the end"},
      {{{.bit_offset = UINT64_MAX - 3}}, "runs past the end"},
      {{{.symbol = 2, .bit_offset = 63}, {}}, "'a' at bit 0 and 'c' at bit 63"},
  };
  for (const auto& [fields, message] : cases)
    EXPECT_ERROR(LinkError, Rig({16}, fields), message);
  EXPECT_NO_THROW(Rig({8}, {{}, {}}));
}

} // namespace
} // namespace tenon::link
