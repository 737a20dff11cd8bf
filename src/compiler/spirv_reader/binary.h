// A SPIR-V module as a list of instructions, with their names and decorations.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/Twine.h>
#include <spirv/unified1/spirv.hpp11>

#include "support/bytes.h"

namespace tenon::compiler::spirv_reader {

using Id = uint32_t;
using spv::Op;

inline constexpr uint64_t max_module_bytes = uint64_t{256} << 20;

// The module is invalid, or uses what we lack. Never thrown from a function that LLVM calls.
class Refusal : public std::runtime_error {
public:
  explicit Refusal(const llvm::Twine& why) : runtime_error(why.str()) {}
};

inline void require(bool holds, const llvm::Twine& otherwise) {
  if (!holds)
    throw Refusal(otherwise);
}

// Some of an instruction's words.
class Operands {
public:
  Operands() = default;
  explicit Operands(llvm::ArrayRef<uint32_t> words) : words_(words) {}

  size_t size() const { return words_.size(); }
  const uint32_t* begin() const { return words_.begin(); }
  const uint32_t* end() const { return words_.end(); }

  uint32_t operator[](size_t index) const {
    require(index < size(), "an operand is missing");
    return words_[index];
  }

  template <class Enum>
  Enum as(size_t index) const {
    return static_cast<Enum>((*this)[index]);
  }

  Operands from(size_t index) const { return Operands(words_.drop_front(std::min(index, size()))); }

  // The literal string that starts at this word.
  llvm::StringRef text(size_t index) const {
    const Operands rest = from(index);
    return llvm::StringRef(reinterpret_cast<const char*>(rest.begin()), rest.size() * 4)
        .take_until([](char letter) { return letter == 0; });
  }

private:
  llvm::ArrayRef<uint32_t> words_;
};

// Its operands are those after the result's type and id.
struct Operation : Operands {
  Op opcode = Op::OpNop;
  Id type = 0; // 0 if it has none.
  Id result = 0;

  // "OpIAdd %12"
  std::string spelling() const;
};

class Binary {
public:
  // Throws a Refusal unless SPIRV-Tools finds the module valid and it is one for OpenCL.
  explicit Binary(ByteView code);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;

  llvm::ArrayRef<Operation> operations() const { return operations_; }
  const Operation& definition(Id id) const;

  // The operands of each decoration of this kind, after the kind.
  llvm::SmallVector<Operands, 1> decorations(Id id, spv::Decoration kind) const;
  std::optional<Operands> decoration(Id id, spv::Decoration kind) const;
  bool has(Id id, spv::Decoration kind) const { return decoration(id, kind).has_value(); }

  // Empty if there is none.
  llvm::StringRef name(Id id) const { return names_.lookup(id); }
  llvm::StringRef member_name(Id record, uint32_t member) const {
    return member_names_.lookup({record, member});
  }

private:
  void note(const Operation& operation);

  std::vector<uint32_t> words_;
  std::vector<Operation> operations_;
  // Keys are wider than ids, since a DenseMap keeps two values for itself.
  llvm::DenseMap<uint64_t, const Operation*> definitions_;
  llvm::DenseMap<uint64_t, llvm::SmallVector<Operands, 1>> decorations_;
  llvm::DenseMap<uint64_t, llvm::StringRef> names_;
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, llvm::StringRef> member_names_;
};

} // namespace tenon::compiler::spirv_reader
