#include "abi/copy_plan.h"

#include <random>

#include "../error_of.h"
#include "support/bytes.h"
#include "types.h"

namespace tenon::abi {
namespace {

TypeRef random_type(std::mt19937& random, int depth, bool plain) {
  const auto rarely = [&] { return !plain && random() % 8 == 0; };
  const auto kind = static_cast<Scalar>(1 + random() % 11);
  const uint32_t choice = random() % (depth == 0 ? 2 : 6);
  if (choice == 0)
    return scalar(kind);
  if (choice == 1)
    return vector_of(kind, rarely() ? 8 : 2 + random() % 3);
  if (choice == 2)
    return array_of(random_type(random, depth - 1, plain), 1 + random() % 4);
  Type type{.kind = rarely() ? TypeKind::Union : TypeKind::Struct,
            .aligned = rarely() ? 32U : 0U,
            .packed = rarely()};
  for (uint32_t count = 1 + random() % (depth == 1 && random() % 20 == 0 ? 90 : 4); count-- > 0;)
    type.fields.push_back({"f", random_type(random, depth - 1, plain), rarely() ? 16U : 0U});
  return make(type);
}

// Whether every scalar of a value has the same bytes in its two places.
bool same_values(const Layout& a, const uint8_t* at_a, const Layout& b, const uint8_t* at_b) {
  const Type& type = *a.type;
  if (type.kind == TypeKind::Scalar || type.kind == TypeKind::Vector)
    return std::memcmp(at_a, at_b, size_of(type.scalar) * std::max<uint64_t>(type.count, 1)) == 0;
  bool same = true;
  for (uint64_t index = 0; index < type.count; ++index)
    same &= same_values(*a.element, at_a + index * a.stride, *b.element, at_b + index * b.stride);
  for (size_t index = 0; index < a.fields.size(); ++index)
    same &= same_values(*a.fields[index].layout, at_a + a.fields[index].offset,
                        *b.fields[index].layout, at_b + b.fields[index].offset);
  return same;
}

void check_round_trip(const TypeRef& type, Rules from, Rules to, uint64_t count,
                      std::mt19937& random) {
  const CopyPlan there(type, from, to);
  const CopyPlan back(type, to, from);
  const LayoutRef source = lay_out(array_of(type, count), from);
  const LayoutRef target = lay_out(array_of(type, count), to);
  Bytes original(source->size);
  std::ranges::generate(original, std::ref(random));
  Bytes converted(target->size + 1, 0xee);
  Bytes returned(source->size);

  there.apply(original.data(), converted.data(), count);
  back.apply(converted.data(), returned.data(), count);
  EXPECT_TRUE(same_values(*source, original.data(), *target, converted.data()));
  EXPECT_TRUE(same_values(*source, original.data(), *source, returned.data()));
  EXPECT_EQ(converted.back(), 0xee);
}

TEST(CopyPlan, RoundTripsEveryFieldOfRandomTypes) {
  int round_trips = 0;
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const bool plain = seed % 2 == 0;
    const TypeRef type = random_type(random, 3, plain);
    for (size_t other = 0; other < rules_names.size(); ++other) {
      SCOPED_TRACE(fmt::format("seed {}, to {}", seed, rules_names[other]));
      const auto from = static_cast<Rules>(other % 2 == seed / 2 % 2 ? 0 : random() % 10);
      try {
        check_round_trip(type, from, static_cast<Rules>(other), 1 + random() % 2, random);
        ++round_trips;
      } catch (const LayoutError& error) {
        EXPECT_FALSE(plain) << error.what();
      }
    }
    const CopyPlan same(type, Rules::OpenCL, Rules::OpenCL);
    ASSERT_EQ(same.steps().size(), 1U) << seed;
    EXPECT_TRUE(same.steps()[0].is_run() && same.steps()[0].size == same.source_size()) << seed;
  }
  EXPECT_GT(round_trips, 17000);
}

TEST(CopyPlan, ConvertsLongArrays) {
  std::mt19937 random;
  check_round_trip(particle(), Rules::X86_64, Rules::OpenCL, 1000, random);
  check_round_trip(array_of(particle(), 3), Rules::Std140, Rules::Packed, 1000, random);
}

TEST(CopyPlan, MergesRuns) {
  const CopyPlan plan(particle(), Rules::X86_64, Rules::Std430);
  ASSERT_EQ(plan.steps().size(), 2U);
  const CopyStep& rest = plan.steps()[1];
  EXPECT_EQ(std::tuple(rest.from, rest.to, rest.size), std::tuple(4, 16, 16));
}

TEST(CopyPlan, CostsAsMuchAsTheDeclaration) {
  const TypeRef grid = array_of(array_of(particle(), 1 << 20), 1 << 20);
  EXPECT_EQ(CopyPlan(grid, Rules::X86_64, Rules::OpenCL).steps().size(), 1U);
  EXPECT_LE(CopyPlan(doubled(particle(), 40), Rules::X86_64, Rules::OpenCL).steps().size(), 64U);
}

TEST(CopyPlan, RefusesWhatHasNoOneAnswer) {
  const Field words = {"words", array_of(scalar(Scalar::U32), 8)};
  const Field tag = {"tag", scalar(Scalar::U32)};
  EXPECT_ERROR(LayoutError,
               CopyPlan(struct_of({{"u", union_of({{"p", particle()}, words})}}), Rules::X86_64,
                        Rules::OpenCL),
               "`S.u` cannot be copied from x86_64 rules to opencl rules: the members of a union");
  EXPECT_NO_THROW(CopyPlan(union_of({{"p", particle()}, tag}), Rules::X86_64, Rules::OpenCL));
  EXPECT_ERROR(LayoutError,
               CopyPlan(struct_of({{"next", scalar(Scalar::Pointer)}}), Rules::I386, Rules::OpenCL),
               "`S.next` cannot be copied");
}

} // namespace
} // namespace tenon::abi
