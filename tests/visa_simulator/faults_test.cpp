#include <random>

#include "formats/visa/format.h"
#include "simulate.h"

namespace tenon::simulation {
namespace {

void expect_fault(const Snippet& snippet, std::initializer_list<const char*> words) {
  try {
    snippet.run();
    ADD_FAILURE() << "no fault in: " << snippet.code;
  } catch (const Fault& fault) {
    for (const char* word : words)
      EXPECT_NE(std::string(fault.what()).find(word), std::string::npos)
          << word << " is not in: " << fault.what();
  }
}

TEST(Faults, Operands) {
  expect_fault({"mov (M1, 16) Oud(2,1)<1> Luw*"}, {"132 bytes", "has 128", "instruction 3", "mov"});
  expect_fault({"mov (M1, 16) Oud= Luw(0,0)<2;1,0>"}, {"62 bytes", "has 32"});
  expect_fault({"mov (M5, 16) Oud= Luw*"}, {"lanes 16 to 31"});
  expect_fault({"mov (M2, 8) Oud= Luw*"}, {"lanes 4 to 11"});
  expect_fault({"setp (M1_NM, 32) P1 0x0:ud"}, {"predicate that has 16"});
  expect_fault({"mov (M1, 16) Ow= 0x1:v"}, {"packed immediate"});
  expect_fault({"mov (M1, 1) Oud= r[A0(0),0]<0;1,0>:ud"}, {"has not been set"});
  const std::string pointing =
      "shl (M1, 16) Buw= Luw* 0x3:uw; addr_add (M1, 16) A0(0)<1> &Aud Buw*; ";
  expect_fault({pointing + "mov (M1, 16) Oud= r[A0(0),8]<1,0>:ud"}, {"lane 15", "offset 128"});
  expect_fault({pointing + "mov (M1, 16) Oud= r[A0(0),-4]<1,0>:ud"}, {"lane 0", "offset -4"});
  expect_fault({pointing + "mov (M1, 16) Oud= r[A0(0),2]<1,0>:ud"}, {"misaligned"});
}

TEST(Faults, Types) {
  expect_fault({"add (M1, 16) Of= Af* Bd*"}, {"cannot mix"});
  expect_fault({"and (M1, 16) Of= Af* Bf*"}, {"no source of type f"});
  expect_fault({"mul (M1, 16) Oq= Aq* Bq*"}, {"no source of type q"});
  expect_fault({"shr (M1, 16) Oud= Ad* 0x1:ud"}, {"cannot shift"});
  expect_fault({"and (M1, 16) Od= (-)Ad* Bd*"}, {"modifier"});
  expect_fault({.code = "add (M1, 16) Oq= Aq* Bq*", .has_64_bit_arithmetic = false},
               {"this architecture"});
}

TEST(Faults, Memory) {
  const std::string offsets = "movs (M1_NM, 1) T6(0) 0x0:ud; shl (M1, 16) Aud= Luw* 0x3:ud; ";
  expect_fault({offsets + "gather4_scaled.R (M1, 16) T6 0x0:ud Aud.0 Bud.0", 40},
               {"lane 0 reads 4 bytes at offset 256 of surface 0, which has 256",
                "in thread 2 of work-group (0, 0, 0)"});
  expect_fault({offsets + "scatter4_scaled.R (M1, 16) T6 0x2:ud Aud.0 Bud.0"},
               {"writes", "not a multiple of 4"});
  expect_fault({offsets + "gather_scaled.4 (M1, 16) %slm 0x85:ud Aud.0 Bud.0"},
               {"lane 15", "local memory"});
  expect_fault({offsets + "gather4_scaled.R (M1, 8) T6 0x0:ud Aud.0 Bud.4"}, {"start a register"});
  expect_fault({offsets + "gather4_scaled.RGB (M1, 16) T6 0x0:ud Aud.0 Bud.0"}, {"192 bytes"});
  expect_fault({"mov (M1, 16) Aud= 0x0:ud; gather_scaled.1 (M1, 16) T6 0x0:ud Aud.0 Bud.0"},
               {"which has 0"});
  expect_fault({"svm_gather.4.1 (M1, 16) Aud.0 Bud.0"}, {"must have 8 bytes"});
  expect_fault({"mov (M1, 16) Auq= 0x0:uq; svm_scatter.4.1 (M1, 16) Auq.0 Bud.0"},
               {"address 0x0, which lies in no allocation"});
  expect_fault({"add (M1, 8) Auq= Muq! 0xfc:uq; svm_gather.4.2 (M1, 8) Auq.0 Bud.0"},
               {"8 bytes at offset 252 of an allocation, which has 256"});
  expect_fault(
      {"add (M1, 8) Auq= Muq! 0x4:uq; svm_atomic.inc.64 (M1, 8) Auq.0 Ouq.0 %null.0 %null.0"},
      {"not a multiple of 8"});
}

TEST(Faults, ControlFlow) {
  const std::string diverge = "cmp.lt (M1, 16) P1 Luw* 0x2:uw; (P1) goto (M1, 16) join; ";
  expect_fault({diverge + "jmp (M1, 1) past; join:; mov (M1, 16) Oud= 0x1:ud; past:"},
               {"lanes 0x3 wait"});
  expect_fault({diverge + "ret (M1, 1); join:"}, {"lanes 0x3 wait"});
  expect_fault({diverge + "barrier; join:; barrier"}, {"lanes 0x3 come to a barrier"});
  EXPECT_NO_THROW(Snippet{diverge + "barrier; barrier; join:"}.run());
  expect_fault({"switchjmp (M1, 1) 0x1:ud (only); only:"}, {"index is 1"});
  expect_fault({"call (M1, 16) helper", 16, ".function \"helper\"; helper:; call (M1, 16) helper"},
               {"calls itself"});
  expect_fault({"call (M1, 16) helper", 16, ".function \"helper\"; helper:; barrier"},
               {"past the end"});
}

TEST(Faults, WhatIsNotSimulated) {
  expect_fault({"LOC 12; sad2 (M1, 16) Ow= Ab* Bb*"}, {"does not implement sad2", "(line 12)"});
  expect_fault({"or (M1_NM, 1) %cr0= %cr0! 0x1:ud"}, {"ALT"});
}

bool may_loop(const isa::Kernel& kernel) {
  return std::ranges::any_of(kernel.code, [](const isa::Instruction& instruction) {
    return isa::info(instruction.opcode).family == isa::Family::ControlFlow &&
           instruction.opcode != isa::Opcode::Subroutine && instruction.opcode != isa::Opcode::Ret;
  });
}

TEST(Faults, DamagedKernelsRunOrFault) {
  const Snippet snippet{
      "movs (M1_NM, 1) T6(0) 0x0:ud; shl (M1, 16) Aud= Luw* 0x2:ud; cmp.lt (M1, 16) P1 Aud* "
      "0x9:ud; "
      "(P1) gather4_scaled.RG (M1, 16) T6 0x0:ud Aud.0 Bud.0; oword_st (2) T6 0x1:ud Bud.0; "
      "dword_atomic.add (M1, 16) %slm Aud.0 Bud.0 %null.0 Oud.0; barrier; not (M1, 16) P2 P1; "
      "addr_add (M1, 16) A0(0)<1> &Bud Auw(0,0)<2;1,0>; (P2) sel (M1, 16) Of= r[A0(0),0]<1,0>:f "
      "Bf*; "
      "div (M1, 16) Od= Bd* (-)Ad(0,0)<4;2,1>; add (M1, 16) Auq= Muq! Aud*; "
      "svm_scatter.4.2 (M1, 16) Auq.0 Bud.0; mov (M1, 16) Ohf= Bq*",
      24};
  const Bytes binary = isa::write_binary({.kernels = {snippet.assemble()}});
  std::mt19937 random(1);
  int runs = 0;
  int faults = 0;
  for (int round = 0; round < 20000; ++round) {
    Bytes damaged = binary;
    for (int flip = 0; flip <= round % 2; ++flip) // Mostly in the code, which comes last.
      damaged[damaged.size() - 1 - random() % (round % 4 == 0 ? damaged.size() : 400)] ^=
          1 << random() % 8;
    try {
      const isa::Program program = isa::read_binary(damaged);
      if (program.kernels.empty() || may_loop(program.kernels[0]))
        continue;
      snippet.run(program.kernels[0]);
      ++runs;
    } catch (const formats::FormatError&) {
      continue;
    } catch (const Fault&) {
      ++faults;
    }
  }
  EXPECT_GT(runs, 1000);
  EXPECT_GT(faults, 1000);
}

} // namespace
} // namespace tenon::simulation
