// The JSON of reports.h, in one file because its library is slow to compile.
#include <nlohmann/json.hpp>

#include "abi/bindings.h"
#include "abi/printf_format.h"
#include "cli/failure.h"
#include "cli/reports.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

// `describe` gets an item and its index.
template <class Items, class Describe>
Json list_of(const Items& items, const Describe& describe) {
  Json list = Json::array();
  for (const auto& item : items)
    list.push_back(describe(item, list.size()));
  return list;
}

// ---- Layouts ----

// JSON repeats a type wherever it is used, so a short declaration can give an enormous tree.
class LayoutTree {
public:
  void describe(const abi::Layout& layout, Json& json) {
    constexpr std::array kinds = {"scalar", "vector", "array", "struct", "union"};
    constexpr size_t most_members = 1'000'000;
    if (++members_ > most_members)
      fail("the type has more than the limit of {} nested members for JSON", most_members);

    const abi::Type& type = *layout.type;
    json["size"] = layout.size;
    json["align"] = layout.align;
    json["type"] = spelling(type);
    json["kind"] = kinds.at(static_cast<size_t>(type.kind));
    if (type.kind == abi::TypeKind::Scalar || type.kind == abi::TypeKind::Vector)
      json["scalar"] = name_of(type.scalar);
    if (type.kind == abi::TypeKind::Vector || type.kind == abi::TypeKind::Array) {
      json["count"] = type.count;
      json["stride"] = layout.stride;
    }
    if (layout.element)
      describe(*layout.element, json["element"]);
    json["fields"] = list_of(layout.fields, [&](const abi::FieldLayout& field, size_t index) {
      Json member = {{"name", type.fields[index].name}, {"offset", field.offset}};
      describe(*field.layout, member);
      member["align"] = field.align;
      return member;
    });
  }

private:
  size_t members_ = 0;
};

Json json_of(const NamedLayout& named) {
  Json json = {{"name", named.name}, {"rules", name_of(named.rules)}};
  if (named.layout)
    LayoutTree().describe(*named.layout, json);
  else
    json["error"] = named.refusal;
  return json;
}

// ---- Programs ----

Json json_of(const abi::Argument& argument, size_t index) {
  return {{"index", index},
          {"name", argument.name},
          {"type", argument.type_name},
          {"kind", name_of(argument.kind)},
          {"address_space", name_of(argument.space)},
          {"const", argument.is_const},
          {"volatile", argument.is_volatile},
          {"restrict", argument.is_restrict},
          {"access",
           argument.kind == abi::ArgumentKind::Image ? Json(name_of(argument.access)) : Json()},
          {"offset", argument.offset},
          {"size", argument.size}};
}

Json json_of(const abi::Allocation& allocation, size_t id) {
  return {{"id", id},
          {"name", allocation.name},
          {"resource", name_of(allocation.resource)},
          {"element_size", allocation.element_size}};
}

Json json_of(const abi::PrintfCall& call, size_t id) {
  const auto type_of = [](abi::PrintfArgument argument, size_t) { return spelling(argument); };
  return {{"id", id}, {"format", call.format}, {"arguments", list_of(call.arguments, type_of)}};
}

Json json_of(const abi::Variable& variable, size_t) {
  return {{"name", variable.name},
          {"element_type", variable.type ? Json(spelling(*variable.type)) : Json()},
          {"size", variable.size},
          {"align", variable.alignment},
          {"extern", variable.is_extern},
          {"const", variable.is_const}};
}

Json json_of(const edgetpu::Layer& layer, size_t) {
  return {{"name", layer.name},
          {"size", layer.size},
          {"yxz", {layer.y, layer.x, layer.z}},
          {"data_type", facts_of(layer.data_type).name},
          {"zero_point", layer.zero_point},
          {"scale", layer.scale},
          {"executions", layer.executions}};
}

template <class Items>
Json list_of(const Items& items) {
  return list_of(items, [](const auto& item, size_t index) { return json_of(item, index); });
}

Json json_of(const abi::KernelAbi& kernel, const abi::ProgramAbi& program) {
  const auto describe_binding = [&](const abi::Binding& binding, size_t) {
    const std::string_view name = name_of(binding, kernel, program);
    return Json{{"slot", binding.slot},
                {"resource", name_of(binding.resource)},
                {"name", name.empty() ? Json() : Json(name)},
                {"offset", binding.offset}};
  };
  return {{"name", kernel.name},
          {"attributes", kernel.attributes},
          {"required_group_size",
           kernel.required_group_size ? Json(*kernel.required_group_size) : Json()},
          {"sub_group_size", kernel.sub_group_size},
          {"local_bytes", kernel.local_bytes},
          {"private_bytes", kernel.private_bytes},
          {"argument_block", {{"size", kernel.block_size}, {"align", abi::base_alignment}}},
          {"arguments", list_of(kernel.arguments)},
          {"bindings", list_of(kernel.bindings, describe_binding)},
          {"allocations", list_of(kernel.allocations)},
          {"printf_formats", list_of(kernel.printf_calls)}};
}

