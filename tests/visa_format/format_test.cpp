#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "../error_of.h"
#include "formats/visa/format.h"
#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

using formats::FormatError;

// A kernel with `lines` before its ret.
std::string kernel_with(const std::string& lines) {
  return ".kernel \"k\"\n"
         ".decl u v_type=G type=ud num_elts=16\n"
         ".decl f v_type=G type=f num_elts=16\n"
         ".decl q v_type=G type=uq num_elts=16\n"
         ".decl a v_type=A num_elts=2\n"
         ".decl p v_type=P num_elts=8\n"
         ".input u offset=32\n.input f offset=96\n.input q offset=160\n"
         ".kernel_attr SimdSize=16\n"
         ".function main\n"
         "lifetime.start a\nlifetime.start p\n" +
         lines + "\nret (M1, 1)\n";
}

Program parse(const std::string& lines) {
  return parse_text(kernel_with(lines), "k.visaasm");
}

Instruction parse_one(const std::string& line) {
  return parse(line).kernels[0].code.at(3);
}

Program program_in(const char* name) {
  std::ostringstream text;
  text << std::ifstream(std::string(PROGRAMS "/") + name).rdbuf();
  return parse_text(text.str(), name);
}

// test_visa_oracle.py puts these programs through Intel's finaliser.
TEST(VisaPrograms, CoverEveryOpcodeOperandClassAndType) {
  std::set<Opcode> opcodes;
  std::set<OperandClass> classes;
  std::set<Type> types;
  for (const char* name : {"skl.visaasm", "tgllp.visaasm", "xehp.visaasm", "functions.visaasm"}) {
    const Program program = program_in(name);
    for (const auto* routines : {&program.kernels, &program.functions})
      for (const Routine& routine : *routines) {
        for (const Variable& variable : routine.rows(Table::General))
          types.insert(variable.type);
        for (const Instruction& instruction : routine.code) {
          opcodes.insert(instruction.opcode);
          for (const Operand& operand : instruction.operands) {
            classes.insert(class_of(operand));
            if (const auto* immediate = std::get_if<Immediate>(&operand))
              types.insert(immediate->type);
          }
        }
      }
  }
  for (size_t index = 0; const OpcodeInfo& opcode : opcode_table()) {
    EXPECT_EQ(static_cast<size_t>(opcode.opcode), index++);
    EXPECT_TRUE(opcodes.contains(opcode.opcode)) << opcode.mnemonic;
  }
  EXPECT_EQ(classes.size(), std::variant_size_v<Operand>);
  EXPECT_EQ(types.size(), type_names.size() - 1); // Only predicates are bool.
}

// Makes instructions from the table alone, with values from all of each field's range.
class RandomKernel {
public:
  explicit RandomKernel(uint32_t seed) : random_(seed) {
    for (const Table table : all_tables)
      for (int row = 0; row < 3; ++row)
        kernel.declare(table, {.name = fmt::format("x{}_{}", static_cast<int>(table), row),
                               .type = table == Table::General ? Type::W : Type::UD,
                               .elements = below(0x10000),
                               .attributes = {{"Scope", static_cast<int32_t>(random_())}}});
    kernel.code = {{Opcode::Subroutine, {}, {}, {LabelRef{kernel.add_label("main")}}},
                   {Opcode::Label, {}, {}, {LabelRef{kernel.add_label("block")}}}};
    for (const OpcodeInfo& opcode : opcode_table())
      if (opcode.opcode != Opcode::Subroutine && opcode.opcode != Opcode::Label)
        kernel.code.push_back(instruction(opcode));
  }

  Kernel kernel{.name = "a \"name\"\n\xff", .attributes = {{"OutputAsmPath", "out"}}};

private:
  uint32_t below(uint64_t end) { return random_() % end; }
  uint32_t id(Table table) { return first_id(table) + below(3); }
  uint8_t stride() { return region_values[1 + below(7)]; }

