// A pixel is moved as words, which the channel type cuts into channels, which the order arranges.
#include "compiler/builtins/pixels.h"

#include <llvm/ADT/SmallVectorExtras.h>

namespace tenon::compiler::builtins {
namespace {

using namespace llvm;

enum class Encoding : uint8_t { Unorm, Snorm, Unsigned, Signed, Half, Float };

struct Field {
  unsigned place; // In bits, from the start of the pixel.
  unsigned bits;
};

struct ChannelType {
  uint32_t number;
  Encoding encoding;
  std::array<Field, 4> fields;
  unsigned packed_size = 0; // If all channels share one word.
};

constexpr ChannelType plain(uint32_t number, Encoding encoding, unsigned bits) {
  return {number, encoding, {{{0, bits}, {bits, bits}, {2 * bits, bits}, {3 * bits, bits}}}};
}

constexpr ChannelType channel_types[] = {
    plain(0x10D0, Encoding::Snorm, 8),
    plain(0x10D1, Encoding::Snorm, 16),
    plain(0x10D2, Encoding::Unorm, 8),
    plain(0x10D3, Encoding::Unorm, 16),
    {0x10D4, Encoding::Unorm, {{{11, 5}, {5, 6}, {0, 5}}}, 2},
    {0x10D5, Encoding::Unorm, {{{10, 5}, {5, 5}, {0, 5}}}, 2},
    {0x10D6, Encoding::Unorm, {{{20, 10}, {10, 10}, {0, 10}}}, 4},
    {0x10E0, Encoding::Unorm, {{{22, 10}, {12, 10}, {2, 10}, {0, 2}}}, 4},
    plain(0x10D7, Encoding::Signed, 8),
    plain(0x10D8, Encoding::Signed, 16),
    plain(0x10D9, Encoding::Signed, 32),
    plain(0x10DA, Encoding::Unsigned, 8),
    plain(0x10DB, Encoding::Unsigned, 16),
    plain(0x10DC, Encoding::Unsigned, 32),
    plain(0x10DD, Encoding::Half, 16),
    plain(0x10DE, Encoding::Float, 32),
};

struct ChannelOrder {
  uint32_t number;
  std::string_view sources; // For red, green, blue and alpha: its channel, or `-` for none.
  bool is_srgb = false;
};

constexpr ChannelOrder channel_orders[] = {
    {0x10B0, "0---"},       // R
    {0x10B1, "---0"},       // A
    {0x10B2, "01--"},       // RG
    {0x10B3, "0--1"},       // RA
    {0x10B4, "012-"},       // RGB
    {0x10B5, "0123"},       // RGBA
    {0x10B6, "2103"},       // BGRA
    {0x10B7, "1230"},       // ARGB
    {0x10B8, "0000"},       // INTENSITY
    {0x10B9, "000-"},       // LUMINANCE
    {0x10BD, "0---"},       // DEPTH
    {0x10C1, "0123", true}, // sRGBA
    {0x10C2, "2103", true}, // sBGRA
    {0x10C3, "3210"},       // ABGR
};

struct PixelSize {
  uint32_t number;
};

constexpr PixelSize pixel_sizes[] = {{1}, {2}, {4}, {8}, {16}};

constexpr unsigned alpha = 3;

using Four = std::array<Value*, 4>;

template <class Row>
const Row* row_numbered(ArrayRef<Row> rows, uint64_t number) {
  const Row* found = find_if(rows, [&](const Row& row) { return row.number == number; });
  return found != rows.end() ? found : nullptr;
}

// The code for the row that `number` names, or else for the first.
template <class Row, size_t count, class Emit>
Value* for_row(Body& b, const Row (&rows)[count], Value* number, Emit emit) {
  if (const auto* known = dyn_cast<ConstantInt>(number)) {
    const Row* row = row_numbered<Row>(rows, known->getZExtValue());
    return emit(row != nullptr ? *row : rows[0]);
  }
  SwitchInst* choice = b.CreateSwitch(number, b.new_block());
  BasicBlock* join = b.new_block();
  SmallVector<std::pair<Value*, BasicBlock*>, count> results;
  for (const Row& row : rows) {
    BasicBlock* block = &row == rows ? choice->getDefaultDest() : b.new_block();
    choice->addCase(b.getInt32(row.number), block);
    b.SetInsertPoint(block);
    Value* result = emit(row);
    results.emplace_back(result, b.GetInsertBlock());
    b.CreateBr(join);
  }
  b.SetInsertPoint(join);
  if (results.front().first == nullptr)
    return nullptr;
  PHINode* merged = b.CreatePHI(results.front().first->getType(), count);
  for (const auto& [result, block] : results)
    merged->addIncoming(result, block);
  return merged;
}

Value* make_four(Body& b, function_ref<Value*(unsigned)> make) {
  Four lanes{};
  for (const unsigned index : seq(4U))
    lanes[index] = make(index);
  return b.from_lanes(lanes);
}

bool is_signed(const ChannelType& type) {
  return type.encoding == Encoding::Snorm || type.encoding == Encoding::Signed;
}

// What stands for 1 in a normalised channel.
double full_scale(const ChannelType& type, const Field& field) {
  return static_cast<double>(maxUIntN(field.bits - (is_signed(type) ? 1 : 0)));
}

Constant* real(Body& b, double value) {
  return ConstantFP::get(b.getFloatTy(), value);
}

// ---- Reading ----

// Gives four words, with zeros after the pixel's end.
Value* load_words(Body& b, Value* address, unsigned size) {
  Type* type = size <= 4 ? b.getIntNTy(8 * size) : b.type_of({Scalar::Int, size / 4});
  Value* pixel = b.CreateAlignedLoad(type, address, Align(size));
  return make_four(b, [&](unsigned word) {
    return 4 * word < size ? b.CreateZExt(b.lane(pixel, word), b.getInt32Ty()) : b.getInt32(0);
  });
}

Value* extract_field(Body& b, Value* words, const Field& field, bool with_sign) {
  Value* word = b.lane(words, field.place / 32);
  const unsigned shift = field.place % 32;
  if (field.bits == 32)
    return word;
  return with_sign ? b.CreateAShr(b.CreateShl(word, 32 - shift - field.bits), 32 - field.bits)
                   : b.CreateAnd(b.CreateLShr(word, shift), maxUIntN(field.bits));
}

Value* decode_real(Body& b, Value* bits, const ChannelType& type, const Field& field) {
  // The product is within 1.25 ULP for every width, and exactly 1 at full scale.
  const auto normalized = [&] {
    return b.CreateFMul(b.CreateSIToFP(bits, b.getFloatTy()), real(b, 1 / full_scale(type, field)));
  };
  switch (type.encoding) {
  case Encoding::Unorm:
    return normalized();
  case Encoding::Snorm:
    return b.at_least(normalized(), real(b, -1));
  case Encoding::Half:
    return convert_real(b, b.CreateBitCast(b.CreateTrunc(bits, b.getInt16Ty()), b.getHalfTy()),
                        b.getFloatTy(), Rounding::Default);
  default: // An integer channel is undefined here.
    return b.CreateBitCast(bits, b.getFloatTy());
  }
}

Value* decode(Body& b, Value* words, const ChannelType& type, Scalar colour) {
  return make_four(b, [&](unsigned channel) -> Value* {
    const Field& field = type.fields[channel];
    if (field.bits == 0)
      return Constant::getNullValue(b.type_of({colour}));
    Value* bits = extract_field(b, words, field, is_signed(type));
    return colour == Scalar::Float ? decode_real(b, bits, type, field) : bits;
  });
}

Value* srgb_to_linear(Body& b, Value* value) {
  Value* base = b.mad(b.CreateFSub(value, real(b, 1)), real(b, 1 / 1.055), real(b, 1));
  Value* curved = b.call("native_powr", {base, real(b, 2.4)});
  Value* straight = b.CreateFMul(value, real(b, 1 / 12.92));
  return b.CreateSelect(b.CreateFCmpOLE(value, real(b, 0.04045)), straight, curved);
}

Value* arrange(Body& b, Value* channels, const ChannelOrder& order, Scalar colour) {
  return make_four(b, [&](unsigned component) -> Value* {
    const char source = order.sources[component];
    const unsigned missing = component == alpha ? 1 : 0;
    if (source == '-')
      return colour == Scalar::Float ? real(b, missing) : b.getInt32(missing);
    Value* value = b.lane(channels, source - '0');
    const bool is_curved = order.is_srgb && component != alpha && colour == Scalar::Float;
    return is_curved ? srgb_to_linear(b, value) : value;
  });
}

// ---- Writing ----

// NaN becomes 0.
Value* saturate(Body& b, Value* value, bool with_sign) {
  if (with_sign)
    value = b.CreateSelect(b.CreateFCmpORD(value, value), value, real(b, 0));
  return b.at_most(b.at_least(value, real(b, with_sign ? -1 : 0)), real(b, 1));
}

Value* linear_to_srgb(Body& b, Value* value) {
  constexpr double knee = 0.0031308;
  value = saturate(b, value, false);
  Value* root = b.call("native_powr", {b.at_least(value, real(b, knee)), real(b, 1 / 2.4)});
  Value* curved = b.mad(root, real(b, 1.055), real(b, -0.055));
  Value* straight = b.CreateFMul(value, real(b, 12.92));
  return b.CreateSelect(b.CreateFCmpOLE(value, real(b, knee)), straight, curved);
}

Value* pick_channels(Body& b, Value* colour, const ChannelOrder& order, Scalar scalar) {
  return make_four(b, [&](unsigned channel) -> Value* {
    const size_t component = order.sources.find(static_cast<char>('0' + channel));
    if (component == std::string_view::npos)
      return Constant::getNullValue(b.type_of({scalar}));
    Value* value = b.lane(colour, component);
    const bool is_curved = order.is_srgb && component != alpha && scalar == Scalar::Float;
    return is_curved ? linear_to_srgb(b, value) : value;
  });
}

// Both leave any bits above the field's.
Value* encode_real(Body& b, Value* value, const ChannelType& type, const Field& field) {
  if (type.encoding == Encoding::Half)
    return b.CreateZExt(b.as_bits(convert_real(b, value, b.getHalfTy(), Rounding::Default)),
                        b.getInt32Ty());
  if (type.encoding != Encoding::Unorm && type.encoding != Encoding::Snorm)
    return b.as_bits(value);
  Value* scaled =
      b.CreateFMul(saturate(b, value, is_signed(type)), real(b, full_scale(type, field)));
  // The sum has the rounded integer in its low bits.
  return b.as_bits(b.CreateFAdd(scaled, real(b, 0x1.8p23)));
}

// The format gives the sign, since SPIR-V does not.
Value* encode_integer(Body& b, Value* value, const ChannelType& type, const Field& field) {
  if (field.bits == 32)
    return value;
  if (!is_signed(type))
    return b.CreateBinaryIntrinsic(Intrinsic::umin, value, b.getInt32(maxUIntN(field.bits)));
  value =
      b.CreateBinaryIntrinsic(Intrinsic::smax, value, Body::integer(value, minIntN(field.bits)));
  return b.CreateBinaryIntrinsic(Intrinsic::smin, value, b.getInt32(maxIntN(field.bits)));
}

Value* encode(Body& b, Value* channels, const ChannelType& type, Scalar scalar) {
  Four words{};
  words.fill(b.getInt32(0));
  for (const auto [channel, field] : enumerate(type.fields)) {
    if (field.bits == 0)
      continue;
    Value* value = b.lane(channels, channel);
    Value* bits = scalar == Scalar::Float ? encode_real(b, value, type, field)
                                          : encode_integer(b, value, type, field);
    Value*& word = words[field.place / 32];
    word = b.CreateOr(b.CreateShl(b.CreateAnd(bits, maxUIntN(field.bits)), field.place % 32), word);
  }
  return b.from_lanes(words);
}

void store_words(Body& b, Value* words, Value* address, unsigned size) {
  Value* pixel = size <= 4 ? b.CreateTrunc(b.lane(words, 0), b.getIntNTy(8 * size))
                           : b.CreateShuffleVector(words, to_vector(seq<int>(size / 4)));
  b.CreateAlignedStore(pixel, address, Align(size));
}

} // namespace

unsigned pixel_size(uint32_t order, uint32_t type) {
  const auto* channels = row_numbered<ChannelOrder>(channel_orders, order);
  const auto* each = row_numbered<ChannelType>(channel_types, type);
  if (channels == nullptr || each == nullptr)
    return 0;
  const unsigned count = *max_element(channels->sources) - '0' + 1;
  const unsigned size =
      each->packed_size != 0 ? each->packed_size : count * each->fields[0].bits / 8;
  return isPowerOf2_32(size) ? size : 0;
}

Value* load_pixel(Body& b, const PixelFormat& format, Value* address, Value* is_inside,
                  Scalar colour) {
  Value* words = for_row(b, pixel_sizes, format.size, [&](const PixelSize& size) {
    return load_words(b, address, size.number);
  });
  // Every border colour is what a pixel of zeros gives.
  if (is_inside != b.getTrue())
    words = b.CreateSelect(is_inside, words, Constant::getNullValue(words->getType()));
  Value* channels = for_row(b, channel_types, format.type, [&](const ChannelType& type) {
    return decode(b, words, type, colour);
  });
  return for_row(b, channel_orders, format.order,
                 [&](const ChannelOrder& order) { return arrange(b, channels, order, colour); });
}

void store_pixel(Body& b, const PixelFormat& format, Value* address, Value* colour, Scalar scalar) {
  Value* channels = for_row(b, channel_orders, format.order, [&](const ChannelOrder& order) {
    return pick_channels(b, colour, order, scalar);
  });
  Value* words = for_row(b, channel_types, format.type, [&](const ChannelType& type) {
    return encode(b, channels, type, scalar);
  });
  for_row(b, pixel_sizes, format.size, [&](const PixelSize& size) -> Value* {
    store_words(b, words, address, size.number);
    return nullptr;
  });
}

} // namespace tenon::compiler::builtins
