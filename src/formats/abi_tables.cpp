#include "formats/abi_tables.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "abi/layout.h"
#include "formats/abi_bytes.h"

namespace tenon::formats {
namespace {

using namespace flat;

using TypeTables = flatbuffers::Vector<Offset<schema::Type>>;

// Writes each type once, after the types that it is made of.
class TypeWriter {
public:
  explicit TypeWriter(Builder& builder) : builder_(builder) {}

  uint32_t add(const abi::TypeRef& type) {
    if (!type)
      return 0;
    if (const auto known = numbers_.find(type.get()); known != numbers_.end())
      return known->second;
    const uint32_t element = add(type->element);
    const auto fields = pack_each(builder_, type->fields, [&](const abi::Field& field) {
      const uint32_t field_type = add(field.type);
      return schema::CreateField(builder_, builder_.CreateString(field.name), field_type,
                                 field.aligned, field.packed);
    });
    tables_.push_back(schema::CreateType(builder_, number(type->kind),
                                         builder_.CreateString(type->name), number(type->scalar),
                                         type->count, element, fields, type->aligned,
                                         type->typedef_aligned, type->packed, type->pragma_pack));
    return numbers_[type.get()] = tables_.size();
  }

  Offset<TypeTables> finish() { return builder_.CreateVector(tables_); }

private:
  Builder& builder_;
  std::vector<Offset<schema::Type>> tables_;
  std::unordered_map<const abi::Type*, uint32_t> numbers_;
};

uint32_t optional_alignment(uint32_t value) {
  require(value == 0 || std::has_single_bit(value), "an alignment is not a power of two");
  return value;
}

bool is_lane_count(uint64_t lanes) {
  return lanes == 3 || (lanes <= 16 && std::has_single_bit(lanes));
}

class TypeReader {
public:
  explicit TypeReader(const TypeTables* tables) {
    if (tables != nullptr)
      for (const schema::Type* table : *tables)
        add(*table);
  }

  abi::TypeRef operator[](uint32_t reference) const { return entry(reference).type; }

private:
  struct Entry {
    abi::TypeRef type;
    unsigned depth = 0;
  };

  const Entry& entry(uint32_t reference) const {
    require(reference < entries_.size(), "a reference to a type is out of range");
    return entries_[reference];
  }

  void add(const schema::Type& table) {
    unsigned depth = 1;
    const auto part = [&](uint32_t reference) {
      require(reference != 0, "a field or an element has no type");
      depth = std::max(depth, entry(reference).depth + 1);
      return entry(reference).type;
    };
    abi::Type type{.kind = to_enum(table.kind(), abi::TypeKind::Union, "kind of type"),
                   .name = text(table.name()),
                   .scalar = to_enum(table.scalar(), abi::Scalar::Pointer, "scalar"),
                   .count = table.count(),
                   .aligned = optional_alignment(table.aligned()),
                   .typedef_aligned = optional_alignment(table.typedef_aligned()),
                   .packed = table.packed(),
                   .pragma_pack = static_cast<uint8_t>(optional_alignment(table.pragma_pack()))};
    if (type.kind == abi::TypeKind::Array)
      type.element = part(table.element());
    require(type.kind != abi::TypeKind::Vector || is_lane_count(type.count),
            "a vector has an impossible length");
    type.fields = unpack_each(table.fields(), [&](const schema::Field& field) {
      return abi::Field{text(field.name()), part(field.type()), optional_alignment(field.aligned()),
                        field.packed()};
    });
    require(depth <= abi::max_type_depth, "a type is nested too deeply");
    entries_.push_back({std::make_shared<const abi::Type>(std::move(type)), depth});
  }

