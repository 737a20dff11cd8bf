// Intel's virtual ISA in memory (docs/visa-format.md). Numbers are plain values, never the
// binary's codes, and are wider than their fields: the writer says what does not fit.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/visa/opcodes.h"
#include "support/bytes.h"

namespace tenon::visa {

inline constexpr uint32_t register_bytes = 32;

// V and UV are immediates of eight 4-bit integers, VF one of four 8-bit floats.
enum class Type : uint8_t { UD, D, UW, W, UB, B, DF, F, V, VF, Bool, UQ, UV, Q, HF, BF };

inline constexpr std::array<std::string_view, 16> type_names = {
    "ud", "d", "uw", "w", "ub", "b", "df", "f", "v", "vf", "bool", "uq", "uv", "q", "hf", "bf"};

constexpr std::string_view name_of(Type type) {
  return type_names[static_cast<size_t>(type)];
}

constexpr uint32_t size_of(Type type) {
  constexpr std::array<uint8_t, 16> sizes = {4, 4, 2, 2, 1, 1, 8, 4, 4, 4, 1, 8, 4, 8, 2, 2};
  return sizes[static_cast<size_t>(type)];
}

constexpr bool is_float(Type type) {
  return type == Type::F || type == Type::DF || type == Type::HF || type == Type::BF ||
         type == Type::VF;
}

// 1, 2, 4, 8 and 16 bytes, one and two registers, then 32, 64 and 128 bytes.
// clang-format off
enum class Alignment : uint8_t {
  Byte, Word, Dword, Qword, Oword, Register, TwoRegisters, Hword, Words32, Words64
};
// clang-format on

inline constexpr std::array<std::string_view, 10> alignment_names = {
    "byte", "word", "dword", "qword", "oword", "GRF", "GRFx2", "hword", "wordx32", "wordx64"};

// A routine's tables of variables. The ids of each start at first_id(); lower ones are predefined.
enum class Table : uint8_t { General, Address, Predicate, Sampler, Surface, Vme };

inline constexpr std::array all_tables = {Table::General, Table::Address, Table::Predicate,
                                          Table::Sampler, Table::Surface, Table::Vme};

constexpr uint32_t first_id(Table table) {
  constexpr std::array<uint32_t, 6> ids = {32, 0, 1, 0, 6, 0};
  return ids[static_cast<size_t>(table)];
}

// Predefined general variables.
inline constexpr uint32_t null_variable = 0;
inline constexpr uint32_t r0_variable = 7;
inline constexpr uint32_t hw_id_variable = 12;
inline constexpr uint32_t cr0_variable = 14;
inline constexpr uint32_t ce0_variable = 15;

inline constexpr uint32_t slm_surface = 0;
inline constexpr uint32_t bindless_sampler = 31;

struct Attribute {
  std::string name;
  std::variant<std::monostate, int32_t, std::string> value; // Nothing: a flag that is set.
  bool operator==(const Attribute&) const = default;
};

struct Alias {
  uint32_t variable = 0; // Declared earlier.
  uint32_t offset = 0;   // In bytes.
  bool operator==(const Alias&) const = default;
};

// A row of any table; only general variables have a type, an alignment and an alias. A name that
// is empty, taken or no identifier is replaced on writing and printing; any other is kept.
struct Variable {
  std::string name;
  Type type = Type::UD;
  uint32_t elements = 1;
  Alignment alignment = Alignment::Byte;
  std::optional<Alias> alias;
  std::vector<Attribute> attributes;

  uint64_t bytes() const { return uint64_t{elements} * size_of(type); }
  bool operator==(const Variable&) const = default;
};

// A variable that the thread's payload fills.
struct Input {
  Table table = Table::General; // Or Sampler or Surface.
  uint32_t id = 0;
  int32_t offset = 0; // In bytes from the start of r0.
  uint32_t size = 0;
  uint32_t implicit_kind = 0; // What the C for Metal runtime passes here, if not 0.
  bool operator==(const Input&) const = default;
};

// Lane i reads element (i / width) * vertical + (i % width) * horizontal. A destination has only
// `horizontal`. An indirect source without `vertical` takes a new address for each row.
struct Region {
  static constexpr uint8_t absent = 0xff;
  uint8_t vertical = 0;
  uint8_t width = 1;
  uint8_t horizontal = 0;

