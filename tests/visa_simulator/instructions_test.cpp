// The expected values are worked out from the specification, not taken from the simulator.
#include <cfenv>

#include "simulate.h"

namespace tenon::simulation {
namespace {

using Words = std::vector<uint32_t>;

struct Case {
  const char* code;
  uint64_t result;
};

// "add Od= ..." has one lane.
void expect_scalars(std::initializer_list<Case> cases, const std::string& before = "") {
  for (const auto& [code, result] : cases) {
    std::string text = code;
    text.insert(text.find(' '), " (M1_NM, 1)");
    EXPECT_EQ(Snippet{before + text}.first<uint64_t>(1)[0], result) << before << code;
  }
}

Words words(const std::string& code, size_t count, uint32_t items = 16) {
  return Snippet{code, items}.first<uint32_t>(count);
}

TEST(Arithmetic, Integers) {
  expect_scalars({
      {"add Oq= 0xffffffff:ud 0xffff:w", 0xfffffffe},
      {"add Oub= 0xff:uw 0x2:uw", 1},
      {"add.sat Od= 0x7fffffff:d 0x1:d", 0x7fffffff},
      {"add.sat Oud= 0x1:d 0xfffffffb:d", 0},
      {"add.sat Ouq= 0xffffffffffffffff:uq 0x5:uq", 0xffffffffffffffff},
      {"add.sat Oq= 0x8000000000000000:q 0xffff:w", 0x8000000000000000},
      {"mul Ouq= 0xffffffff:ud 0xffffffff:ud", 0xfffffffe00000001},
      {"mul Oq= 0xfffffffe:d 0x3:d", 0xfffffffffffffffa},
      {"mulh Od= 0xfffffffe:d 0x3:d", 0xffffffff},
      {"mulh Oud= 0xfffffffe:ud 0x3:ud", 2},
      {"mad Od= 0x3:w 0xfffc:w 0x14:w", 8},
      {"div Od= 0xfffffff9:d 0x2:d", 0xfffffffd},
      {"div Oud= 0xfffffff9:ud 0x2:ud", 0x7ffffffc},
      {"div Od= 0x80000000:d 0xffffffff:d", 0x80000000},
      {"div Oud= 0x5:ud 0x0:ud", 0xffffffff},
      {"mod Od= 0xfffffff9:d 0x2:d", 0xffffffff},
      {"avg Oud= 0xffffffff:ud 0xfffffffe:ud", 0xffffffff},
      {"avg Od= 0xfffffffb:d 0x0:d", 0xfffffffe},
      {"addc Oud= Oud(0,1)<1> 0xffffffff:ud 0x3:ud", 0x100000002},
      {"subb Oud= Oud(0,1)<1> 0x1:ud 0x3:ud", 0x1fffffffe},
      {"min Ouq= 0xffffffffffffffff:uq 0x5:uq", 5},
      {"max Oq= 0xffffffffffffffff:q 0x5:q", 5},
      {"cmp.lt Ow= 0x1:uq 0xffffffffffffffff:uq", 0xffff},
      {"cmp.lt Od= 0x1:d 0xffffffff:d", 0},
      {"mov.sat Ob= 0x180:d", 0x7f},
  });
}

TEST(Arithmetic, Bits) {
  expect_scalars({
      {"shl Oud= 0x1:ud 0x21:ud", 2},
      {"shl Ouq= 0x1:ud 0x21:ud", 0x200000000},
      {"shr Ouq= 0x8000000000000000:uq 0x3f:ud", 1},
      {"asr Ow= 0x8000:w 0x11:ud", 0xffff},
      {"rol Ouw= 0x8001:uw 0x11:uw", 3},
      {"ror Oud= 0x3:ud 0x1:ud", 0x80000001},
      {"xor Oud= 0xf0:ud 0x3c:ud", 0xcc},
      {"not Ouw= 0xf0:uw", 0xff0f},
      {"lzd Oud= 0x0:ud", 32},
      {"fbh Oud= 0x100:ud", 23},
      {"fbh Oud= 0xfffffeff:d", 23},
      {"fbh Oud= 0xffffffff:d", 0xffffffff},
      {"fbl Oud= 0x300:ud", 8},
      {"fbl Oud= 0x0:ud", 0xffffffff},
      {"cbit Oud= 0x8101:uw", 3},
      {"bfrev Oud= 0x3:ud", 0xc0000000},
      {"bfe Oud= 0x4:ud 0x8:ud 0xa00:ud", 10},
      {"bfe Od= 0x4:d 0x8:d 0xa00:d", 0xfffffffa},
      {"bfi Oud= 0x4:ud 0x8:ud 0x35:ud 0xffff:ud", 0xf5ff},
  });
}

TEST(Arithmetic, Floats) {
  expect_scalars({
      // (1 + 2^-12)^2 + 2^-80 lies just above a tie, which a sum of doubles would make exact.
      {"mad Of= 0x3f800800:f 0x3f800800:f 0x17800000:f", 0x3f801001},
      {"mad Odf= 0x4000000000000000:df 0x4008000000000000:df 0x3ff0000000000000:df",
       0x401c000000000000},
      {"add Ohf= 0x7bff:hf 0x4c00:hf", 0x7c00},
      {"add.sat Of= 0x3f800000:f 0x3f800000:f", 0x3f800000},
      {"mov.sat Of= 0x7fc00000:f", 0},
      {"divm Of= 0x40a00000:f 0x40400000:f", 0x3fd55555},
      {"div Of= 0x40a00000:f 0x40400000:f", 0x3fd55556}, // 5 times a rounded third.
      {"sqrtm Odf= 0x4000000000000000:df", 0x3ff6a09e667f3bcd},
      {"pow Of= 0x40000000:f 0x40400000:f", 0x41000000},
      {"frc Of= 0xbfa00000:f", 0x3f400000},
      {"lrp Of= 0x3e800000:f 0x41000000:f 0x40800000:f", 0x40a00000},
      {"rnde Of= 0x40200000:f", 0x40000000},
      {"min Of= 0x7fc00000:f 0x3f800000:f", 0x3f800000},
      {"max Of= 0x3f800000:f 0x7fc00000:f", 0x3f800000},
      {"max Of= 0x80000000:f 0x0:f", 0},
      {"cmp.ne Of= 0x7fc00000:f 0x7fc00000:f", 0xffffffff},
      {"cmp.ge Of= 0x7fc00000:f 0x7fc00000:f", 0},
  });
}

TEST(Arithmetic, Conversions) {
  expect_scalars({
      {"mov Of= 0x7f800001:f", 0x7f800001},
      {"mov Od= 0xc02ccccd:f", 0xfffffffe},
      {"mov Od= 0x7f800000:f", 0x7fffffff},
      {"mov Od= 0x7fc00000:f", 0},
      {"mov Oub= 0xbf800000:f", 0},
      {"mov Ouq= 0x5f400000:f", 0xc000000000000000},
      {"mov Oq= 0xff000000:f", 0x8000000000000000},
      {"mov Of= 0x1000001000000001:q", 0x5d800001}, // Just above a tie.
      {"mov Odf= 0x8000000000000401:uq", 0x43e0000000000001},
      {"mov Ohf= 0x3ff0020000000001:df", 0x3c01},
      {"mov Ohf= 0x33400000:f", 0x0001},
      {"mov Of= 0x0001:hf", 0x33800000},
  });
}

TEST(Arithmetic, FollowsTheControlRegister) {
  const auto with = [](const char* modes) {
    return fmt::format("mov (M1_NM, 1) %cr0= {}:ud; ", modes);
  };
  expect_scalars({{"add Of= 0x3f800000:f 0x1:f", 0x3f800001}, {"mov Ohf= 0xc8000000:f", 0xfbff}},
                 with("0x4d0"));
  expect_scalars({{"mov Of= 0xfeffffff:d", 0xcb800001}, {"mov Odf= 0x0:uq", 0}}, with("0x4e0"));
  expect_scalars({{"mov Of= 0xffffffff:ud", 0x4f7fffff}, {"rnde Of= 0x3fe00000:f", 0x40000000}},
                 with("0x4f0"));
  expect_scalars({{"add Of= 0x1:f 0x1:f", 0},
                  {"mul Of= 0x80800000:f 0x3f000000:f", 0x80000000},
                  {"add Odf= 0x1:df 0x1:df", 2}},
                 with("0x40"));
}

TEST(Arithmetic, LeavesTheHostsModesAlone) {
  std::fesetround(FE_UPWARD);
  expect_scalars({{"add Of= 0x3f800000:f 0x1:f", 0x3f800000}});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST(Operands, RegionsModifiersAndPackedImmediates) {
  EXPECT_EQ(words("mov (M1, 8) Oud= Luw(0,1)<4;2,1>", 8), (Words{1, 2, 5, 6, 9, 10, 13, 14}));
  EXPECT_EQ(words("mov (M1, 4) Oud(0,1)<2> Luw(0,3)<0;2,2>", 8), (Words{0, 3, 0, 5, 0, 3, 0, 5}));
  EXPECT_EQ(words("mov (M1, 4) Od= 0x78f1:v", 4), (Words{1, -1U, -8U, 7}));
  EXPECT_EQ(words("mov (M1, 4) Of= 0x007fb830:vf", 4),
            (Words{0x3f800000, 0xbfc00000, 0x41f80000, 0}));
  EXPECT_EQ(words("mov (M1, 2) Ad= 0xe3:v; mov (M1, 2) Od= (-abs)Ad*; "
                  "and (M1, 2) Od(0,2)<1> (~)Ad* 0x7:d",
                  4),
            (Words{-3U, -2U, 4, 1}));
  // Sources are read before the destination is written.
  EXPECT_EQ(words("mov (M1, 4) Oud= Luw*; mov (M1, 4) Oud(0,1)<1> Oud*", 5),
            (Words{0, 0, 1, 2, 3}));
}

TEST(Operands, Indirect) {
  EXPECT_EQ(words("mov (M1, 16) Aud= Luw*; mul (M1, 4) Buw= Luw* 0xc:uw; "
                  "addr_add (M1, 4) A0(0)<1> &Aud[8] Buw*; mov (M1, 8) Oud= r[A0(0),-4]<2,1>:ud",
                  8),
            (Words{1, 2, 4, 5, 7, 8, 10, 11}));
  EXPECT_EQ(words("addr_add (M1_NM, 1) A0(0)<1> &Oud 0xc:uw; "
                  "addr_add (M1_NM, 1) A0(1)<1> A0(0)<1> 0xfff8:uw; "
                  "mov (M1, 2) r[A0(1),0]<2>:ud 0x9:ud",
                  4),
            (Words{0, 9, 0, 9}));
}

TEST(Masks, DispatchOffsetAndNoMask) {
  EXPECT_EQ(words("mov (M2, 4) Oud= 0x1:ud; mov (M2_NM, 4) Oud(0,4)<1> 0x2:ud", 8, 6),
            (Words{1, 1, 0, 0, 2, 2, 2, 2}));
  EXPECT_EQ(words("mov (M1_NM, 1) Oud= %ce0!", 1, 5), (Words{0x1f}));
}

TEST(Masks, Predicates) {
  const std::string set = "setp (M1_NM, 16) P1 0x05f0:uw; ";
  EXPECT_EQ(words(set + "(P1) sel (M3, 4) Oud= 0x1:ud 0x2:ud", 4), (Words{1, 2, 1, 2}));
  EXPECT_EQ(words(set + "(P1.any) mov (M3, 4) Oud= 0x1:ud; (!P1.all) mov (M2, 4) Oud= 0x2:ud", 4),
            (Words{1, 1, 1, 1}));
  // Lanes 6 to 15 are off, and keep their bits.
  EXPECT_EQ(words(set + "cmp.lt (M1, 16) P1 Luw* 0x2:uw; mov (M1_NM, 1) Ouw= P1", 1, 6),
            (Words{0x05c3}));
  EXPECT_EQ(words(set + "setp (M1_NM, 16) P2 Luw*; xor (M1, 16) P1 P1 P2; not (M1, 4) P1 P1; "
                        "mov (M1_NM, 1) Ouw= P1",
                  1),
            (Words{0xaf55}));
}

TEST(ControlFlow, LanesLeaveALoopAtDifferentRounds) {
  EXPECT_EQ(words("again:; add (M1, 16) Oud= Oud* 0x1:ud; cmp.le (M1, 16) P1 Oud* Luw*; "
                  "(P1) goto (M1, 16) again; shl (M1, 16) Oud= Oud* 0x1:ud",
                  5, 4),
            (Words{2, 4, 6, 8, 0}));
}

TEST(ControlFlow, CodeThatNoLaneTakesIsSkipped) {
  EXPECT_EQ(words("cmp.lt (M1, 16) P1 Luw* 0x1:uw; (P1) goto (M1, 16) far; goto (M1, 1) near; "
                  "mov (M1_NM, 4) Oud= 0x9:ud; near:; add (M1, 16) Oud= Oud* 0x1:ud; "
                  "far:; add (M1, 16) Oud= Oud* 0x10:ud",
                  3),
            (Words{0x10, 0x11, 0x11}));
}

TEST(ControlFlow, JumpsAndSubroutines) {
  EXPECT_EQ(words("switchjmp (M1, 1) 0x1:ud (one, two); one:; or (M1, 1) Oud= Oud! 0x1:ud; "
                  "two:; or (M1, 1) Oud= Oud! 0x2:ud; jmp (M1, 1) done; "
                  "or (M1, 1) Oud= Oud! 0x4:ud; done:",
                  1),
            (Words{2}));
  const Snippet calling{
      "cmp.gt (M1, 16) P1 Luw* 0x0:uw; (P1) call (M1, 16) helper; add (M1, 16) Oud= Oud* 0x10:ud",
      16,
      ".function \"helper\"; helper:; add (M1, 16) Oud= Oud* 0x1:ud; cmp.eq (M1, 16) P2 Luw* "
      "0x1:uw; "
      "(P2) ret (M1, 16); add (M1, 16) Oud= Oud* 0x1:ud; ret (M1, 16)"};
  EXPECT_EQ(calling.first<uint32_t>(3), (Words{0x10, 0x11, 0x12}));
}

TEST(ControlFlow, AThreadCanWaitForALaterOne) {
  EXPECT_EQ(words("movs (M1_NM, 1) T6(0) 0x0:ud; mov (M1_NM, 1) Aud= 0x0:ud; "
                  "cmp.eq (M1_NM, 1) P1 Luw! 0x0:uw; (P1) goto (M1, 1) spin; "
                  "scatter_scaled.4 (M1_NM, 1) T6 0x0:ud Aud.0 Aud.0; "
                  "spin:; gather_scaled.4 (M1_NM, 1) T6 0x0:ud Aud.0 Bud.0; "
                  "cmp.ne (M1_NM, 1) P1 Bud! 0x0:ud; (P1) goto (M1, 1) spin; "
                  "add (M1_NM, 1) Oud= Luw! 0x7:ud",
                  1, 32),
            (Words{7}));
}

const std::string offsets = "movs (M1_NM, 1) T6(0) 0x0:ud; shl (M1, 16) Aud= Luw* 0x4:ud; ";
const std::string addresses = "shl (M1, 16) Auq= Luw* 0x4:ud; add (M1, 16) Auq= Auq* Muq!; ";

TEST(Messages, Layouts) {
  EXPECT_EQ(words(offsets + "gather_scaled.2 (M1, 8) T6 0x1:ud Aud.0 Oud.0", 3, 2),
            (Words{0xcdcd0201, 0xcdcd1211, 0}));
  EXPECT_EQ(words(offsets + "gather4_scaled.GA (M1, 8) T6 0x0:ud Aud.0 Oud.0", 10, 2),
            (Words{0x07060504, 0x17161514, 0, 0, 0, 0, 0, 0, 0x0f0e0d0c, 0x1f1e1d1c}));
  EXPECT_EQ(words(addresses + "svm_gather.4.2 (M1, 8) Auq.0 Oud.0", 10, 2),
            (Words{0x03020100, 0x13121110, 0, 0, 0, 0, 0, 0, 0x07060504, 0x17161514}));
  EXPECT_EQ(words("shl (M1, 8) Auq= Luw* 0x4:ud; svm_gather4scaled.B (M1, 8) Muq! Auq.0 Oud.0", 2),
            (Words{0x0b0a0908, 0x1b1a1918}));
  EXPECT_EQ(words(offsets + "oword_ld (1) T6 0x2:ud Aud.0; oword_st (1) T6 0x0:ud Aud.0; "
                            "oword_ld_unaligned (1) T6 0x8:ud Oud.0",
                  5),
            (Words{0x2b2a2928, 0x2f2e2d2c, 0x13121110, 0x17161514, 0}));
  EXPECT_EQ(words(addresses +
                      "mov (M1, 8) Bud= 0xaabbccdd:ud; svm_scatter.1.2 (M1, 8) Auq.0 Bub.0; "
                      "svm_block_ld (1) Muq! Oud.0",
                  2),
            (Words{0x0302ccdd, 0x07060504}));
}

TEST(Messages, Atomics) {
  // The dword at offset 128 is 0x83828180.
  const auto updated = [](const char* operation, const char* sources) {
    return words(
        fmt::format("movs (M1_NM, 1) T6(0) 0x0:ud; mov (M1_NM, 1) Aud= 0x80:ud; "
                    "mov (M1_NM, 1) Bud= 0x5:ud; mov (M1_NM, 1) Bud(1,0)<1> 0x83828180:ud; "
                    "dword_atomic.{} (M1_NM, 1) T6 Aud.0 {} %null.0; "
                    "gather_scaled.4 (M1_NM, 1) T6 0x0:ud Aud.0 Oud.0",
                    operation, sources),
        1)[0];
  };
  for (const auto& [operation, result] : std::initializer_list<Case>{{"add", 0x83828185},
                                                                     {"sub", 0x8382817b},
                                                                     {"min", 5},
                                                                     {"max", 0x83828180},
                                                                     {"minsint", 0x83828180},
                                                                     {"maxsint", 5},
                                                                     {"fmin", 0x83828180},
                                                                     {"fmax", 5},
                                                                     {"and", 0},
                                                                     {"or", 0x83828185},
                                                                     {"xchg", 5},
                                                                     {"xchg.16", 0x83820005}})
    EXPECT_EQ(updated(operation, "Bud.0 %null.0"), result) << operation;
  EXPECT_EQ(updated("dec", "%null.0 %null.0"), 0x8382817f);
  EXPECT_EQ(updated("cmpxchg", "Bud.0 Bud.32"), 5);
  EXPECT_EQ(updated("cmpxchg", "Bud.32 Bud.0"), 0x83828180);
  EXPECT_EQ(updated("fcmpwr", "Bf.32 Bf.0"), 5);
  EXPECT_EQ(
      words("mov (M1, 8) Auq= Muq!; svm_atomic.inc.64 (M1, 8) Auq.0 Ouq.0 %null.0 %null.0", 4),
      (Words{0x03020100, 0x07060504, 0x03020101, 0x07060504}));
}

} // namespace
} // namespace tenon::simulation
