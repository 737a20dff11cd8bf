#include "formats/visa/opcodes.h"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::visa {
namespace {

using enum Opcode;
using Class = OperandClass;
using Kind = Field::Kind;
using Operands = std::vector<OperandInfo>;

// Operands

template <class... Classes>
constexpr uint16_t any_of(Classes... classes) {
  return ((1 << static_cast<int>(classes)) | ...);
}

constexpr uint16_t registers = any_of(Class::General, Class::Indirect);
constexpr uint16_t values = registers | any_of(Class::Immediate);
constexpr uint16_t predicates = any_of(Class::Predicate);

constexpr OperandInfo destination(uint16_t classes = registers, const char* role = "destination") {
  return {.role = role, .classes = classes, .written = true};
}
constexpr OperandInfo source(size_t index, uint16_t classes = values) {
  constexpr const char* roles[] = {"source 0", "source 1", "source 2", "source 3"};
  return {.role = roles[index], .classes = classes};
}
constexpr OperandInfo scalar(const char* role) {
  return {.role = role, .classes = values, .scalar = true};
}
constexpr OperandInfo raw(const char* role, bool written = false) {
  return {.role = role, .classes = any_of(Class::Raw), .written = written};
}
constexpr OperandInfo number(const char* role, uint8_t bytes = 1) {
  return {.role = role, .classes = any_of(Class::Number), .bytes = bytes};
}
constexpr OperandInfo symbol(const char* role, uint8_t bytes) {
  return {.role = role, .classes = any_of(Class::Symbol), .bytes = bytes};
}

constexpr OperandInfo surface = {.role = "surface", .classes = any_of(Class::Surface)};
constexpr OperandInfo sampler = {.role = "sampler", .classes = any_of(Class::Sampler)};
constexpr OperandInfo label = {.role = "label", .classes = any_of(Class::Label)};
constexpr OperandInfo result = raw("result", true);

// Options

// Each name's value and code are its position; an empty name is a gap.
Option numbered(Setting setting, std::initializer_list<std::string_view> names) {
  Option option{setting};
  for (uint8_t value = 0; const std::string_view name : names) {
    if (!name.empty())
      option.choices.push_back({value, std::string(name), value});
    ++value;
  }
  return option;
}

// Each size's code is its position.
Option sizes(Setting setting, std::string_view prefix, std::initializer_list<uint8_t> list) {
  Option option{setting};
  for (uint16_t code = 0; const uint8_t size : list)
    option.choices.push_back({size, fmt::format("{}{}", prefix, size), code++});
  return option;
}

// Moves an option of Instruction::flags to other bits there, and any option to others in the code.
Option placed(Option option, int code_shift, int value_shift = 0, uint8_t mask = 0xff) {
  for (Choice& choice : option.choices) {
    choice.code <<= code_shift;
    choice.value <<= value_shift;
  }
  option.mask = mask;
  return option;
}

Option flag(uint8_t bit, const char* text, uint16_t code) {
  return {Setting::Flags, {{0, "", 0}, {bit, text, code}}, bit};
}

// Every combination of bits, each of which has a letter. An empty letter is a bit left out.
Option lettered(Setting setting, std::initializer_list<std::string_view> letters) {
  Option option{setting};
  const uint8_t end = 1 << letters.size();
  for (uint8_t value = 1; value < end; ++value) {
    std::string text = ".";
    uint8_t spelt = 0;
    for (int bit = 0; const std::string_view letter : letters) {
      if ((value >> bit & 1) != 0 && !letter.empty()) {
        text += letter;
        spelt |= 1 << bit;
      }
      ++bit;
    }
    if (spelt == value)
      option.choices.push_back({value, text, value});
  }
  return option;
}

Option channels() {
  return lettered(Setting::Channels, {"R", "G", "B", "A"});
}

Option fence_flags() {
  Option option = lettered(Setting::Flags, {"E", "I", "S", "C", "R", "", "L1"});
  option.choices.push_back({0, "", 0});
  option.choices.push_back({0, ".", 0});
  return option;
}

Option truth_table() {
  Option option{Setting::Flags};
  for (uint16_t value = 0; value < 256; ++value)
    option.choices.push_back({static_cast<uint8_t>(value), fmt::format(".x{:x}", value), value});
  return option;
}

std::vector<Option> atomic_options(bool has_64_bits) {
  Option width{Setting::ElementBytes, {{4, "", 0}, {4, ".32", 0}, {2, ".16", 0x20}}};
  if (has_64_bits)
    width.choices.push_back({8, ".64", 0x40});
  return {numbered(Setting::Atomic,
                   {".add",     ".sub", ".inc",  ".dec",  ".min",     ".max",     ".xchg",
                    ".cmpxchg", ".and", ".or",   ".xor",  ".minsint", ".maxsint", "",
                    "",         "",     ".fmax", ".fmin", ".fcmpwr",  ".fadd",    ".fsub"}),
          width};
}

// A hint of old front ends that means nothing any more.
Option obsolete_hint() {
  return {Setting::Flags, {{0, "", 0}, {0, "", 1}}, 0};
}

// Fields

Field field(Kind kind) {
  return {.kind = kind};
}
Field bits(std::vector<uint8_t> options, uint16_t constant = 0) {
  return {.constant = constant, .options = std::move(options)};
}
Field constant(uint16_t value, uint8_t bytes = 1) {
  return {.bytes = bytes, .constant = value};
}
Field operand(uint8_t index, uint16_t constant = 0) {
  return {.kind = Kind::Operand, .operand = index, .constant = constant};
}

// What opcodes of one form have in common. Operands that `fields` leaves out follow it, in order.
struct Form {
  std::vector<Option> options;
  Operands operands;
  std::vector<Field> fields;
  std::string syntax; // If empty: the options, any execution size, and the operands.
  bool saturates = false;
  uint8_t most_repeats = 0;
};

class Builder {
public:
  std::vector<OpcodeInfo> build() {
    arithmetic();
    logic();
    moves();
    control_flow();
    synchronisation();
    surfaces();
    shared_virtual_memory();
    samplers();
    samplers_3d();
    others();
    return std::move(table_);
  }

private:
  void add(Opcode opcode, std::string_view mnemonic, uint8_t code, const Form& form,
           Domain domain = Domain::Any) {
    OpcodeInfo& row = table_[static_cast<size_t>(opcode)];
    row = {opcode,       mnemonic,      code,        family_,     domain,
           form.options, form.operands, form.fields, form.syntax, form.most_repeats};
    const uint8_t single = row.operands.size() - (row.most_repeats != 0 ? 1 : 0);
    for (uint8_t index = 0; index < single; ++index)
      if (std::ranges::none_of(form.fields, [&](const Field& given) {
            return given.kind == Kind::Operand && given.operand == index;
          }))
        row.fields.push_back(operand(index));
    if (row.most_repeats != 0) {
      if (!row.has(Kind::RepeatCount))
        row.fields.push_back(field(Kind::RepeatCount));
      row.fields.push_back(field(Kind::Repeated));
    }
    if (!row.syntax.empty())
      return;
    row.syntax.assign(row.options.size(), '$');
    row.syntax += form.saturates ? "~" : "";
    row.syntax += row.has(Kind::Execution) || row.has(Kind::ShortExecution) ? " @" : "";
    for (size_t index = 0; index < single; ++index)
      row.syntax += " %";
    row.syntax += row.most_repeats != 0 ? " * " : "";
  }

