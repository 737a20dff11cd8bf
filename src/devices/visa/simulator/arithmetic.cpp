// Arithmetic, logic, moves, comparisons and addresses. Place 0 is the destination.
#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <utility>

#include "devices/visa/simulator/decoder.h"
#include "devices/visa/simulator/operands.h"

namespace tenon::devices::visa {
namespace {

using isa::Modifier;
using isa::Opcode;
using isa::Type;
using Bits = uint64_t;

// ---- The shapes of actions ----

template <class T, size_t count>
void read_sources(Thread& thread, const Step& step, Mask enabled,
                  std::array<Lanes<T>, count>& sources, size_t first = 1) {
  for (size_t index = 0; index < count; ++index) {
    const Place& place = step.places[first + index];
    read(thread, place, step.lanes, enabled, sources[index]);
    if constexpr (std::is_floating_point_v<T>)
      if (thread.flushes_denormals(place.type)) [[unlikely]]
        flush_denormals(place.type, step.lanes, sources[index]);
  }
}

template <class T>
void write_result(Thread& thread, const Step& step, Mask enabled, Lanes<T>& results) {
  const Place& place = step.places[0];
  if constexpr (std::is_floating_point_v<T>)
    if (thread.flushes_denormals(place.type)) [[unlikely]]
      flush_denormals(place.type, step.lanes, results);
  write(thread, step, place, enabled, results);
}

// An operation that takes one argument more than `count` gets the step's detail there.
template <class T, size_t count, auto operation>
void compute(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  std::array<Lanes<T>, count> sources;
  read_sources(thread, step, enabled, sources);
  Lanes<T> results;
  [&]<size_t... index>(std::index_sequence<index...>) {
    const uint32_t detail = step.detail;
    for (uint32_t lane = 0, lanes = step.lanes; lane < lanes; ++lane) {
      if constexpr (requires { operation(sources[index][lane]...); })
        results[lane] = operation(sources[index][lane]...);
      else
        results[lane] = operation(sources[index][lane]..., detail);
    }
  }(std::make_index_sequence<count>());
  write_result(thread, step, enabled, results);
}

template <class T>
void select(Thread& thread, const Step& step) {
  const Mask enabled = thread.executing(step);
  const Mask chosen = thread.predicated(step);
  std::array<Lanes<T>, 2> sources;
  read_sources(thread, step, enabled, sources);
  for_each_lane(chosen, [&](uint32_t lane) { sources[1][lane] = sources[0][lane]; });
  write_result(thread, step, enabled, sources[1]);
}

template <class T>
auto ordered(T value) {
  if constexpr (std::is_same_v<T, Bits>)
    return static_cast<int64_t>(value);
  else
    return value;
}

template <class T, class Relation>
void compare(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  std::array<Lanes<T>, 2> sources;
  read_sources(thread, step, enabled, sources);
  Mask holds = 0;
  for (uint32_t lane = step.lanes; lane-- != 0;)
    holds = 2 * holds + (Relation()(ordered(sources[0][lane]), ordered(sources[1][lane])) ? 1 : 0);
  if (step.places[0].kind == Place::Kind::Predicate)
    return write_predicate(thread, step, step.places[0], enabled, holds);
  Lanes<Bits> results;
  for (uint32_t lane = 0; lane < step.lanes; ++lane)
    results[lane] = -Bits{holds >> lane & 1};
  write(thread, step, step.places[0], enabled, results);
}

// In the order of isa::Relation.
template <class T>
constexpr std::array<Action, 6> comparisons{
    compare<T, std::equal_to<>>, compare<T, std::not_equal_to<>>,
    compare<T, std::greater<>>,  compare<T, std::greater_equal<>>,
    compare<T, std::less<>>,     compare<T, std::less_equal<>>};

// Place 1 gets the carry or the borrow.
template <class Operation>
void with_carry(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  std::array<Lanes<Bits>, 2> values;
  read_sources(thread, step, enabled, values, 2);
  for (uint32_t lane = 0; lane < step.lanes; ++lane) {
    values[0][lane] = Operation()(values[0][lane], values[1][lane]);
    values[1][lane] = values[0][lane] >> 32 & 1;
  }
  write(thread, step, step.places[0], enabled, values[0]);
  write(thread, step, step.places[1], enabled, values[1]);
}

// ---- Moves ----

// Unlike arithmetic, a move keeps denormals.
template <class T>
void move(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  Lanes<T> values;
  read(thread, step.places[1], step.lanes, enabled, values);
  write(thread, step, step.places[0], enabled, values);
}

void float_to_integer(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  Lanes<double> values;
  read(thread, step.places[1], step.lanes, enabled, values);
  const Type type = step.places[0].type;
  Lanes<Bits> results{};
  for_each_lane(enabled, [&](uint32_t lane) {
    const double value = values[lane];
    if (std::abs(value) < 0x1p63)
      results[lane] = clamp_to(type, static_cast<int64_t>(value));
    else if (!std::isnan(value))
      results[lane] = clamp_to(type, static_cast<Wide>(std::clamp(value, -0x1p64, 0x1p64)));
  });
  write(thread, step, step.places[0], enabled, results);
}

// Bits that are dropped on the way leave a trace in the last one, so that only one rounding counts.
double to_double(Wide value, bool is_rounded_again) {
  const Wide size = value < 0 ? -value : value;
  if (size < Wide{1} << 53)
    return static_cast<double>(static_cast<int64_t>(value));
  const int dropped = is_rounded_again ? 12 : (size >> 62 != 0 ? 2 : 0);
  const bool is_inexact = (size & ((1 << dropped) - 1)) != 0;
  const int64_t kept = static_cast<int64_t>(size >> dropped) | (is_inexact ? 1 : 0);
  return static_cast<double>(value < 0 ? -kept : kept) * (1 << dropped);
}

void integer_to_float(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  Lanes<Wide> values;
  read(thread, step.places[1], step.lanes, enabled, values);
  Lanes<double> results;
  for (uint32_t lane = 0; lane < step.lanes; ++lane)
    results[lane] = to_double(values[lane], step.places[0].type != Type::DF);
  write(thread, step, step.places[0], enabled, results);
}

// ---- Predicates ----

template <auto operation>
void predicate_logic(Thread& thread, const Step& step) {
  const Mask first = read_predicate(thread, step, step.places[1]);
  Mask result = 0;
  if constexpr (requires { operation(first); })
    result = operation(first);
  else
    result = operation(first, read_predicate(thread, step, step.places[2]));
  write_predicate(thread, step, step.places[0], thread.enabled(step), result);
}

// A scalar gives each lane one of its bits; a vector gives each the lowest bit of its element.
void set_predicate(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  const Place& source = step.places[1];
  Lanes<Bits> values;
  read(thread, source, step.lanes, enabled, values);
  const bool is_scalar =
      source.kind != Place::Kind::Scattered && source.vertical == 0 && source.horizontal == 0;
  Mask bits = 0;
  for_each_lane(enabled, [&](uint32_t lane) {
    bits |= (values[lane] >> (is_scalar ? lane : 0) & 1) << lane;
  });
  write_predicate(thread, step, step.places[0], enabled, bits);
}

// ---- Addresses ----

// Place 1 is a variable of `detail` bytes or, if that is 0, a row of addresses that repeats.
void add_to_address(Thread& thread, const Step& step) {
  const Mask enabled = thread.enabled(step);
  const Place& start = step.places[1];
  Lanes<Bits> offsets;
  read(thread, step.places[2], step.lanes, enabled, offsets);
  Lanes<Pointer> results;
  for_each_lane(enabled, [&](uint32_t lane) {
    results[lane] = step.detail != 0 ? Pointer{start.offset, step.detail,
                                               static_cast<uint16_t>(start.displacement)}
                                     : thread.pointer(start.offset + lane % start.width);
    results[lane].offset += offsets[lane];
  });
  for_each_lane(enabled, [&](uint32_t lane) {
    thread.pointer(step.places[0].offset + lane) = results[lane];
  });
}

void decode_address(Decoder& decoder, Step& step) {
  const auto& result = decoder.operand<isa::Address>(0);
  step.places[0].offset = decoder.address(result.address, result.element, step.lanes);
  if (decoder.is<isa::AddressOf>(1)) {
    step.places[1] = decoder.pointed_at(1, step.detail);
  } else {
    const auto& start = decoder.operand<isa::Address>(1);
    step.places[1].width = std::clamp<uint32_t>(start.width, 1, step.lanes);
    step.places[1].offset = decoder.address(start.address, start.element, step.places[1].width);
  }
  step.places[2] = integer_operand(decoder.source(2));
  step.run = add_to_address;
}

// ---- Operations ----

constexpr auto add = [](auto a, auto b) { return a + b; };
constexpr auto multiply = [](auto a, auto b) { return a * b; };
constexpr auto multiply_add = [](auto a, auto b, auto c) { return a * b + c; };
constexpr auto multiply_high = [](Bits a, Bits b) { return a * b >> 32; };
constexpr auto average = [](auto a, auto b) { return ordered(a + b + 1) >> 1; };
// Division by zero does not trap.
constexpr auto quotient = [](auto a, auto b) { return b == 0 ? -1 : ordered(a) / ordered(b); };
constexpr auto modulus = [](auto a, auto b) { return b == 0 ? -1 : ordered(a) % ordered(b); };
constexpr auto least = [](auto a, auto b) { return ordered(a) < ordered(b) ? a : b; };
constexpr auto greatest = [](auto a, auto b) { return ordered(a) < ordered(b) ? b : a; };

constexpr auto bit_and = [](auto a, auto b) { return a & b; };
constexpr auto bit_or = [](auto a, auto b) { return a | b; };
constexpr auto bit_xor = [](auto a, auto b) { return a ^ b; };
constexpr auto bit_not = [](auto a) { return ~a; };
// The detail is the number of bits.
constexpr auto shift_left = [](auto a, auto b, uint32_t bits) { return a << (b & (bits - 1)); };
constexpr auto shift_right = [](auto a, auto b, uint32_t bits) { return a >> (b & (bits - 1)); };
constexpr auto shift_signed = [](Bits a, Bits b, uint32_t bits) {
  return ordered(a) >> (b & (bits - 1));
};
constexpr auto rotate_left = [](Bits a, Bits b, uint32_t bits) {
  const Bits value = a & first_lanes(bits);
  return (value << (b & (bits - 1)) | value >> (-b & (bits - 1))) & first_lanes(bits);
};
constexpr auto rotate_right = [](Bits a, Bits b, uint32_t bits) {
  return rotate_left(a, -b, bits);
};

constexpr auto count_ones = [](Bits a) { return std::popcount(a); };
constexpr auto leading_zeros = [](Bits a) { return std::countl_zero(static_cast<uint32_t>(a)); };
constexpr auto first_high_bit = [](Bits a) {
  const Bits differing = ordered(a) < 0 ? ~a : a;
  return differing == 0 ? -1 : leading_zeros(differing);
};
constexpr auto first_low_bit = [](Bits a) { return a == 0 ? -1 : std::countr_zero(a); };
constexpr auto reverse_bits = [](Bits a) {
  Bits result = 0;
  for (int bit = 0; bit < 32; ++bit)
    result = result << 1 | (a >> bit & 1);
  return result;
};
// The detail says whether the destination is signed.
constexpr auto extract_field = [](Bits width, Bits offset, Bits a, uint32_t extends_sign) {
  const Bits field = a >> (offset & 31) & first_lanes(width & 31);
  const Bits sign = (Bits{extends_sign} << (width & 31)) >> 1;
  return (field ^ sign) - sign;
};
constexpr auto insert_field = [](Bits width, Bits offset, Bits field, Bits a) {
  const Bits mask = Bits{first_lanes(width & 31)} << (offset & 31);
  return (field << (offset & 31) & mask) | (a & ~mask);
};

// A double has over twice the digits of a float, so rounding a sum, product, quotient or root to
// both in turn gives what one rounding would. That does not hold for this one. The detail of float
// operations is the destination's size.
constexpr auto fused = [](double a, double b, double c, uint32_t size) {
  return size == 4 ? std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c))
                   : std::fma(a, b, c);
};
constexpr auto divide = [](double a, double b) { return a / b; };
// The finaliser expands `div` of doubles to an exact sequence.
constexpr auto divide_roughly = [](double a, double b, uint32_t size) {
  return size == 8 ? a / b : a * static_cast<float>(1 / b);
};
constexpr auto float_least = [](double a, double b) {
  return a < b || (a == b && std::signbit(a)) || (std::isnan(b) && !std::isnan(a)) ? a : b;
};
constexpr auto float_greatest = [](double a, double b) { return -float_least(-a, -b); };
constexpr auto interpolate = [](double t, double a, double b) { return a * t + b * (1 - t); };
constexpr auto inverse = [](double a) { return 1 / a; };
constexpr auto root = [](double a) { return std::sqrt(a); };
constexpr auto inverse_root = [](double a) { return 1 / std::sqrt(a); };
constexpr auto exponential = [](double a) { return std::exp2(a); };
constexpr auto logarithm = [](double a) { return std::log2(a); };
constexpr auto power = [](double a, double b) { return std::pow(a, b); };
constexpr auto sine = [](double a) { return std::sin(a); };
constexpr auto cosine = [](double a) { return std::cos(a); };
constexpr auto fraction = [](double a) { return a - std::floor(a); };
constexpr auto round_down = [](double a) { return std::floor(a); };
constexpr auto round_up = [](double a) { return std::ceil(a); };
constexpr auto round_to_zero = [](double a) { return std::trunc(a); };
constexpr auto round_to_even = [](double a) { return ::roundeven(a); };