  Instruction instruction(const OpcodeInfo& opcode) {
    Instruction result{opcode.opcode};
    if (opcode.has_execution())
      result.execution = {opcode.has(Field::Kind::ShortExecution)
                              ? std::array<uint8_t, 3>{1, 8, 16}[below(3)]
                              : static_cast<uint8_t>(1 << below(6)),
                          static_cast<uint8_t>(4 * below(8)), below(2) == 0};
    if (opcode.has_predication() && below(2) == 0)
      result.predication = {id(Table::Predicate), below(2) == 0,
                            static_cast<Predication::Combine>(below(3))};
    for (const Option& option : opcode.options)
      choose(result, option, option.choices[below(option.choices.size())]);
    const size_t repeats = opcode.most_repeats != 0 ? below(opcode.most_repeats) : 0;
    while (result.operands.size() < opcode.operands.size() + repeats)
      result.operands.push_back(operand(opcode.operand(result.operands.size())));
    result.saturate = opcode.has_saturation() &&
                      class_of(result.operands[0]) == OperandClass::General && below(2) == 0;
    return result;
  }

  Operand operand(const OperandInfo& slot) {
    const Region region =
        slot.written ? Region::destination(stride()) : Region{stride(), stride(), stride()};
    const auto modifier = static_cast<Modifier>(slot.written ? 0 : below(4));
    const auto type = static_cast<Type>(below(16));
    const Table state = below(2) == 0 ? Table::Surface : Table::Sampler;
    const Table whole = all_tables[below(3)];
    const Operand each[] = {General{id(Table::General), below(256), below(256), region, modifier},
                            Immediate{type, size_of(type) == 8 ? random_() : random_() >> 32},
                            Address{id(Table::Address), below(256), 1U << below(5)},
                            below(2) == 0 ? AddressOf{id(Table::General), 2 * below(4096)}
                                          : AddressOf{id(state), 4 * below(256), state},
                            Indirect{id(Table::Address), below(256),
                                     static_cast<int16_t>(random_()), type, region, modifier},
                            Predicate{id(Table::Predicate)},
                            State{state, id(state), below(256)},
                            Raw{id(Table::General), below(0x10000)},
                            Surface{id(Table::Surface)},
                            Sampler{id(Table::Sampler)},
                            LabelRef{below(2)},
                            Symbol{std::string(below(3), static_cast<char>(1 + below(255)))},
                            Number{below(uint64_t{1} << 8 * slot.bytes)},
                            Whole{whole, id(whole)}};
    for (;;)
      if (const Operand& picked = each[below(std::size(each))]; slot.takes(class_of(picked)))
        return picked;
  }

  std::mt19937_64 random_;
};

TEST(VisaRoundTrip, RandomProgramsSurviveBinaryAndText) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const Program program{seed % 2 == 0 ? Version::V4_1 : Version::V3_6,
                          {RandomKernel(seed).kernel, RandomKernel(~seed).kernel},
                          {RandomKernel(seed + 1000).kernel}};
    ASSERT_TRUE(read_binary(write_binary(program)) == program) << seed;
    ASSERT_TRUE(parse_text(print_text(program), "k") == program) << seed;
  }
}

TEST(VisaRoundTrip, NamesThatTextCannotHoldAreReplaced) {
  Kernel kernel{"k"};
  for (const char* name : {"", "V32", "a.b", "V32", "T6", "TSS", "kept"})
    kernel.declare(Table::General, {name});
  kernel.declare(Table::Surface, {"kept"});
  const Bytes binary = write_binary({.kernels = {kernel}});
  const Program read = read_binary(binary);
  std::string names;
  for (const Variable& variable : read.kernels[0].rows(Table::General))
    names += variable.name + " ";
  EXPECT_EQ(names, "V32_1 V32 V34 V35 V36 V37 kept ");
  EXPECT_EQ(write_binary(parse_text(print_text(read), "k")), binary);
}