  Form computation(size_t sources, uint16_t also = 0) const {
    Form form{.operands = {destination(registers | also)},
              .fields = {execution_, predication_},
              .saturates = true};
    for (size_t index = 0; index < sources; ++index)
      form.operands.push_back(source(index, values | also));
    return form;
  }

  struct Computation {
    Opcode opcode;
    std::string_view mnemonic;
    uint8_t code;
    uint8_t sources;
    Domain domain = Domain::Any;
  };

  void add_all(std::initializer_list<Computation> rows, uint16_t also = 0) {
    for (const Computation& row : rows)
      add(row.opcode, row.mnemonic, row.code, computation(row.sources, also), row.domain);
  }

  void arithmetic() {
    using enum Domain;
    family_ = Family::Arithmetic;
    // clang-format off
    add_all({
      {Add, "add", 0x01, 2},               {Avg, "avg", 0x02, 2, Integer},
      {Div, "div", 0x03, 2},               {Dp2, "dp2", 0x04, 2, Float},
      {Dp3, "dp3", 0x05, 2, Float},        {Dp4, "dp4", 0x06, 2, Float},
      {Dph, "dph", 0x07, 2, Float},        {Exp, "exp", 0x08, 1, Float},
      {Frc, "frc", 0x09, 1, Float},        {Line, "line", 0x0a, 2, Float},
      {Log, "log", 0x0b, 1, Float},        {Mad, "mad", 0x0c, 3},
      {Mulh, "mulh", 0x0d, 2, Integer},    {Lrp, "lrp", 0x0e, 3, Float},
      {Mod, "mod", 0x0f, 2, Integer},      {Mul, "mul", 0x10, 2},
      {Pow, "pow", 0x11, 2, Float},        {Rndd, "rndd", 0x12, 1, Float},
      {Rndu, "rndu", 0x13, 1, Float},      {Rnde, "rnde", 0x14, 1, Float},
      {Rndz, "rndz", 0x15, 1, Float},      {Sad2, "sad2", 0x16, 2, Integer},
      {Sin, "sin", 0x17, 1, Float},        {Cos, "cos", 0x18, 1, Float},
      {Sqrt, "sqrt", 0x19, 1, Float},      {Rsqrt, "rsqrt", 0x1a, 1, Float},
      {Inv, "inv", 0x1b, 1, Float},        {Lzd, "lzd", 0x1f, 1, Integer},
      {Plane, "plane", 0x6b, 2, Float},    {Sad2add, "sad2add", 0x6a, 3, Integer},
      {Sqrtm, "sqrtm", 0x7e, 1, Float},    {Divm, "divm", 0x7f, 2, Float},
      {Dp4a, "dp4a", 0x82, 3, Integer},    {Add3, "add3", 0x84, 3, Integer},
      {Madw, "madw", 0x91, 3, Integer}});
    // clang-format on
    const Form with_carry{
        .operands = {destination(), destination(registers, "carry"), source(0), source(1)},
        .fields = {execution_, predication_}};
    add(Addc, "addc", 0x49, with_carry, Integer);
    add(Subb, "subb", 0x4a, with_carry, Integer);
  }