// ---- The table ----

using Types = uint16_t; // A bit for each Type.

constexpr Types types(std::initializer_list<Type> list) {
  Types set = 0;
  for (const Type type : list)
    set |= 1 << static_cast<int>(type);
  return set;
}

constexpr Types dwords = types({Type::UD, Type::D});
constexpr Types words = types({Type::UW, Type::W});
constexpr Types narrow = dwords | words | types({Type::UB, Type::B});
constexpr Types quads = types({Type::UQ, Type::Q});
constexpr Types integers = narrow | quads;
constexpr Types unsigneds = types({Type::UB, Type::UW, Type::UD, Type::UQ});
constexpr Types single = types({Type::F});
constexpr Types short_floats = types({Type::F, Type::HF});
constexpr Types doubles = types({Type::DF});
constexpr Types floats = short_floats | doubles;
constexpr Types predicates = types({Type::Bool});

struct Operation {
  Opcode opcode;
  Types sources;
  Action on_floats = nullptr;
  Action on_bits = nullptr;
  Action exactly = nullptr; // For saturation, and to order values of type uq.
  Action on_predicates = nullptr;
};

template <size_t count, auto operation>
constexpr Action real = compute<double, count, operation>;
template <size_t count, auto operation>
constexpr Action bits = compute<Bits, count, operation>;
template <size_t count, auto operation>
constexpr Action exact = compute<Wide, count, operation>;

