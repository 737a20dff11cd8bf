#include <cfenv>
#include <clocale>
#include <cmath>
#include <random>

#include "../error_of.h"
#include "abi/printf_decoder.h"
#include "abi/records.h"

namespace tenon::abi {
namespace {

using Kind = PrintfArgument::Kind;

void append(Bytes& bytes, const void* data, size_t size) {
  bytes.insert(bytes.end(), static_cast<const uint8_t*>(data),
               static_cast<const uint8_t*>(data) + size);
  bytes.resize(round_up(bytes.size(), 8));
}

// Fills the two buffers as a kernel would.
class Launch {
public:
  template <class... Values>
  Launch& call(uint64_t work_item, std::string format, const Values&... values) {
    const PrintfEntry entry = {work_item, static_cast<uint32_t>(data.size() - sizeof(PrintfHeader)),
                               static_cast<uint32_t>(calls.size())};
    append(index, &entry, sizeof entry);
    calls.push_back({std::move(format)});
    characters_.clear();
    (pass(values), ...);
    append(data, characters_.data(), characters_.size());
    const PrintfHeader header = {calls.size(), calls.size(), 0};
    std::memcpy(index.data(), &header, sizeof header);
    return *this;
  }

  std::string text() {
    std::string all;
    tally = PrintfDecoder(calls).decode(data, index, [&](std::string_view block) { all += block; });
    return all;
  }

  std::vector<PrintfCall> calls;
  Bytes data = Bytes(sizeof(PrintfHeader));
  Bytes index = Bytes(sizeof(PrintfHeader));
  PrintfTally tally;

private:
  template <class Element, size_t Lanes>
  void pass(const std::array<Element, Lanes>& lanes) {
    const Kind kind = std::is_integral_v<Element> ? Kind::Integer : Kind::Float;
    calls.back().arguments.push_back(
        {std::is_pointer_v<Element> ? Kind::Pointer : kind, sizeof(Element), Lanes});
    append(data, &lanes, sizeof lanes);
  }

  template <class Value>
  void pass(Value value) {
    pass(std::array{value});
  }

  void pass(const char* string) {
    const uint64_t length = std::strlen(string);
    calls.back().arguments.push_back({Kind::String, 8});
    append(data, &length, sizeof length);
    append(characters_, string, length);
  }