  void logic() {
    using enum Domain;
    family_ = Family::Logic;
    // clang-format off
    add_all({
      {And, "and", 0x20, 2, Integer},      {Or, "or", 0x21, 2, Integer},
      {Xor, "xor", 0x22, 2, Integer},      {Not, "not", 0x23, 1, Integer}}, predicates);
    add_all({
      {Shl, "shl", 0x24, 2, Integer},      {Shr, "shr", 0x25, 2, Integer},
      {Asr, "asr", 0x26, 2, Integer},      {Cbit, "cbit", 0x27, 1, Integer},
      {Fbl, "fbl", 0x2e, 1, Integer},      {Fbh, "fbh", 0x2f, 1, Integer},
      {Bfe, "bfe", 0x46, 3, Integer},      {Bfi, "bfi", 0x47, 4, Integer},
      {Bfrev, "bfrev", 0x48, 1, Integer},  {Rol, "rol", 0x80, 2, Integer},
      {Ror, "ror", 0x81, 2, Integer}});
    // clang-format on
    Form function = computation(3);
    function.options = {truth_table()};
    function.fields = {execution_, predication_, operand(0), operand(1),
                       operand(2), operand(3),   bits({0})};
    add(Bfn, "bfn", 0x85, function, Integer);
  }

  void moves() {
    family_ = Family::Move;
    Form move = computation(1, any_of(Class::Address));
    move.operands[1].classes |= predicates;
    add(Mov, "mov", 0x29, move);
    add(Sel, "sel", 0x2a, computation(2));
    add(Setp, "setp", 0x2b, {{}, {destination(predicates), source(0)}, {execution_}},
        Domain::Integer);
    constexpr uint16_t state = any_of(Class::State);
    add(Movs, "movs", 0x2d,
        {{}, {destination(registers | state), source(0, values | state)}, {execution_}},
        Domain::Integer);
    for (const bool is_max : {false, true}) {
      Form form = computation(2);
      form.fields = {execution_, constant(is_max ? 1 : 0)};
      add(is_max ? Max : Min, is_max ? "max" : "min", 0x45, form);
    }

    family_ = Family::Compare;
    add(Cmp, "cmp", 0x2c,
        {{numbered(Setting::Relation, {".eq", ".ne", ".gt", ".ge", ".lt", ".le"})},
         {destination(any_of(Class::General, Class::Predicate)), source(0), source(1)},
         {execution_, bits({0})}});

    family_ = Family::Address;
    add(AddrAdd, "addr_add", 0x28,
        {{},
         {destination(any_of(Class::Address)), source(0, any_of(Class::Address, Class::AddressOf)),
          source(1)},
         {execution_}},
        Domain::Integer);
  }