TEST(VisaBinary, IsLaidOutAsTheSpecificationSays) {
  const Bytes binary =
      write_binary(parse("(!p.any) add.sat (M3_NM, 8) u(1,2)<1> (-)f(0,3)<8;4,2> 0x11223344:d"));
  const Bytes header = {'C', 'I', 'S', 'A', 4, 1, 1, 0, 1, 0, 'k', 32, 0, 0, 0};
  // clang-format off
  const Bytes end = {0x01, 0xa3, 0x01, 0xa0,
                     0x20, 32, 0, 0, 0, 1, 2, 0x00, 0x02,
                     0x10, 33, 0, 0, 0, 0, 3, 0x45, 0x03,
                     0x05, 1, 0x44, 0x33, 0x22, 0x11,
                     0x34, 0, 0, 0};
  // clang-format on
  EXPECT_EQ(Bytes(binary.begin(), binary.begin() + header.size()), header);
  EXPECT_EQ(Bytes(binary.end() - end.size(), binary.end()), end);
}

TEST(VisaBinary, EveryCutIsRefusedAndEveryChangedBitIsRefusedOrRead) {
  const Bytes binary = write_binary(program_in("functions.visaasm"));
  for (size_t size = 0; size < binary.size(); ++size)
    EXPECT_THROW(read_binary(ByteView(binary).first(size)), FormatError) << size;
  for (size_t bit = 0; bit < 8 * binary.size(); bit += 3) {
    Bytes changed = binary;
    changed[bit / 8] ^= 1 << bit % 8;
    Program program;
    try {
      program = read_binary(changed);
    } catch (const FormatError&) {
      continue;
    }
    EXPECT_NO_THROW(parse_text(print_text(program), "k")) << bit;
  }
}

TEST(VisaBinary, FinishedCodeInAKernelIsPassedOver) {
  const Program program = read_binary(write_binary(parse("")));
  Bytes binary = write_binary(program);
  const uint32_t end = binary.size() + 9;
  binary[11] += 9; // The offsets of the body and of its inputs.
  binary[19] += 9;
  binary[27] = 1;
  binary.insert(binary.begin() + 28,
                {5, static_cast<uint8_t>(end), static_cast<uint8_t>(end >> 8), 0, 0, 16, 0, 0, 0});
  binary.resize(end + 16);
  EXPECT_TRUE(read_binary(binary) == program);
}

TEST(VisaBinary, WhatDoesNotFitItsFieldIsAnError) {
  const auto error = [](const auto& change) {
    Program program = parse("mov (M1, 1) u(0,0)<1> 0:ud");
    change(program.kernels[0], program.version);
    return error_of<FormatError>([&] { write_binary(program); });
  };
  const auto rows = [&](Table table, size_t count) {
    return error([&](Kernel& kernel, Version&) { kernel.rows(table).resize(count); });
  };
  EXPECT_TRUE(contains(rows(Table::Predicate, 4095), "nothing was thrown"));
  EXPECT_TRUE(contains(rows(Table::Predicate, 4096), "at most 4095 rows"));
  EXPECT_TRUE(contains(rows(Table::Address, 65536), "at most 65535 rows"));
  EXPECT_TRUE(contains(rows(Table::Sampler, 32), "at most 31 rows"));
  EXPECT_TRUE(contains(rows(Table::Surface, 250), "at most 249 rows"));
  EXPECT_TRUE(contains(rows(Table::Vme, 256), "at most 255 rows"));
  EXPECT_TRUE(contains(error([](Kernel& kernel, Version&) { kernel.labels.resize(65536); }),
                       "the number of labels is 65536"));
  EXPECT_TRUE(contains(error([](Kernel& kernel, Version&) { kernel.name.assign(256, 'x'); }),
                       "nothing was thrown"));
  EXPECT_TRUE(contains(error([](Kernel& kernel, Version& version) {
                         kernel.name.assign(256, 'x');
                         version = Version::V3_6;
                       }),
                       "the name has 256 bytes"));
  EXPECT_TRUE(contains(error([](Kernel& kernel, Version&) {
                         std::get<General>(kernel.code[3].operands[0]).variable = 35;
                       }),
                       "instruction 3: destination of mov: there is no variable number 35"));
}

