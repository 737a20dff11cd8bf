// The instruction set, as the one table that drives the reader, writer, parser and printer.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::visa {

// Each is one mnemonic of the text. Operands are listed in the text's order, which is also that
// of Instruction::operands; [brackets] name the members of Instruction that the opcode uses.
// clang-format off
enum class Opcode : uint8_t {
  // Arithmetic: destination, sources. Addc and Subb: destination, carry, two sources.
  Add, Add3, Addc, Avg, Cos, Div, Divm, Dp2, Dp3, Dp4, Dp4a, Dph, Exp, Frc, Inv, Line, Log, Lrp,
  Lzd, Mad, Madw, Mod, Mul, Mulh, Plane, Pow, Rndd, Rnde, Rndu, Rndz, Rsqrt, Sad2, Sad2add, Sin,
  Sqrt, Sqrtm, Subb,

  // Logic: destination, sources. And, Or, Xor and Not also take all predicates.
  And, Asr, Bfe, Bfi, Bfn /* [flags: the truth table] */, Bfrev, Cbit, Fbh, Fbl, Not, Or, Rol, Ror,
  Shl, Shr, Xor,

  // Moves: destination, sources. Of these only Mov and Sel can be predicated.
  Mov, Sel, Setp, Movs, Min, Max,
  Cmp,     // [relation] Predicate or General, two sources
  AddrAdd, // Address, AddressOf or Address, offset

  // Control flow
  Subroutine, Label, Jmp, Goto, Call, // LabelRef
  Ret, Fret,
  Fcall,     // Symbol, Number of argument registers, Number of result registers
  Ifcall,    // address, the same two Numbers
  Faddr,     // Symbol, destination
  Switchjmp, // index, LabelRefs

  // Synchronisation
  Barrier, SbarrierSignal, SbarrierWait, SamplerCacheFlush, Yield,
  FenceGlobal, FenceLocal, // [flags: fence_*]
  FenceSw,
  Wait, // mask

  // Surfaces: a Surface first, and Raw data last.
  OwordLd, OwordLdUnaligned, OwordSt, // [blocks] Surface, offset, data
  MediaLd, MediaSt,                   // [flags] width, height, Surface, plane, x, y, data
  Gather, Scatter,                    // [element_bytes] Surface, offset, Raw offsets, data
  GatherScaled, ScatterScaled,        // [element_bytes] likewise
  Gather4Scaled, Scatter4Scaled,      // [channels] likewise
  Gather4Typed, Scatter4Typed,        // [channels] Surface, u, v, r, lod, data
  QwGather, QwScatter,                // [blocks] Surface, offsets, data
  DwordAtomic, // [atomic, element_bytes] Surface, offsets, source 0, source 1, result
  TypedAtomic, // [atomic, element_bytes] Surface, u, v, r, lod, source 0, source 1, result

  // Memory by 64-bit address
  SvmBlockLd, SvmBlockSt,              // [blocks, flags: block_unaligned] address, data
  SvmGather, SvmScatter,               // [element_bytes, blocks] Raw addresses, data
  SvmGather4Scaled, SvmScatter4Scaled, // [channels] address, Raw offsets, data
  SvmAtomic,                           // [atomic, element_bytes] addresses, RESULT, sources 0, 1

  // Samplers
  Sample, Load, SampleUnorm, Avs,
  Sample3d, SampleB, SampleL, SampleC, SampleD, SampleBC, SampleLC, SampleDC, SampleLz, SampleCLz,
  SampleKillpix, Lod, Load3d, LoadLz, Load2dmsW, LoadMcs, Sample4, Sample4C, Sample4Po, Sample4PoC,
  Resinfo, Sampleinfo,

  // Others
  File,                       // Symbol
  Loc,                        // Number
  LifetimeStart, LifetimeEnd, // Whole
  RawSend, RawSendc, RawSends, RawSendsc, VmeIme, VmeSic, VmeFbr, VmeIdm,
};

enum class Family : uint8_t {
  Arithmetic, Logic, Move, Compare, Address, ControlFlow, Synchronisation, Surface, Svm, Sampler,
  Other
};

// In the order of Operand's alternatives.
enum class OperandClass : uint8_t {
  General, Immediate, Address, AddressOf, Indirect, Predicate, State, Raw, Surface, Sampler, Label,
  Symbol, Number, Whole
};
// clang-format on

struct OperandInfo {
  std::string_view role; // For messages: "destination", "addresses".
  uint16_t classes = 0;  // A bit for each OperandClass that may stand here.
  bool written = false;
  bool scalar = false; // Only one element is used, whatever the execution size.
  uint8_t bytes = 0;   // In the binary, of a Number or Symbol.

  bool takes(OperandClass kind) const { return (classes >> static_cast<int>(kind) & 1) != 0; }
};

// The members of Instruction that an opcode's suffixes stand for.
enum class Setting : uint8_t { Relation, Atomic, Channels, ElementBytes, Blocks, Flags, Lanes };

// One value of a setting, as the text and the binary have it.
struct Choice {
  uint8_t value = 0;
  std::string text;
  uint16_t code = 0; // Already shifted to its place in the field.
};

struct Option {
  Setting setting = Setting::Flags;
  std::vector<Choice> choices;
  uint8_t mask = 0xff; // The bits of the setting that this option decides.
};

// A stretch of an instruction's bytes.
struct Field {
  enum class Kind : uint8_t {
    Execution,      // The size and mask.
    ShortExecution, // The same as gather and scatter have it.
    Predication,
    Bits,        // `constant` and the codes of `options`, in `bytes` bytes.
    SamplerBits, // The same in 2 bytes, of which version 3 has a packed form in 1.
    Operand,     // Operand number `operand`.
    RepeatCount, // How many times the last operand comes.
    Repeated,    // Those operands.
  };
  Kind kind = Kind::Bits;
  uint8_t operand = 0;
  uint8_t bytes = 1;
  uint16_t constant = 0;
  std::vector<uint8_t> options; // Indices into OpcodeInfo::options.
};

// The types that an opcode's general, indirect and immediate operands may have.
enum class Domain : uint8_t { Any, Integer, Float };

struct OpcodeInfo {
  Opcode opcode = Opcode::Add;
  std::string_view mnemonic;
  uint8_t code = 0; // Opcodes that share one differ in a constant of a later field.
  Family family = Family::Other;
  Domain domain = Domain::Any;
  std::vector<Option> options;
  std::vector<OperandInfo> operands;
  std::vector<Field> fields; // What follows `code` in the binary.
  // What follows the mnemonic in the text: `$` is the next option, `~` the place of ".sat", `@`
  // the execution size and mask, `%` the next operand, and `*` the repeated one, with the
  // character after the `*` between its repeats. Anything else stands for itself.
  std::string syntax;
  uint8_t most_repeats = 0; // If not 0, the last operand comes from once to this many times.

  bool has(Field::Kind kind) const;
  bool has_execution() const { return syntax.find('@') != std::string::npos; }
  bool has_predication() const { return has(Field::Kind::Predication); }
  bool has_saturation() const { return syntax.find('~') != std::string::npos; }
  // Of an instruction's operand number `index`, repeats included.
  const OperandInfo& operand(size_t index) const;
};

// In the order of Opcode.
std::span<const OpcodeInfo> opcode_table();

inline const OpcodeInfo& info(Opcode opcode) {
  return opcode_table()[static_cast<size_t>(opcode)];
}

} // namespace tenon::visa