  void control_flow() {
    family_ = Family::ControlFlow;
    const auto branch = [&](Operands operands) {
      return Form{{}, std::move(operands), {execution_, predication_}};
    };
    const OperandInfo arguments = number("argument size");
    const OperandInfo results = number("result size");
    add(Subroutine, ".function", 0x30, {{}, {label}});
    add(Label, "", 0x31, {{}, {label}, {}, "%:"});
    add(Jmp, "jmp", 0x32, branch({label}));
    add(Call, "call", 0x33, branch({label}));
    add(Ret, "ret", 0x34, branch({}));
    add(Goto, "goto", 0x6c, branch({label}));
    add(Fcall, "fcall", 0x67, branch({symbol("function", 2), arguments, results}));
    add(Ifcall, "ifcall", 0x4f, branch({scalar("address"), arguments, results}), Domain::Integer);
    add(Fret, "fret", 0x68, branch({}));
    add(Faddr, "faddr", 0x50, {{}, {symbol("function", 2), destination()}}, Domain::Integer);
    add(Switchjmp, "switchjmp", 0x69,
        {.operands = {scalar("index"), label},
         .fields = {execution_, field(Kind::RepeatCount)},
         .syntax = " @ % (*,)",
         .most_repeats = 32},
        Domain::Integer);
  }

  void synchronisation() {
    family_ = Family::Synchronisation;
    add(Barrier, "barrier", 0x59, {});
    add(SamplerCacheFlush, "sampler_cache_flush", 0x5a, {});
    add(Wait, "wait", 0x5b, {{}, {scalar("mask")}}, Domain::Integer);
    add(FenceGlobal, "fence_global", 0x5c, {{fence_flags()}, {}, {bits({0})}});
    add(FenceLocal, "fence_local", 0x5c, {{fence_flags()}, {}, {bits({0}, 0x20)}});
    add(FenceSw, "fence_sw", 0x5c, {{}, {}, {constant(0x80)}});
    add(Yield, "yield", 0x5f, {});
    add(SbarrierWait, "sbarrier.wait", 0x7c, {{}, {}, {constant(0)}});
    add(SbarrierSignal, "sbarrier.signal", 0x7c, {{}, {}, {constant(1)}});
  }

  // Adds a load and the store that mirrors it; `form` lacks the data, which comes last.
  struct Access {
    Opcode opcode;
    std::string_view mnemonic;
    uint8_t code;
  };
  void add_access(Access access, Form form, bool loads) {
    form.operands.push_back(raw("data", loads));
    add(access.opcode, access.mnemonic, access.code, form, Domain::Integer);
  }
  void add_pair(Access load, Access store, const Form& form) {
    add_access(load, form, true);
    add_access(store, form, false);
  }

