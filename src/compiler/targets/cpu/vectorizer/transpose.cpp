#include "compiler/targets/cpu/vectorizer/transpose.h"

#include <llvm/Analysis/VectorUtils.h>

namespace tenon::compiler::cpu {

using namespace llvm;

namespace {

constexpr unsigned piece_bits = 128;

// Transposes the square that the vectors form in each 128-bit piece. It is its own inverse.
Parts transpose_pieces(LaneBuilder& builder, Parts vectors) {
  const unsigned side = vectors.size();
  std::array<SmallVector<int>, 2> unpack;
  for (const unsigned half : {0U, 1U})
    for (const unsigned lane : seq(builder.width().lanes))
      unpack[half].push_back(static_cast<int>((lane / side * side) + (half * side / 2) +
                                              (lane % side / 2) +
                                              (lane % 2 * builder.width().lanes)));
  for (unsigned round = 1; round < side; round *= 2) {
    Parts next;
    for (const unsigned index : seq(side / 2))
      for (const SmallVector<int>& order : unpack)
        next.push_back(
            builder.CreateShuffleVector(vectors[index], vectors[index + (side / 2)], order));
    vectors = std::move(next);
  }
  return vectors;
}

} // namespace

bool suits_transposition(const FixedVectorType& row) {
  const unsigned bits = row.getScalarSizeInBits();
  return (bits == 32 || bits == 64) && row.getNumElements() * bits > piece_bits / 2;
}

Parts load_rows(LaneBuilder& builder, FixedVectorType* row, ArrayRef<Value*> addresses) {
  Type* element = row->getElementType();
  const unsigned side = piece_bits / row->getScalarSizeInBits();
  Parts columns;
  for (unsigned start = 0; start < row->getNumElements(); start += side) {
    const unsigned count = std::min(side, row->getNumElements() - start);
    Parts vectors;
    for (const unsigned first : seq(side)) {
      Parts pieces;
      for (unsigned lane = first; lane < addresses.size(); lane += side) {
        Value* piece = builder.CreateAlignedLoad(
            FixedVectorType::get(element, count),
            builder.CreateConstGEP1_64(element, addresses[lane], start), Align(1));
        pieces.push_back(
            builder.CreateShuffleVector(piece, createSequentialMask(0, count, side - count)));
      }
      vectors.push_back(pieces.size() == 1 ? pieces.front() : concatenateVectors(builder, pieces));
    }
    append_range(columns, ArrayRef(transpose_pieces(builder, vectors)).take_front(count));
  }
  return columns;
}

void store_rows(LaneBuilder& builder, ArrayRef<Value*> columns, ArrayRef<Value*> addresses) {
  Type* element = columns.front()->getType()->getScalarType();
  const unsigned side = piece_bits / element->getScalarSizeInBits();
  SmallVector<Parts> squares;
  for (unsigned start = 0; start < columns.size(); start += side) {
    Parts square(columns.drop_front(start).take_front(side));
    square.resize(side, PoisonValue::get(columns.front()->getType()));
    squares.push_back(transpose_pieces(builder, square));
  }
  for (const auto [lane, address] : enumerate(addresses)) {
    for (const auto [index, square] : enumerate(squares)) {
      const unsigned start = index * side;
      const unsigned count = std::min<unsigned>(side, columns.size() - start);
      Value* piece = builder.CreateShuffleVector(
          square[lane % side], createSequentialMask(lane / side * side, count, 0));
      builder.CreateAlignedStore(piece, builder.CreateConstGEP1_64(element, address, start),
                                 Align(1));
    }
  }
}

} // namespace tenon::compiler::cpu