  std::vector<Entry> entries_{1}; // Reference 0 is no type.
};

auto pack_extent(Builder& builder, const abi::Extent& extent) {
  return builder.CreateVector(extent.data(), extent.size());
}

abi::Extent unpack_extent(const flatbuffers::Vector<uint64_t>* vector) {
  abi::Extent extent{};
  require(vector != nullptr && vector->size() == extent.size(), "a size is not three-dimensional");
  // The verifier only vouches for an alignment of 4.
  std::memcpy(extent.data(), vector->Data(), sizeof extent);
  return extent;
}

// For a field that early binaries lack.
abi::Extent unpack_extent_or_zeros(const flatbuffers::Vector<uint64_t>* vector) {
  return vector != nullptr ? unpack_extent(vector) : abi::Extent{};
}

bool fits(uint64_t offset, uint64_t size, uint64_t room) {
  return offset <= room && size <= room - offset;
}

abi::Resource unpack_resource(uint8_t value) {
  return to_enum(value, abi::Resource::Images, "resource");
}

abi::PrintfArgument unpack_printf_argument(const schema::PrintfArgument& table) {
  using Kind = abi::PrintfArgument::Kind;
  const abi::PrintfArgument argument{to_enum(table.kind(), Kind::String, "printf argument"),
                                     table.element_size(), table.lanes()};
  const bool is_address = argument.kind == Kind::Pointer || argument.kind == Kind::String;
  require(is_address ? argument.element_size == 8 && argument.lanes == 1
                     : argument.element_size <= 8 && std::has_single_bit(argument.element_size) &&
                           is_lane_count(argument.lanes),
          "a printf argument has an impossible size");
  return argument;
}

void check_indices(const abi::KernelAbi& kernel) {
  for (const abi::Argument& argument : kernel.arguments) {
    require(fits(argument.offset, argument.size, kernel.block_size),
            "an argument lies outside the argument block");
    require(!argument.has_allocation() || argument.size == sizeof(uint64_t),
            "a pointer argument is not 64 bits wide");
    require(argument.kind != abi::ArgumentKind::Sampler || argument.size == sizeof(uint32_t),
            "a sampler is not 32 bits wide");
  }
  const auto is_pointer = [&](uint32_t index) {
    return index < kernel.arguments.size() && kernel.arguments[index].has_allocation();
  };
  for (const abi::Binding& binding : kernel.bindings) {
    require(fits(binding.offset, sizeof(uint64_t), kernel.block_size),
            "a binding lies outside the argument block");
    require(binding.resource != abi::Resource::Argument || is_pointer(binding.argument),
            "a binding names no pointer argument");
  }
  for (const abi::Allocation& allocation : kernel.allocations) {
    require(allocation.resource == abi::Resource::Variable ||
                (allocation.resource == abi::Resource::Argument && is_pointer(allocation.index)),
            "an allocation is neither a pointer argument nor a variable");
    require(allocation.element_size != 0, "an allocation's elements have no size");
  }
  require(kernel.checker_local_bytes <= kernel.local_bytes, "local memory does not add up");
  require(kernel.sub_group_size == 0 || std::has_single_bit(kernel.sub_group_size),
          "the size of a sub-group is not a power of two");
}

void check_variable_indices(const abi::ProgramAbi& program) {
  const auto check = [&](uint32_t index) {
    require(index < program.variables.size(), "a reference to a variable is out of range");
  };
  for (const abi::Variable& variable : program.variables)
    for (const abi::InitialAddress& address : variable.addresses)
      check(address.variable);
  for (const abi::KernelAbi& kernel : program.kernels) {
    for (const abi::Binding& binding : kernel.bindings)
      if (binding.resource == abi::Resource::Variable)
        check(binding.argument);
    for (const abi::Allocation& allocation : kernel.allocations)
      if (allocation.resource == abi::Resource::Variable)
        check(allocation.index);
  }
}

Offset<schema::Variable> pack_variable(Builder& builder, const abi::Variable& variable) {
  TypeWriter types(builder);
  const uint32_t type = types.add(variable.type);
  const auto type_tables = types.finish();
  const auto name = builder.CreateString(variable.name);
  const auto initial = builder.CreateVector(variable.initial);
  const auto addresses = pack_each(builder, variable.addresses, [&](const auto& address) {
    return schema::CreateInitialAddress(builder, address.offset, address.variable, address.addend);
  });
  return schema::CreateVariable(builder, name, variable.is_extern, variable.is_const, type_tables,
                                type, variable.size, variable.alignment, initial, addresses);
}

abi::Variable unpack_variable(const schema::Variable& table) {
  abi::Variable variable{.name = text(table.name()),
                         .is_extern = table.is_extern(),
                         .is_const = table.is_const(),
                         .type = TypeReader(table.types())[table.type()],
                         .size = table.size(),
                         .alignment = table.alignment(),
                         .initial = bytes(table.initial())};
  require(std::has_single_bit(variable.alignment), "an alignment is not a power of two");
  require(variable.initial.size() <= variable.size, "a variable's contents exceed its size");
  variable.addresses = unpack_each(table.addresses(), [&](const schema::InitialAddress& address) {
    require(fits(address.offset(), sizeof(uint64_t), variable.size),
            "an address lies outside its variable");
    return abi::InitialAddress{address.offset(), address.variable(), address.addend()};
  });
  return variable;
}

} // namespace

Offset<schema::KernelAbi> pack(Builder& builder, const abi::KernelAbi& kernel) {
  TypeWriter types(builder);
  const auto arguments = pack_each(builder, kernel.arguments, [&](const abi::Argument& argument) {
    const uint32_t type = types.add(argument.type);
    const auto name = builder.CreateString(argument.name);
    return schema::CreateArgument(
        builder, name, builder.CreateString(argument.type_name), number(argument.kind),
        number(argument.space), argument.is_const, argument.is_volatile, argument.is_restrict, type,
        argument.offset, argument.size, number(argument.image_type), number(argument.access));
  });
  const auto type_tables = types.finish();
  const auto bindings = pack_each(builder, kernel.bindings, [&](const abi::Binding& binding) {
    return schema::CreateBinding(builder, number(binding.resource), binding.slot, binding.argument,
                                 binding.offset);
  });
  const auto allocations = pack_each(builder, kernel.allocations, [&](const auto& allocation) {
    return schema::CreateAllocation(builder, builder.CreateString(allocation.name),
                                    number(allocation.resource), allocation.index,
                                    allocation.element_size);
  });
  const auto calls = pack_each(builder, kernel.printf_calls, [&](const abi::PrintfCall& call) {
    const auto values = pack_each(builder, call.arguments, [&](const abi::PrintfArgument& value) {
      return schema::CreatePrintfArgument(builder, number(value.kind), value.element_size,
                                          value.lanes);
    });
    return schema::CreatePrintfCall(builder, builder.CreateString(call.format), values);
  });
  const auto name = builder.CreateString(kernel.name);
  const auto attributes = builder.CreateString(kernel.attributes);
  Offset<flatbuffers::Vector<uint64_t>> group_size;
  if (kernel.required_group_size)
    group_size = pack_extent(builder, *kernel.required_group_size);
  return schema::CreateKernelAbi(
      builder, name, attributes, type_tables, arguments, bindings, kernel.block_size,
      kernel.local_bytes, kernel.private_bytes, group_size, kernel.uses_groups, allocations, calls,
      kernel.checker_local_bytes, kernel.shadow_per_byte, kernel.sub_group_size,
      kernel.required_sub_group_size, kernel.required_sub_group_count, kernel.uses_sub_groups,
      kernel.allows_non_uniform_groups, kernel.is_initializer, kernel.has_debug_info,
      kernel.is_unoptimized, kernel.may_flush_denormals, kernel.max_group_size);
}

abi::KernelAbi unpack(const schema::KernelAbi& table) {
  abi::KernelAbi kernel{.name = text(table.name()),
                        .attributes = text(table.attributes()),
                        .block_size = table.block_size(),
                        .local_bytes = table.local_bytes(),
                        .private_bytes = table.private_bytes(),
                        .uses_groups = table.uses_groups(),
                        .checker_local_bytes = table.checker_local_bytes(),
                        .shadow_per_byte = table.shadow_per_byte(),
                        .sub_group_size = table.sub_group_size(),
                        .required_sub_group_size = table.required_sub_group_size(),
                        .required_sub_group_count = table.required_sub_group_count(),
                        .uses_sub_groups = table.uses_sub_groups(),
                        .allows_non_uniform_groups = table.allows_non_uniform_groups(),
                        .max_group_size = table.max_group_size(),
                        .is_initializer = table.is_initializer(),
                        .has_debug_info = table.has_debug_info(),
                        .is_unoptimized = table.is_unoptimized(),
                        .may_flush_denormals = table.may_flush_denormals()};
  const TypeReader types(table.types());
  kernel.arguments = unpack_each(table.arguments(), [&](const schema::Argument& argument) {
    return abi::Argument{
        .name = text(argument.name()),
        .type_name = text(argument.type_name()),
        .kind = to_enum(argument.kind(), abi::ArgumentKind::Sampler, "kind of argument"),
        .space = to_enum(argument.space(), abi::AddressSpace::Generic, "address space"),
        .is_const = argument.is_const(),
        .is_volatile = argument.is_volatile(),
        .is_restrict = argument.is_restrict(),
        .type = types[argument.type()],
        .offset = argument.offset(),
        .size = argument.size(),
        .image_type =
            to_enum(argument.image_type(), abi::ImageType::Image2DArrayDepth, "type of image"),
        .access = to_enum(argument.access(), abi::ImageAccess::ReadWrite, "access to an image")};
  });
  kernel.bindings = unpack_each(table.bindings(), [](const schema::Binding& binding) {
    return abi::Binding{unpack_resource(binding.resource()), binding.slot(), binding.argument(),
                        binding.offset()};
  });
  kernel.allocations = unpack_each(table.allocations(), [](const schema::Allocation& allocation) {
    return abi::Allocation{text(allocation.name()), unpack_resource(allocation.resource()),
                           allocation.index(), allocation.element_size()};
  });
  kernel.printf_calls = unpack_each(table.printf_calls(), [](const schema::PrintfCall& call) {
    return abi::PrintfCall{text(call.format()),
                           unpack_each(call.arguments(), unpack_printf_argument)};
  });
  if (table.required_group_size() != nullptr)
    kernel.required_group_size = unpack_extent(table.required_group_size());
  check_indices(kernel);
  return kernel;
}

Offset<schema::ProgramAbi> pack(Builder& builder, const abi::ProgramAbi& program) {
  const auto kernels = pack_each(builder, program.kernels, [&](const abi::KernelAbi& kernel) {
    return pack(builder, kernel);
  });
  const auto variables = pack_each(builder, program.variables, [&](const abi::Variable& variable) {
    return pack_variable(builder, variable);
  });
  return schema::CreateProgramAbi(builder, kernels, variables);
}

abi::ProgramAbi unpack(const schema::ProgramAbi& table) {
  abi::ProgramAbi program{
      unpack_each(table.kernels(), [](const schema::KernelAbi& kernel) { return unpack(kernel); }),
      unpack_each(table.variables(), unpack_variable)};
  check_variable_indices(program);
  return program;
}

Offset<schema::Variant> pack(Builder& builder, const abi::Variant& variant) {
  const auto fixed = pack_each(builder, variant.fixed_arguments, [&](const auto& argument) {
    return schema::CreateFixedArgument(builder, argument.index,
                                       builder.CreateVector(argument.value));
  });
  uint8_t long_dimensions = 0;
  for (size_t dimension = 0; dimension < variant.is_long.size(); ++dimension)
    long_dimensions |= variant.is_long[dimension] ? 1U << dimension : 0;
  const auto group_size = pack_extent(builder, variant.group_size);
  const auto items_per_thread = pack_extent(builder, variant.items_per_thread);
  const auto global_size = pack_extent(builder, variant.global_size);
  return schema::CreateVariant(builder, variant.small_ids, variant.no_alias, group_size, fixed,
                               variant.is_draft, long_dimensions, variant.bypasses_cache,
                               items_per_thread, variant.plain_range, variant.aligned_buffers,
                               global_size);
}

abi::Variant unpack(const schema::Variant& table) {
  const auto is_long = [&](int dimension) {
    return (table.long_dimensions() >> dimension & 1) != 0;
  };
  return {.small_ids = table.small_ids(),
          .no_alias = table.no_alias(),
          .group_size = unpack_extent(table.group_size()),
          .fixed_arguments = unpack_each(table.fixed_arguments(),
                                         [](const schema::FixedArgument& argument) {
                                           return abi::FixedArgument{argument.index(),
                                                                     bytes(argument.value())};
                                         }),
          .is_draft = table.is_draft(),
          .is_long = {is_long(0), is_long(1), is_long(2)},
          .bypasses_cache = table.bypasses_cache(),
          .items_per_thread = unpack_extent_or_zeros(table.items_per_thread()),
          .plain_range = table.plain_range(),
          .aligned_buffers = table.aligned_buffers(),
          .global_size = unpack_extent_or_zeros(table.global_size())};
}

Offset<schema::CpuFootprint> pack(Builder& builder, const abi::CpuFootprint& footprint) {
  return schema::CreateCpuFootprint(builder, footprint.width, footprint.private_bytes,
                                    footprint.whole_group_lives, footprint.stack_bytes,
                                    footprint.lane_dimension, footprint.crosses_rows);
}

abi::CpuFootprint unpack(const schema::CpuFootprint& table) {
  require(table.width() != 0, "a kernel's width is 0");
  require(table.lane_dimension() < 3, "a kernel's lanes run in no dimension");
  return {.width = table.width(),
          .private_bytes = table.private_bytes(),
          .whole_group_lives = table.whole_group_lives(),
          .stack_bytes = table.stack_bytes(),
          .lane_dimension = table.lane_dimension(),
          .crosses_rows = table.crosses_rows()};
}

Offset<schema::GpuFootprint> pack(Builder& builder, const abi::GpuFootprint& footprint) {
  const auto items_per_thread = pack_extent(builder, footprint.items_per_thread);
  return schema::CreateGpuFootprint(builder, items_per_thread,
                                    pack_extent(builder, footprint.block), footprint.shared_bytes);
}

abi::GpuFootprint unpack(const schema::GpuFootprint& table) {
  return {unpack_extent(table.items_per_thread()), unpack_extent(table.block()),
          table.shared_bytes()};
}

Bytes encode_abi(const abi::ProgramAbi& program) {
  Builder builder;
  return finish(builder, pack(builder, program));
}

abi::ProgramAbi decode_abi(ByteView bytes) {
  const Bytes aligned(bytes.begin(), bytes.end());
  return unpack(verified_root<schema::ProgramAbi>(aligned, "a kernel's description"));
}

} // namespace tenon::formats