  void surfaces() {
    family_ = Family::Surface;
    const Option owords = sizes(Setting::Blocks, "", {1, 2, 4, 8, 16});
    const Operands block = {surface, scalar("offset")};
    const Form oword_load{{owords, obsolete_hint()}, block, {bits({0}), bits({1})}, " ($)$ % % %"};
    add_access({OwordLd, "oword_ld", 0x35}, oword_load, true);
    add_access({OwordLdUnaligned, "oword_ld_unaligned", 0x3c}, oword_load, true);
    add_access({OwordSt, "oword_st", 0x36}, {{owords}, block, {bits({0})}, " ($) % % %"}, false);

    Form media{
        {numbered(Setting::Flags,
                  {".nomod", ".modified", ".top", ".bottom", ".top_mod", ".bottom_mod"})},
        {number("width"), number("height"), surface, number("plane"), scalar("x"), scalar("y")},
        {bits({0}), operand(2), operand(3)},
        "$ (%,%) % % % % %"};
    add_access({MediaLd, "media_ld", 0x37}, media, true);
    media.options = {numbered(Setting::Flags, {".nomod", "", ".top", ".bottom"})};
    add_access({MediaSt, "media_st", 0x38}, media, false);

    const Option element = sizes(Setting::ElementBytes, ".", {1, 2, 4});
    const Operands scattered = {surface, scalar("offset"), raw("offsets")};
    const Field short_execution = field(Kind::ShortExecution);
    add_access({Gather, "gather", 0x39},
               {{element, obsolete_hint()}, scattered, {bits({0}), bits({1}), short_execution}},
               true);
    add_access({Scatter, "scatter", 0x3a}, {{element}, scattered, {bits({0}), short_execution}},
               false);
    add_pair(
        {GatherScaled, "gather_scaled", 0x78}, {ScatterScaled, "scatter_scaled", 0x79},
        {{element}, scattered, {execution_, predication_, constant(0), bits({0}), constant(0, 2)}});
    add_pair({Gather4Scaled, "gather4_scaled", 0x74}, {Scatter4Scaled, "scatter4_scaled", 0x75},
             {{channels()}, scattered, {execution_, predication_, bits({0}), constant(0, 2)}});
    add_pair({QwGather, "qw_gather", 0x86}, {QwScatter, "qw_scatter", 0x87},
             {{sizes(Setting::Blocks, ".", {1})},
              {surface, raw("offsets")},
              {execution_, predication_, bits({0})}});

    const Operands texel = {surface, raw("u"), raw("v"), raw("r"), raw("lod")};
    add_pair({Gather4Typed, "gather4_typed", 0x4b}, {Scatter4Typed, "scatter4_typed", 0x4c},
             {{channels()}, texel, {execution_, predication_, bits({0})}});

    const auto atomic = [&](Operands operands) {
      operands.insert(operands.end(), {raw("source 0"), raw("source 1"), result});
      return Form{atomic_options(false), operands, {bits({0, 1}), execution_, predication_}};
    };
    add(DwordAtomic, "dword_atomic", 0x7d, atomic({surface, raw("offsets")}));
    add(TypedAtomic, "typed_atomic", 0x73, atomic(texel));
  }

  void shared_virtual_memory() {
    family_ = Family::Svm;
    constexpr uint8_t code = 0x4e;
    const auto add_both = [&](Access load, Access store, Form form) {
      form.fields.insert(form.fields.begin(), constant(load.code));
      add_access({load.opcode, load.mnemonic, code}, form, true);
      form.fields.front() = constant(store.code);
      add_access({store.opcode, store.mnemonic, code}, form, false);
    };
    add_both({SvmBlockLd, "svm_block_ld", 1}, {SvmBlockSt, "svm_block_st", 2},
             {{flag(1, ".unaligned", 8), sizes(Setting::Blocks, "", {1, 2, 4, 8})},
              {scalar("address")},
              {bits({0, 1})},
              "$ ($) % %"});
    add_both(
        {SvmGather, "svm_gather", 3}, {SvmScatter, "svm_scatter", 4},
        {{sizes(Setting::ElementBytes, ".", {1, 4, 8}), sizes(Setting::Blocks, ".", {1, 2, 4, 8})},
         {raw("addresses")},
         {execution_, predication_, bits({0}), bits({1})}});
    add_both({SvmGather4Scaled, "svm_gather4scaled", 6},
             {SvmScatter4Scaled, "svm_scatter4scaled", 7},
             {{channels()},
              {scalar("address"), raw("offsets")},
              {execution_, predication_, bits({0}), constant(0, 2)}});
    add(SvmAtomic, "svm_atomic", code,
        {atomic_options(true),
         {raw("addresses"), result, raw("source 0"), raw("source 1")},
         {constant(5), execution_, predication_, bits({0, 1}), operand(0), operand(2),
          operand(3)}});
  }