template <size_t count, auto operation>
constexpr Operation logic(Opcode opcode) {
  return {opcode,  integers | predicates,     nullptr, bits<count, operation>,
          nullptr, predicate_logic<operation>};
}

constexpr std::array operations{
    Operation{Opcode::Mov, integers | floats, move<double>, move<Bits>, move<Wide>},
    Operation{Opcode::Movs, dwords, nullptr, move<Bits>},
    Operation{Opcode::Sel, integers | floats, select<double>, select<Bits>, select<Wide>},
    Operation{Opcode::Setp, narrow, nullptr, set_predicate},
    Operation{Opcode::Cmp, integers | floats},
    Operation{Opcode::Min, integers | floats, real<2, float_least>, bits<2, least>,
              exact<2, least>},
    Operation{Opcode::Max, integers | floats, real<2, float_greatest>, bits<2, greatest>,
              exact<2, greatest>},

    Operation{Opcode::Add, integers | floats, real<2, add>, bits<2, add>, exact<2, add>},
    Operation{Opcode::Mul, narrow | floats, real<2, multiply>, bits<2, multiply>,
              exact<2, multiply>},
    Operation{Opcode::Mad, narrow | floats, real<3, fused>, bits<3, multiply_add>},
    Operation{Opcode::Div, narrow | floats, real<2, divide_roughly>, bits<2, quotient>},
    Operation{Opcode::Mod, narrow, nullptr, bits<2, modulus>, exact<2, modulus>},
    Operation{Opcode::Avg, narrow, nullptr, bits<2, average>, exact<2, average>},
    Operation{Opcode::Mulh, dwords, nullptr, bits<2, multiply_high>},
    Operation{Opcode::Addc, types({Type::UD}), nullptr, with_carry<std::plus<>>},
    Operation{Opcode::Subb, types({Type::UD}), nullptr, with_carry<std::minus<>>},

    logic<2, bit_and>(Opcode::And),
    logic<2, bit_or>(Opcode::Or),
    logic<2, bit_xor>(Opcode::Xor),
    logic<1, bit_not>(Opcode::Not),
    Operation{Opcode::Shl, integers, nullptr, bits<2, shift_left>, exact<2, shift_left>},
    Operation{Opcode::Shr, integers, nullptr, bits<2, shift_right>, exact<2, shift_right>},
    Operation{Opcode::Asr, integers, nullptr, bits<2, shift_signed>},
    Operation{Opcode::Rol, dwords | words, nullptr, bits<2, rotate_left>},
    Operation{Opcode::Ror, dwords | words, nullptr, bits<2, rotate_right>},
    Operation{Opcode::Cbit, unsigneds & narrow, nullptr, bits<1, count_ones>},
    Operation{Opcode::Lzd, dwords, nullptr, bits<1, leading_zeros>},
    Operation{Opcode::Fbh, dwords, nullptr, bits<1, first_high_bit>},
    Operation{Opcode::Fbl, dwords, nullptr, bits<1, first_low_bit>},
    Operation{Opcode::Bfrev, dwords, nullptr, bits<1, reverse_bits>},
    Operation{Opcode::Bfe, dwords, nullptr, bits<3, extract_field>},
    Operation{Opcode::Bfi, dwords, nullptr, bits<4, insert_field>},

    Operation{Opcode::Divm, single | doubles, real<2, divide>},
    Operation{Opcode::Sqrtm, single | doubles, real<1, root>},
    Operation{Opcode::Inv, floats, real<1, inverse>},
    Operation{Opcode::Sqrt, short_floats, real<1, root>},
    Operation{Opcode::Rsqrt, short_floats, real<1, inverse_root>},
    Operation{Opcode::Exp, short_floats, real<1, exponential>},
    Operation{Opcode::Log, short_floats, real<1, logarithm>},
    Operation{Opcode::Pow, short_floats, real<2, power>},
    Operation{Opcode::Sin, short_floats, real<1, sine>},
    Operation{Opcode::Cos, short_floats, real<1, cosine>},
    Operation{Opcode::Lrp, single, real<3, interpolate>},
    Operation{Opcode::Frc, single, real<1, fraction>},
    Operation{Opcode::Rndd, single, real<1, round_down>},
    Operation{Opcode::Rndu, single, real<1, round_up>},
    Operation{Opcode::Rndz, single, real<1, round_to_zero>},
    Operation{Opcode::Rnde, single, real<1, round_to_even>},
};