  static constexpr Region scalar() { return {0, 1, 0}; }
  static constexpr Region strided(uint8_t stride = 1) { return {stride, 1, 0}; }
  static constexpr Region destination(uint8_t stride = 1) { return {absent, absent, stride}; }
  static constexpr Region address_per_lane() { return {absent, 1, 0}; }
  bool operator==(const Region&) const = default;
};

// Of a source. Saturation is Instruction::saturate.
enum class Modifier : uint8_t { None, Abs, Negate, NegateAbs, Not = 5 };

// V32(row,column)<region>: starts at byte row * register_bytes + column * size_of(type).
struct General {
  uint32_t variable = 0;
  uint32_t row = 0;
  uint32_t column = 0;
  Region region;
  Modifier modifier = Modifier::None;
  bool operator==(const General&) const = default;
};

// 0x1:ud. Types under 8 bytes keep 32 bits, of which the type's own low bits count.
struct Immediate {
  Type type = Type::UD;
  uint64_t bits = 0;
  bool operator==(const Immediate&) const = default;
};

// A0(element)<width>
struct Address {
  uint32_t address = 0;
  uint32_t element = 0;
  uint32_t width = 1;
  bool operator==(const Address&) const = default;
};

// &V32[offset], in bytes and a whole number of elements.
struct AddressOf {
  uint32_t id = 0;
  uint32_t offset = 0;
  Table table = Table::General; // Or Sampler or Surface.
  bool operator==(const AddressOf&) const = default;
};

// r[A0(element),offset]<region>:type
struct Indirect {
  uint32_t address = 0;
  uint32_t element = 0;
  int32_t offset = 0; // In bytes.
  Type type = Type::UD;
  Region region;
  Modifier modifier = Modifier::None;
  bool operator==(const Indirect&) const = default;
};

// P1
struct Predicate {
  uint32_t id = 0;
  bool operator==(const Predicate&) const = default;
};

// T6(element) or S0(element), for movs.
struct State {
  Table table = Table::Surface;
  uint32_t id = 0;
  uint32_t element = 0;
  bool operator==(const State&) const = default;
};

// V32.offset: a message's data, from that byte on.
struct Raw {
  uint32_t variable = null_variable;
  uint32_t offset = 0;
  bool operator==(const Raw&) const = default;
};

struct Surface {
  uint32_t id = 0;
  bool operator==(const Surface&) const = default;
};

struct Sampler {
  uint32_t id = 0;
  bool operator==(const Sampler&) const = default;
};

struct LabelRef {
  uint32_t id = 0; // Index into Routine::labels.
  bool operator==(const LabelRef&) const = default;
};

// The name of a function or source file.
struct Symbol {
  std::string name;
  bool operator==(const Symbol&) const = default;
};

struct Number {
  uint32_t value = 0;
  bool operator==(const Number&) const = default;
};

// A general, address or predicate variable as a whole.
struct Whole {
  Table table = Table::General;
  uint32_t id = 0;
  bool operator==(const Whole&) const = default;
};

using Operand = std::variant<General, Immediate, Address, AddressOf, Indirect, Predicate, State,
                             Raw, Surface, Sampler, LabelRef, Symbol, Number, Whole>;

inline OperandClass class_of(const Operand& operand) {
  return static_cast<OperandClass>(operand.index());
}

// (M3, 8) is 8 lanes from lane 8: the bits of the execution mask and of predicates start there,
// while general operands do not move.
struct Execution {
  uint8_t lanes = 1;
  uint8_t first_lane = 0; // A multiple of 4.
  bool no_mask = false;
  bool operator==(const Execution&) const = default;
};

// (!P1.any)
struct Predication {
  enum class Combine : uint8_t { None, Any, All };
  uint32_t predicate = 0; // 0: not predicated.
  bool inverted = false;
  Combine combine = Combine::None;
  bool operator==(const Predication&) const = default;
};

enum class Relation : uint8_t { Eq, Ne, Gt, Ge, Lt, Le };

// clang-format off
enum class Atomic : uint8_t {
  Add, Sub, Inc, Dec, Min, Max, Xchg, Cmpxchg, And, Or, Xor, SignedMin, SignedMax,
  FloatMax = 16, FloatMin, FloatCmpxchg, FloatAdd, FloatSub
};
// clang-format on

// Bits of Instruction::flags.
inline constexpr uint8_t fence_commit = 1; // ".E"
inline constexpr uint8_t block_unaligned = 1;

struct Instruction {
  Opcode opcode = Opcode::Mov;
  Execution execution;
  Predication predication;
  std::vector<Operand> operands; // See Opcode.
  bool saturate = false;

  // Opcode says which of these an instruction uses.
  Relation relation = Relation::Eq;
  Atomic atomic = Atomic::Add;
  uint8_t channels = 1;      // R is 1, G 2, B 4 and A 8.
  uint8_t element_bytes = 4; // For each lane and block.
  uint8_t blocks = 1;        // Elements for each lane, or 16-byte units of a block access.
  uint8_t flags = 0;

  bool operator==(const Instruction&) const = default;
};

// A kernel, or a function that fcall reaches. The code starts with a Subroutine instruction.
struct Routine {
  std::string name;
  std::array<std::vector<Variable>, all_tables.size()> tables;
  std::vector<std::string> labels; // Names, which are treated like those of variables.
  std::vector<Input> inputs;       // Only a kernel has them.
  std::vector<Attribute> attributes;
  std::vector<Instruction> code;

  std::vector<Variable>& rows(Table table) { return tables[static_cast<size_t>(table)]; }
  const std::vector<Variable>& rows(Table table) const {
    return tables[static_cast<size_t>(table)];
  }

  // These two return the new id.
  uint32_t declare(Table table, Variable variable) {
    rows(table).push_back(std::move(variable));
    return first_id(table) + rows(table).size() - 1;
  }
  uint32_t add_label(std::string label = {}) {
    labels.push_back(std::move(label));
    return labels.size() - 1;
  }

  // A declared or predefined variable, or null.
  const Variable* find(Table table, uint32_t id) const;
  // The same, but throws FormatError in place of null.
  const Variable& variable(uint32_t id, Table table = Table::General) const;
  const Attribute* attribute(std::string_view attribute_name) const;
  // Of an integer attribute, if it is there.
  std::optional<int32_t> integer_attribute(std::string_view attribute_name) const;

  bool operator==(const Routine&) const = default;
};

using Kernel = Routine;

enum class Version : uint8_t { V3_6, V4_1 };

// What one .isa file holds.
struct Program {
  Version version = Version::V4_1;
  std::vector<Kernel> kernels;
  std::vector<Routine> functions;
  bool operator==(const Program&) const = default;
};

} // namespace tenon::visa