  Bytes characters_;
};

template <class... Values>
std::string printed(const std::string& format, const Values&... values) {
  return Launch().call(0, format, values...).text();
}

template <class Value>
void expect_as_in_c(const std::string& format, Value value) {
  std::array<char, 512> expected{};
  std::snprintf(expected.data(), expected.size(), format.c_str(), value);
  EXPECT_EQ(printed(format, value), expected.data()) << format;
}

TEST(Printf, ScalarsComeOutAsInC) {
  std::mt19937_64 random(1);
  const std::array edges = {0.0, -0.0, 0.5, 2.5, 1e100, 5e-324, HUGE_VAL, std::nan("")};
  for (int round = 0; round < 2000 && !HasFailure(); ++round) {
    std::string start = "<%";
    for (const char flag : std::string("-+ #0"))
      if (random() % 6 == 0)
        start += flag;
    start += random() % 2 == 0 ? "" : std::to_string(1 + random() % 30);
    const std::string precise = start + (random() % 2 ? "" : "." + std::to_string(random() % 20));
    const auto bits = static_cast<int64_t>(random()) >> random() % 64;
    const std::array lengths = {"hh", "h", ""};

    expect_as_in_c(precise + lengths[random() % 3] + "diouxX"[random() % 6] + ">", int(bits));
    expect_as_in_c(precise + "lzt"[random() % 3] + "diouxX"[random() % 6] + ">", bits);
    expect_as_in_c(precise + "fffFeEgGaA"[random() % 10] + ">",
                   round % 4 == 0 ? edges[random() % edges.size()] : double(bits) / 1000);
    expect_as_in_c(precise + "s>", "twelve chars");
    expect_as_in_c(start + "c>", 'a' + round % 26);
  }
}

TEST(Printf, VectorsStringsAndPointers) {
  EXPECT_EQ(printed("%s|%2.2v4hlf|%s%%%s", "a%d", std::array{1.F, 2.F, 3.F, 4.F}, "", "ninechars"),
            "a%d|1.00,2.00,3.00,4.00|%ninechars");
  EXPECT_EQ(printed("%#v2hhx %+v3hd %d", std::array<uint8_t, 2>{0xfa, 0xfb},
                    std::array<int16_t, 3>{1, -2, 3}, 7),
            "0xfa,0xfb +1,-2,+3 7");
  EXPECT_EQ(printed("%3v2lu", std::array<uint64_t, 2>{5, UINT64_MAX}), "  5,18446744073709551615");
  EXPECT_EQ(printed("%v2hg %.1f", std::array<_Float16, 2>{65504, -0.25}, 1.5F), "65504,-0.25 1.5");
  EXPECT_EQ(printed("%p %5p", reinterpret_cast<void*>(0xabc), static_cast<void*>(nullptr)),
            "0xabc   0x0");
  EXPECT_EQ(printed("[%*.*f][%*d]", 6, 1, 2.25, -3, 4), "[   2.2][4  ]");
}

TEST(Printf, BadCallsStillPrint) {
  EXPECT_EQ(printed("%y %d %s %d 100%", 1, 2), "%y 1 (not a string) %d 100%");
  EXPECT_EQ(printed("%ld %f %n", -1, 3, 4), "-1 3.000000 %n");
}

TEST(Printf, WarnsOfBadFormats) {
  const auto warnings = [](const std::string& format, const auto&... values) {
    std::string all;
    for (const auto& [position, message] :
         check_printf_call(Launch().call(0, format, values...).calls[0]))
      all += fmt::format("{}: {};", position, message);
    return all;
  };
  const std::array<float, 4> float4{};
  EXPECT_EQ(warnings("%5.2f%f %hhd %zu %v4hlg %s %c%%", 1.0, 1.F, 1, 1L, float4, "s", 1), "");
  EXPECT_EQ(warnings("ab %f", 1), "3: '%f' expects double, but argument 1 is int;");
  EXPECT_EQ(warnings("%v2hlf", float4), "0: '%v2hlf' expects float2, but argument 1 is float4;");
  EXPECT_EQ(warnings("%d %d", 1L),
            "0: '%d' expects int, but argument 1 is long;3: '%d' expects int, but argument 2 is "
            "missing;");
  EXPECT_TRUE(contains(warnings("%d", 1, 2), "uses only 1 of the 2 arguments"));
  EXPECT_TRUE(contains(warnings("%v4f", float4), "needs the length"));
  EXPECT_TRUE(contains(warnings("%v5hld"), "2, 3, 4, 8 or 16"));
  EXPECT_TRUE(contains(warnings("%hld", 1), "only for vectors"));
  EXPECT_TRUE(contains(warnings("%lld", 1L), "use l"));
  EXPECT_TRUE(contains(warnings("%99999999999d"), "above the limit"));
  EXPECT_TRUE(contains(warnings("50%\n"), "2: '%' is not a conversion"));
  EXPECT_TRUE(contains(warnings("%-"), "is incomplete"));
}

TEST(Printf, ComesInWorkItemOrderAndWholeCalls) {
  Launch launch;
  std::mt19937 random(1);
  std::map<uint64_t, std::string> expected;
  for (int call = 0; call < 5000; ++call) {
    const uint64_t item = uint64_t{random() % 50} << 30;
    launch.call(item, "%30d\n", call);
    expected[item] += fmt::format("{:30}\n", call);
  }
  std::string all;
  for (const auto& [item, text] : expected)
    all += text;
  EXPECT_EQ(launch.text(), all);
  EXPECT_EQ(launch.tally.printed, 5000U);
  PrintfDecoder(launch.calls).decode(launch.data, launch.index, [](std::string_view block) {
    EXPECT_TRUE(block.ends_with('\n'));
  });
}

TEST(Printf, CountsLostAndDamagedCalls) {
  Launch launch;
  launch.call(0, "a").call(1, "%s", "cut off").call(2, "c");
  launch.data.resize(launch.data.size() - 2);
  launch.data[offsetof(PrintfHeader, lost)] = 9;
  launch.index[offsetof(PrintfHeader, used)] = 12;
  EXPECT_EQ(launch.text(), "a");
  EXPECT_EQ(std::tuple(launch.tally.printed, launch.tally.lost, launch.tally.damaged),
            std::tuple(1, 9, 2));
}

TEST(Printf, IgnoresAndKeepsTheHostsRoundingMode) {
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(printed("%.1f %+.1e", 0.125, 0.125), "0.1 +1.2e-01");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST(Printf, IgnoresAndKeepsTheHostsLocale) {
  setenv("LOCPATH", LOCALE_FOLDER, 1);
  if (std::setlocale(LC_NUMERIC, "comma") == nullptr)
    GTEST_SKIP() << "CMake could not build a locale; that takes the package `locales`";
  EXPECT_EQ(printed("%+.1f %g", 1.5, 2.5), "+1.5 2.5");
  EXPECT_EQ(std::to_string(1.5), "1,500000");
  std::setlocale(LC_NUMERIC, "C");
}

} // namespace
} // namespace tenon::abi
