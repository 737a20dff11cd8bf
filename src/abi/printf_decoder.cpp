#include "abi/printf_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstring>

#include <fmt/format.h>

#include "abi/records.h"

namespace tenon::abi {
namespace {

using Kind = PrintfArgument::Kind;

constexpr size_t block_size = size_t{1} << 16;

// Puts this thread, for a while, into the state in which a C program starts.
class PlainEnvironment {
public:
  PlainEnvironment() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    locale_ = uselocale(plain);
    std::fegetenv(&floating_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~PlainEnvironment() {
    std::fesetenv(&floating_);
    uselocale(locale_);
  }
  PlainEnvironment(const PlainEnvironment&) = delete;
  PlainEnvironment& operator=(const PlainEnvironment&) = delete;

private:
  locale_t locale_;
  std::fenv_t floating_{};
};

template <class Value>
Value load(const uint8_t* place, size_t size = sizeof(Value)) {
  Value value{};
  std::memcpy(&value, place, size);
  return value;
}

// An argument of one record.
struct Value {
  PrintfArgument type;
  const uint8_t* place;
  std::string_view characters;

  uint64_t bits(unsigned lane) const {
    return load<uint64_t>(place + size_t{lane} * type.element_size, type.element_size);
  }

  // Cut to `size` bytes at most. A mismatched float shows its bits.
  uint64_t integer(unsigned lane, unsigned size, bool is_signed) const {
    const unsigned unused = 64 - 8 * std::min<unsigned>(size, type.element_size);
    const uint64_t high = bits(lane) << unused;
    return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(high) >> unused) : high >> unused;
  }

  double number(unsigned lane) const {
    if (type.kind != Kind::Float)
      return static_cast<double>(static_cast<int64_t>(integer(lane, 8, true)));
    if (type.element_size == 8)
      return std::bit_cast<double>(bits(lane));
    if (type.element_size == 4)
      return std::bit_cast<float>(static_cast<uint32_t>(bits(lane)));
    return static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits(lane))));
  }
};

// Fails if the record runs past the end of the data.
bool read_record(std::span<const PrintfArgument> types, ByteView record,
                 std::vector<Value>& values) {
  values.clear();
  uint64_t end = 0;
  for (const PrintfArgument& type : types) {
    const bool sane = std::has_single_bit(type.element_size) && type.element_size <= 8;
    if (!sane || type.lanes == 0 || type.record_size() > record.size() - end)
      return false;
    values.push_back({type, record.data() + end, {}});
    end += type.record_size();
  }
  for (Value& value : values) {
    if (value.type.kind != Kind::String)
      continue;
    const uint64_t length = value.bits(0);
    if (length > record.size() - end)
      return false;
    value.characters = as_text(record.subspan(end, length));
    end = std::min<uint64_t>(end + round_up(length, 8), record.size());
  }
  return true;
}

// Prints the values of one conversion.
class Printer {
public:
  // `stars` are the arguments of its `*`s.
  Printer(const PrintfConversion& conversion, std::span<const Value> stars, std::string& text)
      : conversion_(conversion), text_(text),
        width_(conversion.width_is_argument ? star(stars.front()) : conversion.width.value_or(0)),
        precision_(conversion.precision_is_argument ? star(stars.back())
                                                    : conversion.precision.value_or(-1)) {}

  void print(const Value& value) {
    const char letter = conversion_.letter;
    if (letter == 's') {
      const std::string_view other = value.bits(0) == 0 ? "(null)" : "(not a string)";
      const std::string_view string = value.type.kind == Kind::String ? value.characters : other;
      print_padded(precision_ < 0 ? string : string.substr(0, precision_));
    } else if (letter == 'p') {
      print_padded(fmt::format("{:#x}", value.bits(0)));
    } else if (letter == 'c') {
      print_padded(as_text({value.place, 1}));
    } else {
      for (unsigned lane = 0; lane < value.type.lanes; ++lane) {
        if (lane != 0)
          text_ += ',';
        if (std::string_view("diouxX").find(letter) != std::string_view::npos)
          print_integer(value, lane);
        else
          print_number(value.number(lane));
      }
    }
  }

private:
  static int star(const Value& value) {
    constexpr auto limit = static_cast<int>(max_printf_width);
    return std::clamp(static_cast<int>(value.integer(0, 4, true)), -limit, limit);
  }

