// An Edge TPU model as plain data: operators, their executables, and those executables' parts.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/edgetpu/layer.h"
#include "formats/format_error.h"
#include "link/patch_plan.h"
#include "support/bytes.h"

namespace tenon::edgetpu {

// These enums are numbered as in the file.
enum class ExecutableType : uint8_t { StandAlone, ParameterCaching, ExecutionOnly };
enum class Memory : uint8_t { Output, Input, Parameters, Scratch };
enum class Half : uint8_t { Low, High };
enum class Direction : uint8_t { ToDevice, ToHost };

inline constexpr std::array<std::string_view, 3> executable_type_names = {
    "stand_alone", "parameter_caching", "execution_only"};
inline constexpr std::array<std::string_view, 4> memory_names = {"output", "input", "parameters",
                                                                 "scratch"};

constexpr std::string_view name_of(ExecutableType type) {
  return executable_type_names[static_cast<size_t>(type)];
}

constexpr std::string_view name_of(Memory memory) {
  return memory_names[static_cast<size_t>(memory)];
}

constexpr std::string_view name_of(Half half) {
  return half == Half::Low ? "low" : "high";
}

constexpr std::string_view name_of(Direction direction) {
  return direction == Direction::ToDevice ? "to_device" : "to_host";
}

// A buffer whose address an executable needs.
struct Target {
  Memory memory = Memory::Parameters;
  uint32_t layer = 0; // Index into the executable's inputs or outputs.
  uint32_t batch = 0; // Which element of the batch, for an input or an output.
};

// 32 bits of a chunk that receive half of an address.
struct Field {
  Target target;
  Half half = Half::Low;
  uint32_t bit_offset = 0;
};

struct Chunk {
  Bytes code; // As stored, not linked.
  std::vector<Field> fields;
};

struct Transfer {
  Target target;
  uint32_t offset = 0; // From the target's address.
  uint32_t size = 0;
};

struct SendChunk {
  uint32_t chunk = 0;
};

struct Interrupt {
  uint32_t number = 0;
};

// The hints before it finish before those after it start.
struct Fence {};

// One step of the traffic between host and chip.
struct Hint {
  std::variant<Transfer, SendChunk, Interrupt, Fence> action;
  Direction direction = Direction::ToDevice;
};

// An input or an output, looked up once so that linking needs no names.
struct Port {
  Memory memory = Memory::Input;
  uint32_t layer = 0;
};

struct Executable {
  ExecutableType type = ExecutableType::StandAlone;
  std::string name;
  std::string chip;
  uint32_t batch_size = 1;
  uint32_t scratch_size = 0;
  uint64_t caching_token = 0;
  int64_t estimated_cycles = 0;
  Bytes parameters;
  std::vector<Layer> inputs;
  std::vector<Layer> outputs;
  std::vector<Chunk> chunks;
  std::vector<Hint> hints;         // In the order of issue.
  bool hints_are_complete = false; // Whether they cover every transfer.
  std::shared_ptr<const link::PatchPlan> plan;

  // These throw link::LinkError, with the names that there are, for an unknown one.
  Port input(std::string_view layer_name) const;
  Port output(std::string_view layer_name) const;

  const std::vector<Layer>& layers_in(Memory memory) const {
    return memory == Memory::Input ? inputs : outputs;
  }

  const Layer& layer(Port port) const { return layers_in(port.memory).at(port.layer); }

  // The plan's symbols are parameters, scratch, and then each batch of each input and output.
  link::SymbolId symbol_of(Target target) const {
    if (target.memory == Memory::Parameters || target.memory == Memory::Scratch)
      return target.memory == Memory::Parameters ? 0 : 1;
    const size_t layers_before = (target.memory == Memory::Output ? inputs.size() : 0);
    return static_cast<link::SymbolId>(2 + (layers_before + target.layer) * batch_size +
                                       target.batch);
  }

  size_t address_count() const { return plan->symbol_count(); }

  // "scratch", "input image:0", and in a batched executable "input image:0[2]".
  std::string describe(Target target) const;
};

using ExecutableRef = std::shared_ptr<const Executable>;

// One Edge TPU operator of a model, with its package.
struct Operator {
  uint32_t subgraph = 0;
  uint32_t position = 0; // Among all of the subgraph's operators.
  int32_t minimum_runtime = 0;
  std::string compiler_version;
  std::vector<ExecutableRef> executables; // In the file's order; at most one of each type.

  // Throws link::LinkError, with the types that there are, if none has this one.
  const ExecutableRef& executable(ExecutableType type) const;

  // The one that runs an inference: the stand-alone one, or else the execution-only one, or else
  // the only one.
  const ExecutableRef& executable() const;
};

struct Model {
  bool is_bare_package = false;
  std::vector<Operator> operators; // At least one.
  uint64_t other_operators = 0;    // Those that do not run on the Edge TPU.
};

// Whether the file starts like a TensorFlow Lite model or a bare package.
bool looks_like_model(ByteView file);

// Reads a TensorFlow Lite model or a bare package, at any alignment, and validates every field and
// hint. The result does not refer to `file`. Throws formats::FormatError.
Model read_model(ByteView file);

} // namespace tenon::edgetpu
