#include "cli/reports.h"
#include "cli/table.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

using namespace edgetpu;

void print_layers(const Executable& executable) {
  Table table("lllrlrrr");
  table.row("layer", "name", "y, x, z", "bytes", "type", "zero point", "scale", "executions");
  for (const Memory memory : {Memory::Input, Memory::Output})
    for (const Layer& layer : executable.layers_in(memory))
      table.row(name_of(memory), printable(layer.name),
                fmt::format("{}, {}, {}", layer.y, layer.x, layer.z), layer.size,
                facts_of(layer.data_type).name, std::to_string(layer.zero_point),
                fmt::format("{}", layer.scale), layer.executions);
  if (table.size() > 1)
    table.print(4);
}

void print_chunks(const Executable& executable) {
  size_t index = 0;
  for (const Chunk& chunk : executable.chunks) {
    fmt::print("    chunk {}: {} bytes, {} fields\n", index++, chunk.code.size(),
               chunk.fields.size());
    Table table("rll");
    table.row("bit", "half", "address of");
    for (const Field& field : chunk.fields)
      table.row(field.bit_offset, name_of(field.half),
                printable(executable.describe(field.target)));
    if (table.size() > 1)
      table.print(6);
  }
}

std::string action_of(const Hint& hint, const Executable& executable) {
  if (const auto* transfer = std::get_if<Transfer>(&hint.action))
    return fmt::format("transfer {} bytes at offset {} of {}", transfer->size, transfer->offset,
                       printable(executable.describe(transfer->target)));
  if (const auto* send = std::get_if<SendChunk>(&hint.action))
    return fmt::format("send chunk {}", send->chunk);
  if (const auto* interrupt = std::get_if<Interrupt>(&hint.action))
    return fmt::format("interrupt {}", interrupt->number);
  return "fence";
}

void print_executable(const Executable& executable) {
  fmt::print("\n  {} executable for chip {}: batch size {}, {} bytes of parameters, {} of scratch, "
             "caching token {:#018x}\n",
             name_of(executable.type), printable(executable.chip), executable.batch_size,
             executable.parameters.size(), executable.scratch_size, executable.caching_token);
  print_layers(executable);
  print_chunks(executable);
  fmt::print("    {} DMA hints, which {} every transfer\n", executable.hints.size(),
             executable.hints_are_complete ? "cover" : "do not cover");
  Table table("ll");
  for (const Hint& hint : executable.hints)
    table.row(name_of(hint.direction), action_of(hint, executable));
  table.print(6);
}

} // namespace

void print_text(const Model& model) {
  if (model.is_bare_package)
    fmt::print("Edge TPU package\n");
  else
    fmt::print("TensorFlow Lite model; operators: {} on the Edge TPU, {} elsewhere\n",
               model.operators.size(), model.other_operators);
  size_t number = 0;
  for (const Operator& op : model.operators) {
    fmt::print("\noperator {} (subgraph {}, position {}): compiler {}, needs runtime {}\n",
               number++, op.subgraph, op.position, printable(op.compiler_version),
               op.minimum_runtime);
    for (const ExecutableRef& executable : op.executables)
      print_executable(*executable);
  }
}

} // namespace tenon::cli