// ---- Decoding ----

// The types of an instruction's operands.
struct Signature {
  Types results = 0;
  Types sources = 0;
  bool has_modifier = false;

  Types all() const { return results | sources; }
};

Signature decode_operands(Decoder& decoder, Step& step, const Operation& operation) {
  const isa::OpcodeInfo& info = isa::info(operation.opcode);
  Signature signature;
  for (size_t index = 0; index < decoder.instruction().operands.size(); ++index) {
    const bool is_written = info.operand(index).written;
    Place& place = step.places.at(index);
    place = is_written ? decoder.destination(index) : decoder.source(index);
    if (place)
      (is_written ? signature.results : signature.sources) |= types({place.type});
    if (place.modifier == Modifier::None)
      continue;
    signature.has_modifier = true;
    if ((place.modifier == Modifier::Not) != (operation.on_predicates != nullptr))
      fault("operand {} has a modifier that {} does not take", index, info.mnemonic);
  }
  return signature;
}

void check_types(const Decoder& decoder, const Step& step, const Operation& operation,
                 const Signature& signature) {
  const Opcode opcode = operation.opcode;
  const auto refuse = [&](Types wrong, std::string_view reason) {
    if (wrong != 0)
      fault("{} {} type {}", isa::info(opcode).mnemonic, reason,
            isa::type_names[std::countr_zero(wrong)]);
  };
  refuse(signature.sources & ~operation.sources, "takes no source of");
  if (opcode == Opcode::Shr || opcode == Opcode::Asr)
    refuse(types({step.places[1].type}) & (opcode == Opcode::Shr ? ~unsigneds : unsigneds),
           "cannot shift a value of");
  if (!decoder.machine().has_64_bit_arithmetic) {
    const bool only_moves = opcode == Opcode::Mov && (signature.all() & floats) == 0;
    refuse(signature.all() & (only_moves ? 0 : quads | doubles), "on this architecture has no");
  }
  if (opcode == Opcode::Mov)
    return;
  const bool writes_flags = opcode == Opcode::Cmp || opcode == Opcode::Setp;
  const Types mixed = writes_flags ? signature.sources : signature.all();
  for (const Types kind : {predicates, doubles, short_floats})
    if ((mixed & kind) != 0)
      refuse(mixed & ~kind, "cannot mix its other operands with one of");
}