  void print_integer(const Value& value, unsigned lane) {
    const bool is_signed = conversion_.letter == 'd' || conversion_.letter == 'i';
    const unsigned size = value.type.lanes == 1 ? conversion_.integer_size : 8;
    const uint64_t integer = value.integer(lane, size, is_signed);
    if (is_signed && conversion_.flags.empty() && precision_ < 0) {
      const fmt::format_int digits(static_cast<int64_t>(integer));
      print_padded({digits.data(), digits.size()});
    } else {
      print_with_c_library("ll", static_cast<unsigned long long>(integer));
    }
  }

  void print_number(double number) {
    // The commonest case is several times faster without the C library.
    if (conversion_.letter == 'f' && conversion_.flags.empty() && std::isfinite(number)) {
      std::array<char, 64> digits;
      const auto [end, error] =
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed,
                        precision_ < 0 ? 6 : precision_);
      if (error == std::errc()) {
        print_padded({digits.begin(), end});
        return;
      }
    }
    print_with_c_library("", number);
  }

  template <class Number>
  void print_with_c_library(std::string_view length, Number number) {
    std::string format = "%";
    format.append(conversion_.flags).append("*.*").append(length) += conversion_.letter;
    const size_t start = text_.size();
    const size_t room = std::abs(width_) + std::max(precision_, 0) + 330; // DBL_MAX has 309 digits.
    text_.resize(start + room);
    const int size = std::snprintf(&text_[start], room, format.c_str(), width_, precision_, number);
    text_.resize(start + std::clamp<int>(size, 0, room - 1));
  }

  void print_padded(std::string_view string) {
    const size_t padding = std::max<size_t>(std::abs(width_), string.size()) - string.size();
    const bool left = width_ < 0 || conversion_.flags.find('-') != std::string::npos;
    if (padding != 0 && !left)
      text_.append(padding, ' ');
    text_ += string;
    if (padding != 0 && left)
      text_.append(padding, ' ');
  }

  const PrintfConversion& conversion_;
  std::string& text_;
  int width_;     // As in C, a negative one pads on the right.
  int precision_; // Negative if there is none.
};

void print_call(const PrintfFormat& format, std::span<const Value> values, std::string& text) {
  for (const auto& [literal, conversion] : format.pieces) {
    text += literal;
    if (!conversion)
      continue;
    const size_t count = conversion->argument_count();
    if (count <= values.size())
      Printer(*conversion, values.first(count - 1), text).print(values[count - 1]);
    else
      text += conversion->text;
    values = values.subspan(std::min(count, values.size()));
  }
}

// The places of the index's entries, in the order to print them.
std::vector<std::pair<uint64_t, const uint8_t*>> ordered_entries(ByteView index) {
  const auto header = load<PrintfHeader>(index.data());
  const ByteView entries = index.subspan(sizeof header);
  std::vector<std::pair<uint64_t, const uint8_t*>> order(
      std::min({header.used, header.capacity, uint64_t{entries.size() / sizeof(PrintfEntry)}}));
  for (size_t number = 0; number < order.size(); ++number) {
    const uint8_t* place = entries.data() + number * sizeof(PrintfEntry);
    order[number] = {load<PrintfEntry>(place).work_item, place};
  }
  if (!std::ranges::is_sorted(order))
    std::ranges::sort(order);
  return order;
}

} // namespace

PrintfDecoder::PrintfDecoder(std::span<const PrintfCall> calls) {
  calls_.reserve(calls.size());
  for (const PrintfCall& call : calls)
    calls_.push_back({parse_printf_format(call.format), call.arguments});
}

PrintfTally PrintfDecoder::decode(ByteView data, ByteView index,
                                  const std::function<void(std::string_view)>& write) const {
  if (data.size() < sizeof(PrintfHeader) || index.size() < sizeof(PrintfHeader))
    return {};
  PrintfTally tally{.lost = load<PrintfHeader>(data.data()).lost};
  const ByteView records = data.subspan(sizeof(PrintfHeader));
  const auto order = ordered_entries(index);
  if (order.empty())
    return tally;

  const PlainEnvironment environment;
  std::string text;
  std::vector<Value> values;
  for (const auto& [work_item, place] : order) {
    const auto entry = load<PrintfEntry>(place);
    if (entry.call >= calls_.size() || entry.offset > records.size() ||
        !read_record(calls_[entry.call].arguments, records.subspan(entry.offset), values)) {
      ++tally.damaged;
      continue;
    }
    print_call(calls_[entry.call].format, values, text);
    ++tally.printed;
    if (text.size() >= block_size) {
      write(text);
      text.clear();
    }
  }
  if (!text.empty())
    write(text);
  return tally;
}

} // namespace tenon::abi
