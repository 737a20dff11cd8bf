// How a value differs between the work-items that run together, one in each lane.
#pragma once

#include <cstdint>

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace tenon::compiler {

// An affine value is `base + lane * stride` in every active lane, modulo its type's range. Idle
// lanes promise nothing.
struct Shape {
  enum class Kind : uint8_t { Unknown, Affine, Varying };

  Kind kind = Kind::Unknown;
  // Affine only if a cheap scalar test passes at run time: no clamp bites, nothing wraps.
  bool guarded = false;
  // The formula holds for the sign-extended value too, with the base computed in 64 bits.
  bool exact = true;
  int64_t stride = 0; // In bytes for a pointer.

  static Shape uniform() { return {Kind::Affine}; }
  static Shape strided(int64_t stride) { return {Kind::Affine, false, true, stride}; }
  static Shape varying() { return {Kind::Varying}; }

  bool is_known() const { return kind != Kind::Unknown; }
  bool is_affine() const { return kind == Kind::Affine; }
  bool is_varying() const { return kind == Kind::Varying; }
  bool is_flat() const { return is_affine() && stride == 0; } // Uniform, or hoped to be.
  bool is_uniform() const { return is_flat() && !guarded; }

  // The most that can be said of a value that has either shape.
  Shape join(const Shape& other) const;

  bool operator==(const Shape&) const = default;
};

// The cluster size of a reduction over all lanes, which they therefore agree on.
inline constexpr uint32_t whole_sub_group = 0;

// How an affine result's base and guard follow from its operands'.
enum class Rule : uint8_t {
  None,      // The result varies.
  Scalar,    // The instruction itself, on the bases.
  Linear,    // Sums, and products with constants.
  Address,   // getelementptr
  Cast,      // Changes the type and keeps the formula.
  Extend,    // Needs no wrap between the first lane and the last.
  Compare,   // Uniform if the first and last lanes agree.
  Clamp,     // min, max or abs that leaves every lane alone.
  Select,    // By a flat condition.
  Bitwise,   // Leaves the bits in which lanes differ alone.
  Coarsen,   // Discards the bits in which lanes differ.
  Quotient,  // Uniform within one multiple of the divisor,
  Remainder, // where the remainder keeps its stride.
  ScaleDown, // A right shift that divides the stride.
};

struct Derivation {
  Rule rule = Rule::None;
  Shape shape = Shape::varying();
  uint64_t period = 0;     // If not 0, the guard must fail on more consecutive lanes than this.
  bool made_exact = false; // A guard against signed wrap-around was added to the rule's own.
};

// The shape of an instruction that is not a phi. No operand's shape may be unknown. Guards that
// would always fail on `lanes` consecutive work-items are not proposed.
Derivation derive_shape(const llvm::Instruction& instruction,
                        llvm::function_ref<Shape(const llvm::Value*)> shape_of, unsigned lanes);

} // namespace tenon::compiler