  void samplers() {
    family_ = Family::Sampler;
    const std::vector<Option> mode = {channels(), placed(sizes(Setting::Lanes, "", {8, 16}), 4)};
    add(Sample, "sample", 0x40,
        {mode,
         {sampler, surface, raw("u"), raw("v"), raw("r"), result},
         {bits({0, 1})},
         "$ ($) % % % % % %"});
    add(Load, "load", 0x42,
        {mode, {surface, raw("u"), raw("v"), raw("r"), result}, {bits({0, 1})}, "$ ($) % % % % %"});
    const Option output =
        numbered(Setting::Flags, {".16-full", ".16-downsampled", ".8-full", ".8-downsampled"});
    add(SampleUnorm, "sample_unorm", 0x41,
        {{channels(), placed(output, 4)},
         {sampler, surface, scalar("u"), scalar("v"), scalar("u step"), scalar("v step"), result},
         {bits({0, 1})}});
    const Option control = numbered(
        Setting::Flags, {"AVS_16_FULL", "AVS_16_DOWN_SAMPLE", "AVS_8_FULL", "AVS_8_DOWN_SAMPLE"});
    const Option shape = numbered(Setting::Flags, {"AVS_16x4", "", "AVS_16x8"});
    add(Avs, "avs", 0x43,
        {{channels(), placed(control, 0, 0, 0x3), placed(shape, 0, 2, 0xc)},
         {surface, sampler, scalar("u"), scalar("v"), scalar("u step"), scalar("v step"),
          scalar("u curve"), scalar("group"), scalar("block"), scalar("v curve"), scalar("bypass"),
          result},
         {bits({0}), operand(1), operand(0), operand(2), operand(3), operand(4), operand(5),
          operand(6), operand(7), operand(8), bits({1}), operand(9), bits({2})},
         "$ % % % % % % % % % $ % $ % %"});
  }

  void samplers_3d() {
    // Here an Access's code tells the operation, within the opcode `code`.
    const auto add_group = [&](uint8_t code, std::vector<Option> options, bool has_sampler,
                               uint8_t most_parameters, std::initializer_list<Access> rows) {
      Form form{.options = std::move(options),
                .operands = {scalar("offsets"), surface, result, raw("parameter")},
                .most_repeats = most_parameters};
      if (has_sampler)
        form.operands.insert(form.operands.begin() + 1, sampler);
      Field operation{.kind = Kind::SamplerBits, .bytes = 2};
      const uint8_t last = form.options.size() - 1;
      for (uint8_t index = 0; index < last; ++index)
        operation.options.push_back(index);
      for (const Access& row : rows) {
        operation.constant = row.code;
        form.fields = {operation, execution_, predication_, bits({last})};
        add(row.opcode, row.mnemonic, code, form);
      }
    };
    const Option null_mask = flag(1, ".pixel_null_mask", 0x100);
    const Option one_channel{Setting::Channels,
                             {{1, ".R", 0}, {2, ".G", 1}, {4, ".B", 2}, {8, ".A", 3}}};
    // clang-format off
    add_group(0x6d, {null_mask, flag(2, ".cps", 0x200), flag(4, ".divS", 0x400), channels()}, true,
              15, {
      {Sample3d, "sample_3d", 0},    {SampleB, "sample_b", 1},     {SampleL, "sample_l", 2},
      {SampleC, "sample_c", 3},      {SampleD, "sample_d", 4},     {SampleBC, "sample_b_c", 5},
      {SampleLC, "sample_l_c", 6},   {Lod, "lod", 9},  {SampleKillpix, "sample+killpix", 12},
      {SampleDC, "sample_d_c", 20},  {SampleLz, "sample_lz", 24},  {SampleCLz, "sample_c_lz", 25}});
    add_group(0x6e, {null_mask, channels()}, false, 15, {
      {Load3d, "load_3d", 7},          {LoadLz, "load_lz", 26},
      {Load2dmsW, "load_2dms_w", 28},  {LoadMcs, "load_mcs", 29}});
    add_group(0x6f, {null_mask, one_channel}, true, 7, {
      {Sample4, "sample4", 8},         {Sample4C, "sample4_c", 16},
      {Sample4Po, "sample4_po", 17},   {Sample4PoC, "sample4_po_c", 18}});
    // clang-format on
    add(Resinfo, "resinfo", 0x70,
        {{channels()}, {surface, raw("lod"), result}, {constant(10), execution_, bits({0})}});
    add(Sampleinfo, "sampleinfo", 0x70,
        {{channels()}, {surface, result}, {constant(11), execution_, bits({0})}});
  }

