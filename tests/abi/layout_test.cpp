// tests/cli/test_layout_oracles.py compares layouts with Clang's and glslang's.
#include "../error_of.h"
#include "abi/bindings.h"
#include "abi/explain.h"
#include "types.h"

namespace tenon::abi {
namespace {

TEST(Layout, OneStructUnderEveryRuleSet) {
  const TypeRef type = struct_of({{"c", scalar(Scalar::I8)},
                                  {"d", scalar(Scalar::F64)},
                                  {"v", vector_of(Scalar::F32, 3)},
                                  {"a", array_of(scalar(Scalar::I16), 3)}});
  const std::map<std::string_view, std::array<uint64_t, 5>> offsets_size_align = {
      {"opencl", {8, 16, 32, 48, 16}}, {"x86_64", {8, 16, 28, 40, 8}},
      {"i386", {4, 12, 24, 32, 4}},    {"msvc", {8, 16, 28, 40, 8}},
      {"align8", {8, 16, 32, 40, 8}},  {"align4", {4, 12, 28, 36, 4}},
      {"packed", {1, 9, 21, 27, 1}},   {"std140", {8, 16, 32, 80, 16}},
      {"std430", {8, 16, 28, 48, 16}}, {"scalar", {8, 16, 28, 34, 8}}};
  for (const std::string_view name : rules_names) {
    const LayoutRef layout = lay_out(type, *rules_named(name));
    const auto& fields = layout->fields;
    EXPECT_EQ((std::array<uint64_t, 5>{fields[1].offset, fields[2].offset, fields[3].offset,
                                       layout->size, layout->align}),
              offsets_size_align.at(name))
        << name;
  }
}

TEST(Layout, PackedRulesIgnoreAttributes) {
  const TypeRef word = make({.typedef_aligned = 64});
  const TypeRef type = make({.kind = TypeKind::Struct,
                             .fields = {{"c", scalar(Scalar::I8)}, {"w", word, 32}},
                             .aligned = 16});
  EXPECT_EQ(lay_out(type, Rules::Packed)->size, 5U);
}

TEST(Layout, RefusesByName) {
  const TypeRef inner = struct_of({{"bits", union_of({{"i", scalar(Scalar::I32)}})}});
  EXPECT_ERROR(LayoutError, lay_out(struct_of({{"rows", array_of(inner, 2)}}), Rules::Std430),
               "std430 rules cannot express `S.rows[].bits` (union): they have no unions");
  EXPECT_ERROR(LayoutError, lay_out(vector_of(Scalar::F32, 8), Rules::Scalar), "`float8`");
  EXPECT_ERROR(LayoutError, lay_out(scalar(Scalar::Bool), Rules::Std140), "bool");
}

TEST(Layout, HasLimitsAndCostsAsMuchAsTheDeclaration) {
  EXPECT_EQ(lay_out(doubled(scalar(Scalar::I8), 48))->size, max_type_size);
  EXPECT_ERROR(LayoutError, lay_out(doubled(scalar(Scalar::I8), 49)), "larger than the limit");
  EXPECT_ERROR(LayoutError, lay_out(array_of(particle(), UINT64_MAX / 8)), "larger than the limit");
  TypeRef deep = particle();
  for (uint32_t level = 0; level < max_type_depth; ++level)
    deep = array_of(deep, 1);
  EXPECT_NO_THROW(lay_out(deep->element));
  EXPECT_ERROR(LayoutError, lay_out(deep), "nested more than 256 deep");
}

KernelAbi sample_kernel() {
  return {.name = "step",
          .arguments = {{.name = "flag", .type_name = "char", .type = scalar(Scalar::I8)},
                        {.name = "in", .type_name = "float*", .kind = ArgumentKind::Buffer},
                        {.name = "p", .type_name = "Particle", .type = particle()},
                        {.name = "tile", .type_name = "int*", .kind = ArgumentKind::Local},
                        {.name = "out", .type_name = "float*", .kind = ArgumentKind::Buffer}}};
}

TEST(Bindings, UsersAndInternalResourcesShareTheFreeSlots) {
  KernelAbi kernel = sample_kernel();
  const std::array used = {Resource::Metadata, Resource::PrintfData, Resource::Metadata};
  ASSERT_EQ(assign_bindings(kernel, used, {7, {0, 2}}, std::array{9U}), std::nullopt);

  std::vector<std::array<uint32_t, 2>> places;
  places.reserve(kernel.arguments.size());
  for (const Argument& argument : kernel.arguments)
    places.push_back({argument.offset, argument.size});
  EXPECT_EQ(places, (decltype(places){{0, 1}, {8, 8}, {16, 48}, {64, 8}, {72, 8}}));
  std::string table;
  for (const Binding& binding : kernel.bindings)
    table += fmt::format("{}:{}/{}@{} ", binding.slot, name_of(binding.resource), binding.argument,
                         binding.offset);
  EXPECT_EQ(table, "1:argument/1@8 3:argument/4@72 4:printf_data/0@80 5:metadata/0@88 "
                   "6:variable/9@96 ");
  EXPECT_EQ(kernel.block_size, 104U);
  EXPECT_EQ(find_binding(kernel, Resource::FaultReport), nullptr);
}

TEST(Bindings, RunningOutNamesTheKernel) {
  KernelAbi kernel = sample_kernel();
  EXPECT_EQ(assign_bindings(kernel, std::array{Resource::PrintfData}, {3, {1}}),
            "kernel 'step' needs 3 binding slots (2 for its arguments, printf_data), but the "
            "target has 2 free");
  EXPECT_EQ(assign_bindings(kernel, {}, {.block_size = 79}),
            "the arguments of kernel 'step' take 80 bytes, but the target allows 79");
  EXPECT_TRUE(kernel.bindings.empty());
}

TEST(Explanation, HasSizesCauseAndFields) {
  EXPECT_EQ(explain_argument_size(sample_kernel(), 2, 20),
            "argument 2 (`Particle p`) of kernel 'step' takes 48 bytes, but 20 bytes were given.\n"
            "Likely cause: 20 bytes is this struct under x86_64 rules; `position` is a float3, "
            "aligned to 16.\n"
            "  offset   size  field\n"
            "       0      4  float mass\n"
            "      16     16  float3 position\n"
            "      32      4  int id");
}

TEST(Explanation, FindsTheLikelyCause) {
  const TypeRef i32 = scalar(Scalar::I32);
  const TypeRef float3 = vector_of(Scalar::F32, 3);
  const std::vector<std::tuple<TypeRef, uint64_t, const char*>> cases = {
      {particle(), 24, "under align4 rules"},
      {particle(), 8, "size of a pointer"},
      {particle(), 21, "declares the type differently"},
      {struct_of({{"p", float3}, {"q", i32}}), 16,
       "`p` is a float3, aligned to 16 and 16 bytes long"},
      {struct_of({{"n", i32}, {"all", array_of(particle(), 2)}}), 44, "`all[].position` is a"},
      {struct_of({{"n", i32}, {"d", scalar(Scalar::F64)}}), 12, "i386 rules; `d` is a double"},
      {struct_of({{"n", i32}, {"c", scalar(Scalar::I8)}}), 5, "packed rules; `n` is an int"},
      {struct_of({{"a", i32}, {"b", i32}, {"c", i32}, {"d", i32}}), 12, "without `d`"},
      {float3, 12, "it is a float3, aligned to 16 and 16 bytes long"},
      {vector_of(Scalar::F32, 4), 8, "2 of its elements, but it has 4"},
      {scalar(Scalar::F32), 8, "passed a double"},
      {i32, 8, "size_t"},
      {doubled(particle(), 40), uint64_t{20} << 40, "position` is a float3"},
  };
  for (const auto& [type, size, cause] : cases)
    EXPECT_TRUE(contains(explain_argument_size({.arguments = {{.type = type}}}, 0, size), cause));
  EXPECT_TRUE(contains(explain_argument_size(sample_kernel(), 1, 400), "sizeof(cl_mem)"));
  EXPECT_TRUE(contains(explain_argument_size(sample_kernel(), 2, 48, Rules::X86_64),
                       "takes 20 bytes under x86_64 rules"));
}

} // namespace
} // namespace tenon::abi