Json json_of(const abi::ProgramAbi& program, std::string_view format) {
  const auto describe = [&](const abi::KernelAbi& kernel, size_t) {
    return json_of(kernel, program);
  };
  return {{"format", format},
          {"kernels", list_of(program.kernels, describe)},
          {"variables", list_of(program.variables)}};
}

// ---- Edge TPU executables ----

Json json_of(edgetpu::Target target, const edgetpu::Executable& executable) {
  Json json = {{"memory", name_of(target.memory)}};
  if (target.memory == edgetpu::Memory::Input || target.memory == edgetpu::Memory::Output) {
    json["name"] = executable.layer({target.memory, target.layer}).name;
    json["batch"] = target.batch;
  }
  return json;
}

Json json_of(const edgetpu::Chunk& chunk, const edgetpu::Executable& executable) {
  const auto describe = [&](const edgetpu::Field& field, size_t) {
    Json json = json_of(field.target, executable);
    json.update({{"half", name_of(field.half)}, {"bit_offset", field.bit_offset}});
    return json;
  };
  return {{"size", chunk.code.size()}, {"fields", list_of(chunk.fields, describe)}};
}

Json json_of(const edgetpu::Hint& hint, const edgetpu::Executable& executable) {
  constexpr std::array kinds = {"transfer", "chunk", "interrupt", "fence"};
  Json json = {{"kind", kinds.at(hint.action.index())}, {"direction", name_of(hint.direction)}};
  if (const auto* transfer = std::get_if<edgetpu::Transfer>(&hint.action)) {
    json.update(json_of(transfer->target, executable));
    json.update({{"offset", transfer->offset}, {"size", transfer->size}});
  } else if (const auto* send = std::get_if<edgetpu::SendChunk>(&hint.action)) {
    json["chunk"] = send->chunk;
  } else if (const auto* interrupt = std::get_if<edgetpu::Interrupt>(&hint.action)) {
    json["number"] = interrupt->number;
  }
  return json;
}

Json json_of(const edgetpu::Executable& executable) {
  const auto describe = [&](const auto& part, size_t) { return json_of(part, executable); };
  return {{"type", name_of(executable.type)},
          {"name", executable.name},
          {"chip", executable.chip},
          {"batch_size", executable.batch_size},
          {"parameter_bytes", executable.parameters.size()},
          {"scratch_bytes", executable.scratch_size},
          {"caching_token", fmt::format("{:#018x}", executable.caching_token)},
          {"estimated_cycles", executable.estimated_cycles},
          {"inputs", list_of(executable.inputs)},
          {"outputs", list_of(executable.outputs)},
          {"chunks", list_of(executable.chunks, describe)},
          {"hints_are_complete", executable.hints_are_complete},
          {"hints", list_of(executable.hints, describe)}};
}

} // namespace

void print_json(const NamedLayout& layout) {
  print(json_of(layout));
}

void print_json(std::span<const NamedLayout> layouts) {
  print(list_of(layouts, [](const NamedLayout& layout, size_t) { return json_of(layout); }));
}

void print_json(const abi::ProgramAbi& program, std::string_view format) {
  print(json_of(program, format));
}

void print_json(const formats::ProgramBinary& binary) {
  const auto describe_image = [&](const formats::NativeImage& native, size_t) {
    return Json{{"kernel", binary.abi.kernels.at(native.kernel).name},
                {"target", native.target},
                {"generic", native.variant == abi::Variant{}},
                {"width", native.footprint.width},
                {"size", size_of(native.image)},
                {"relocations", native.image.relocations.size()},
                {"needs", native.needs}};
  };
  Json json = json_of(binary.abi, "program_binary");
  json.update({{"kind", name_of(binary.kind)},
               {"made_by", binary.version},
               {"options", binary.options},
               {"checks", name_of(binary.check)},
               {"module_bytes", binary.module.size()},
               {"images", list_of(binary.images, describe_image)}});
  print(json);
}

void print_json(const edgetpu::Model& model) {
  const auto describe = [](const edgetpu::Operator& op, size_t index) {
    const auto executable = [](const edgetpu::ExecutableRef& one, size_t) { return json_of(*one); };
    return Json{{"index", index},
                {"subgraph", op.subgraph},
                {"position", op.position},
                {"minimum_runtime", op.minimum_runtime},
                {"compiler_version", op.compiler_version},
                {"executables", list_of(op.executables, executable)}};
  };
  print({{"format", model.is_bare_package ? "edgetpu_package" : "edgetpu_model"},
         {"other_operators", model.other_operators},
         {"operators", list_of(model.operators, describe)}});
}

} // namespace tenon::cli
