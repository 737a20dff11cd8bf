// Which object each pointer of a flattened function was derived from.
#pragma once

#include <functional>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

namespace tenon::compiler {

// An origin is a parameter, a global, a private variable, or nullptr for a null or unset pointer.
// A pointer is traceable if arithmetic, casts, selects and phis lead from it to origins alone.
class Origins {
public:
  // A value for each origin; each must be available in the whole function.
  struct Property {
    llvm::Type* type;
    std::function<llvm::Value*(llvm::Value* origin)> of_origin;
    llvm::DenseMap<llvm::Value*, llvm::Value*> of_pointer{}; // Those already worked out.
  };

  // Arithmetic on an address may lead from one object into another, so only those who can live
  // with a wrong guess trace through integers. They must not ask for offsets.
  enum class Integers : uint8_t { Opaque, Traced };

  Origins(llvm::Function& function, Integers integers);

  bool is_traceable(llvm::Value& pointer) const;

  // The rest take a traceable pointer, and add instructions whose result is available wherever it
  // is.
  llvm::Value* property_of(llvm::Value& pointer, Property& property);
  llvm::Value* offset_of(llvm::Value& pointer); // In bytes, from the start of its origin.

private:
  struct State {
    enum class Kind : uint8_t { Unreached, One, Several, Unknown };

    Kind kind = Kind::Unknown;
    llvm::Value* origin = nullptr; // For Kind::One.

    State joined_with(const State& other) const;
    bool operator==(const State&) const = default;
  };

  // The one pointer that this is computed from, if it is not a merge or an origin.
  llvm::Value* source_of(llvm::Value& pointer) const;
  State state_of(llvm::Value& pointer) const;
  State work_out(llvm::Instruction& pointer) const;

  const llvm::DataLayout& layout_;
  Integers integers_;
  llvm::DenseMap<llvm::Value*, State> states_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> offsets_;
};

} // namespace tenon::compiler