TEST(VisaText, ImmediatesAreValuesInDecimalAndBitsInHexadecimal) {
  const auto bits = [](const std::string& text) {
    return std::get<Immediate>(parse_one("mov (1) u(0,0)<1> " + text).operands[1]).bits;
  };
  EXPECT_EQ(bits("-1:w"), 0xffffffff);
  EXPECT_EQ(bits("-9223372036854775808:q"), 0x8000000000000000);
  EXPECT_EQ(bits("18446744073709551615:uq"), UINT64_MAX);
  EXPECT_EQ(bits("-0.0:f"), 0x80000000);
  EXPECT_EQ(bits("1e1:df"), 0x4024000000000000);
  EXPECT_EQ(bits("0x7fc00001:f"), 0x7fc00001);
}

TEST(VisaText, TakesFilesAsPeopleSaveThem) {
  const std::string clean = kernel_with("mov (M1, 8) u(0,0)<1> 1:ud");
  std::string saved = "\xef\xbb\xbf/* caf\xe9\n */";
  for (const char character : clean)
    saved += character == '\n'  ? " // \xe9\r\n\r\n\t"
             : character == ' ' ? " \t"
                                : std::string{character};
  EXPECT_TRUE(looks_like_text(saved));
  EXPECT_TRUE(parse_text(saved, "k") == parse_text(clean.substr(0, clean.size() - 1), "k"));
}

TEST(VisaText, BracesScopeNames) {
  const Kernel kernel = parse("{\n.decl u v_type=G type=w num_elts=1\nmov (1) u(0,0)<1> 0:w\n}\n"
                              "mov (1) u(0,0)<1> 0:w")
                            .kernels[0];
  EXPECT_EQ(std::get<General>(kernel.code[3].operands[0]).variable, 35);
  EXPECT_EQ(std::get<General>(kernel.code[4].operands[0]).variable, 32);
}

TEST(VisaText, ErrorsGiveThePlaceAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"mov (M1, 8) x(0,0)<1> 0:ud", "k.visaasm:14:13: x is not declared"},
      {"  frob (M1, 8)", "14:3: instruction frob is unknown"},
      {"goto (M1, 8) away", "14:14: label \"away\" is not defined"},
      {"l:\nl:", "15:1: label \"l\" is defined twice"},
      {"add (M1, 8) u(0,0)<1> 1:ud", "expected source 1 before the end of the line"},
      {"mov (M1, 8) u(0,0)<1> 1:ud 2:ud", "expected the end of the line, not \"2:ud\""},
      {"mov (M1, 3) u(0,0)<1> 1:ud", "the execution size is 3"},
      {"mov (M9, 4) u(0,0)<1> 1:ud", "the masks are M1 to M8"},
      {"mov (M1, 8) 1:ud 1:ud", "destination of mov: expected a general operand or"},
      {"mov (M1, 8) u(256,0)<1> 1:ud", "the row is 256, but can be at most 255"},
      {"mov (M1, 8) u(0,0)<3> 1:ud", "not 3"},
      {"mov (M1, 8) u(0,0)<1> u(0,0)<1>", "a source's region is"},
      {"mov (M1, 8) u(0,0)<1> r[a(0),40000]<1,0>:d", "the offset is 40000"},
      {"mov (M1, 8) u(0,0)<1> 256:ub", "256 does not fit in the type ub"},
      {"mov (M1, 8) u(0,0)<1> -129:b", "-129 does not fit"},
      {"mov (M1, 8) u(0,0)<1> 0x100000000:ud", "more than 32 bits"},
      {"mov (M1, 8) u(0,0)<1> 1:f", "with a point"},
      {"mov (M1, 8) u(0,0)<1> 1e50:f", "not a number that the type can hold"},
      {"(p) cmp.eq (M1, 8) p 1:ud 1:ud", "cmp cannot be predicated"},
      {"cmp.is (M1, 8) p 1:ud 1:ud", "expected one of .eq .ne"},
      {"svm_gather.4.1 (M1, 8) q.65536 u.0", "the offset is 65536"},
      {"gather.4 (M1, 8) u 0:ud u.0 u.0", "u has v_type=G, but T is needed"},
      {"addr_add (M1, 1) a(0)<1> &u[2] 0:uw", "no multiple of an element's 4 bytes"},
      {"fcall (M1, 8) g 256 0", "the number is 256"},
      {".decl u v_type=P num_elts=1", "u is declared twice"},
      {".decl x v_type=G num_elts=1", "x lacks type="},
      {".decl x v_type=G type=d num_elts=65536", "the number of elements is 65536"},
      {".decl x v_type=G type=d num_elts=1 alias=<u, 65536>", "the alias's offset is 65536"},
      {".input u offset=32768", "the offset is 32768"},
      {".kernel_attr SimdSize=\"8\"", "SimdSize takes no string"},
      {".kernel_attr X=\"" + std::string(256, 'x') + "\"", "value is 256"},
      {".version 9.9", "version 9.9 is not supported"},
      {"/* open", "the comment does not end"},
      {std::string(65, '{'), "nested at most 64 deep"},
      {std::string(1024, 'x') + ":", "at most 1023 characters"},
  };
  for (const auto& [line, message] : cases)
    EXPECT_ERROR(FormatError, parse(line), message);
  EXPECT_ERROR(FormatError, parse_text("", "k"), "k:1:1: expected .kernel");
}

