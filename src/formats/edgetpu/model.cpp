#include "formats/edgetpu/model.h"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::edgetpu {
namespace {

Port find_port(const Executable& executable, Memory memory, std::string_view name) {
  const std::vector<Layer>& layers = executable.layers_in(memory);
  const auto found = std::ranges::find(layers, name, &Layer::name);
  if (found != layers.end())
    return {memory, static_cast<uint32_t>(found - layers.begin())};

  std::string names;
  for (const Layer& layer : layers)
    names += fmt::format("{} '{}'", names.empty() ? "; it has" : ",", layer.name);
  throw link::LinkError(fmt::format("the {} executable has no {} named '{}'{}",
                                    name_of(executable.type), name_of(memory), name, names));
}

const ExecutableRef* find_executable(const Operator& op, ExecutableType type) {
  const auto found = std::ranges::find(op.executables, type, &Executable::type);
  return found != op.executables.end() ? &*found : nullptr;
}

} // namespace

Port Executable::input(std::string_view layer_name) const {
  return find_port(*this, Memory::Input, layer_name);
}

Port Executable::output(std::string_view layer_name) const {
  return find_port(*this, Memory::Output, layer_name);
}

std::string Executable::describe(Target target) const {
  if (target.memory == Memory::Parameters || target.memory == Memory::Scratch)
    return std::string(name_of(target.memory));
  return fmt::format("{} {}{}", name_of(target.memory), layer({target.memory, target.layer}).name,
                     batch_size > 1 ? fmt::format("[{}]", target.batch) : "");
}

const ExecutableRef& Operator::executable(ExecutableType type) const {
  if (const ExecutableRef* found = find_executable(*this, type))
    return *found;
  std::vector<std::string_view> types;
  types.reserve(executables.size());
  for (const ExecutableRef& other : executables)
    types.push_back(name_of(other->type));
  throw link::LinkError(fmt::format("the operator has no {} executable; it has {}", name_of(type),
                                    fmt::join(types, " and ")));
}

const ExecutableRef& Operator::executable() const {
  for (const ExecutableType type : {ExecutableType::StandAlone, ExecutableType::ExecutionOnly})
    if (const ExecutableRef* found = find_executable(*this, type))
      return *found;
  return executables.at(0);
}

} // namespace tenon::edgetpu