  void others() {
    family_ = Family::Other;
    add(File, "FILE", 0x51, {{}, {symbol("file", 4)}});
    add(Loc, "LOC", 0x52, {{}, {number("line", 4)}});
    const OperandInfo whole{.role = "variable", .classes = any_of(Class::Whole)};
    add(LifetimeStart, "lifetime.start", 0x7b, {{}, {whole}, {operand(0, 0)}});
    add(LifetimeEnd, "lifetime.end", 0x7b, {{}, {whole}, {operand(0, 1)}});

    for (const uint8_t waits : {0, 1}) {
      add(waits != 0 ? RawSendc : RawSend, waits != 0 ? "raw_sendc" : "raw_send", 0x5d,
          {{},
           {number("extended descriptor", 4), number("source size"), number("result size"),
            scalar("descriptor"), raw("source"), result},
           {constant(waits), execution_, predication_}});
      add(waits != 0 ? RawSendsc : RawSends, waits != 0 ? "raw_sendsc" : "raw_sends", 0x7a,
          {{flag(1, ".eot", 2)},
           {number("unit"), number("size of source 0"), number("size of source 1"),
            number("result size"), scalar("extended descriptor"), scalar("descriptor"),
            raw("source 0"), raw("source 1"), result},
           {bits({0}, waits), execution_, predication_, operand(1), operand(2), operand(3)},
           ".%$.%.%.% @ % % % % %"});
    }

    const OperandInfo common = raw("common input");
    const OperandInfo own = raw("input");
    add(VmeIme, "vme_ime", 0x54,
        {{},
         {number("stream mode"), number("search control"), surface, common, own, raw("reference 0"),
          raw("reference 1"), raw("cost centre"), result},
         {operand(0), operand(1), operand(3), operand(4)},
         " (%,%) % % % % % % %"});
    const Form search{{}, {surface, common, own, result}, {operand(1), operand(2)}};
    add(VmeSic, "vme_sic", 0x55, search);
    add(VmeIdm, "vme_idm", 0x57, search);
    add(VmeFbr, "vme_fbr", 0x56,
        {{},
         {scalar("mode"), scalar("shape"), scalar("prediction"), surface, common, own, result},
         {operand(4), operand(5), operand(3)},
         " (%, %, %) % % % %"});
  }

  const Field execution_ = field(Kind::Execution);
  const Field predication_ = field(Kind::Predication);
  Family family_ = Family::Other;
  std::vector<OpcodeInfo> table_{static_cast<size_t>(VmeIdm) + 1};
};

} // namespace

bool OpcodeInfo::has(Field::Kind kind) const {
  return std::ranges::find(fields, kind, &Field::kind) != fields.end();
}

const OperandInfo& OpcodeInfo::operand(size_t index) const {
  return operands[std::min(index, operands.size() - 1)];
}

std::span<const OpcodeInfo> opcode_table() {
  // Never destroyed: a device's threads may still run while the process exits.
  static const auto& table = *new std::vector<OpcodeInfo>(Builder().build());
  return table;
}

} // namespace tenon::visa