TEST(VisaVerifier, AWriteMustBeAbleToComeBeforeTheRead) {
  const auto faults = [](std::string_view layout) {
    const std::map<char, const char*> lines = {
        {'r', "not (1) u(0,0)<1> x(0,0)<0;1,0>"},
        {'c', ".decl y v_type=G type=d num_elts=1\nmov (1) x(0,0)<1> y(0,0)<0;1,0>"},
        {'w', "mov (1) x(0,0)<1> 1:d"},
        {'a', "a:"},
        {'A', "(p) goto (8) a"},
        {'b', "b:"},
        {'B', "(p) goto (8) b"},
        {'s', "ret (1)\n.function s"},
        {'S', "call (8) s"}};
    std::string text = ".decl x v_type=G type=d num_elts=1\n";
    for (const char letter : layout)
      text += std::string(lines.at(letter)) + "\n";
    return verify(parse(text)).size();
  };
  for (const char* layout : {"wr", "arwA", "arbAwB", "Srsw", "c", "cwr"})
    EXPECT_EQ(faults(layout), 0) << layout;
  for (const char* layout : {"rw", "rawA", "arAw", "arAbwB", "Arwa", "cr"})
    EXPECT_EQ(faults(layout), 1) << layout;
}

TEST(VisaVerifier, NamesEachFault) {
  EXPECT_EQ(verify(parse("")), std::vector<std::string>());
  const std::pair<const char*, const char*> cases[] = {
      {"mov (M5, 16) u(0,0)<1> 0:ud",
       "kernel \"k\", instruction 3 `mov (M5, 16) u(0,0)<1> 0x0:ud`: lanes 16 to 31 are not all"},
      {"mov (M2, 8) u(0,0)<1> 0:ud", "8 lanes cannot start at lane 4"},
      {"(p) mov (M3, 8) u(0,0)<1> 0:ud", "p has 8 elements, but 16 are needed"},
      {"mov (M1, 8) u(1,1)<1> 0:ud", "destination needs 68 bytes of u, which has 64"},
      {"mov (M1, 8) u(0,0)<1> f(0,0)<16;4,1>", "source 0 needs 80 bytes"},
      {"mov (M1, 8) u(0,0)<0> 0:ud", "cannot have the horizontal stride 0"},
      {"mov (M1, 4) u(0,0)<1> f(0,0)<8;8,1>", "cannot have the width 8 with 4 lanes"},
      {"mov (M1, 8) u(0,0)<1> r[a(0),0]<1,0>:d", "needs 8 elements of a"},
      {"mov (M1, 1) u(0,0)<1> r[a(0),512]<0;1,0>:d", "from -512 to 511"},
      {"mov (M1, 1) u(0,0)<1> 0x12345:w", "does not fit in the type w"},
      {"mov (M1, 16) u(0,0)<1> 0x1:v", "too few elements"},
      {"and (M1, 8) u(0,0)<1> f(0,0)<1;1,0> 1:ud", "and takes integers"},
      {"and (M1, 8) p p 1:ud", "either all operands are predicates"},
      {"sqrt (M1, 8) f(0,0)<1> 4:ud", "sqrt takes floats"},
      {"add (M1, 8) u(0,0)<1> (~)u(0,0)<1;1,0> 1:ud", "cannot have the modifier (~)"},
      {"addr_add (M1, 1) a(0)<1> &u[64] 0:uw", "offset 64 is outside u"},
      {"svm_gather.4.1 (M1, 8) u.0 f.0", "must be 64-bit integers"},
      {"svm_block_ld (1) u(0,0)<0;1,0> f.0", "needs 64 bits"},
      {"gather_scaled.4 (M1, 8) %slm 0:ud q.0 f.0", "must be 32-bit integers"},
      {"svm_gather.4.2 (M1, 16) q.0 f.0", "data needs 128 bytes"},
      {"gather4_scaled.RGB (M1, 8) %slm 0:ud u.0 f.0", "data needs 96 bytes"},
      {"svm_scatter.4.1 (M1, 8) q.0 f.4", "must start at a multiple of 32"},
      {"svm_atomic.add (M1, 8) q.0 u.0 %null.0 %null.0", "source 0 must not be %null"},
      {"svm_atomic.add (M1, 8) q.0 u.0 u.0 u.0", "source 1 must be %null"},
      {".decl x v_type=G type=d num_elts=1\nnot (1) u(0,0)<1> x(0,0)<0;1,0>", "x is used, but"},
      {".decl x v_type=T num_elts=1\noword_ld (1) x 0:ud u.0", "T6 is used, but"},
      {".decl x v_type=G type=d num_elts=0", "x has no elements"},
      {".decl x v_type=G type=d num_elts=1 alias=<u, 64>", "starts at byte 64 of u"},
      {".decl x v_type=G type=d num_elts=1 alias=<u, 2>", "not aligned"},
      {".decl x v_type=G type=d num_elts=8 alias=<u, 48>\nmov (8) x(0,0)<1> 0:d", "80 bytes of u"},
      {".decl x v_type=G type=d num_elts=1\n.input x offset=64", "inputs u and x overlap"},
      {".decl x v_type=G type=d num_elts=1\n.input x offset=320 size=8", "has the size 8"},
      {".decl x v_type=G type=d num_elts=2\n.input x offset=348", "crosses into another register"},
      {".kernel_attr Colour=1", "\"Colour\" is no attribute of a kernel"},
      {"goto (M1, 8) main", "a branch goes to a block's label"},
      {"l:\ncall (M1, 8) l", "a call goes to another subroutine"},
      {"barrier\n.function second", "does not end with ret"},
      {"fcall (M1, 8) g 0 0", "no such function"},
      {"fret (M1, 8)", "a kernel ends with ret"},
      {"ret (1)\n.global_function g\n.function g", "a function ends with fret"},
      {"ret (1)\n.kernel k\n.function main", "kernel \"k\" is defined twice"},
      {"ret (1)\n.kernel other", "does not start with .function"},
  };
  for (const auto& [lines, message] : cases) {
    const std::vector<std::string> faults = verify(parse(lines));
    ASSERT_EQ(faults.size(), 1) << lines << testing::PrintToString(faults);
    EXPECT_TRUE(contains(faults[0], message));
  }
}

} // namespace
} // namespace tenon::visa