uint32_t detail_of(Opcode opcode, const Step& step) {
  const uint32_t result_size = isa::size_of(step.places[0].type);
  const uint32_t source_size = isa::size_of(step.places[1].type);
  if (opcode == Opcode::Shl || opcode == Opcode::Shr || opcode == Opcode::Asr)
    return result_size == 8 || source_size == 8 ? 64 : 32;
  if (opcode == Opcode::Rol || opcode == Opcode::Ror)
    return 8 * source_size;
  if (opcode == Opcode::Bfe)
    return is_signed(step.places[0].type) ? 1 : 0;
  return result_size;
}

Action choose_action(const isa::Instruction& instruction, Step& step, const Operation& operation,
                     const Signature& signature) {
  const Opcode opcode = operation.opcode;
  const bool reads_floats = (signature.sources & floats) != 0;
  const bool has_huge = (signature.sources & types({Type::UQ})) != 0;
  if (opcode == Opcode::Cmp) {
    const auto& actions =
        reads_floats ? comparisons<double> : (has_huge ? comparisons<Wide> : comparisons<Bits>);
    return actions.at(static_cast<size_t>(instruction.relation));
  }
  if (opcode == Opcode::Mov && reads_floats != isa::is_float(step.places[0].type))
    return reads_floats ? float_to_integer : integer_to_float;
  if (signature.sources == predicates)
    return operation.on_predicates;
  if (!reads_floats) {
    const bool orders = opcode == Opcode::Min || opcode == Opcode::Max;
    return step.saturate || (orders && has_huge) ? operation.exactly : operation.on_bits;
  }
  const bool only_copies = (opcode == Opcode::Mov || opcode == Opcode::Sel) && !step.saturate &&
                           !signature.has_modifier && std::has_single_bit(signature.all());
  if (!only_copies)
    return operation.on_floats;
  // Every bit of a NaN stays.
  const uint32_t size = isa::size_of(step.places[1].type);
  for (Place& place : step.places)
    place.type = size == 2 ? Type::UW : (size == 4 ? Type::UD : Type::UQ);
  return operation.on_bits;
}

} // namespace

void decode_arithmetic(Decoder& decoder, Step& step) {
  const isa::Instruction& instruction = decoder.instruction();
  if (instruction.opcode == Opcode::AddrAdd)
    return decode_address(decoder, step);
  if (instruction.opcode == Opcode::Mov && decoder.is<isa::Predicate>(1) && step.lanes == 1) {
    step.places[0] = integer_operand(decoder.destination(0));
    step.places[1] = {.kind = Place::Kind::Linear, .offset = decoder.source(1).offset};
    step.run = move<Bits>;
    return;
  }
  const auto* operation = std::ranges::find(operations, instruction.opcode, &Operation::opcode);
  if (operation == operations.end())
    return;
  const Signature signature = decode_operands(decoder, step, *operation);
  check_types(decoder, step, *operation, signature);
  step.detail = detail_of(instruction.opcode, step);
  step.run = choose_action(instruction, step, *operation, signature);
  if (step.run == nullptr)
    fault("{} cannot saturate integers", isa::info(instruction.opcode).mnemonic);
}

} // namespace tenon::devices::visa
