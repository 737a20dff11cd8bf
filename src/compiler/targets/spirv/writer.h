// A SPIR-V module as it is being written. Its sections grow side by side.
#pragma once

#include <map>
#include <set>

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <spirv/unified1/spirv.hpp11>

#include "support/bytes.h"

namespace tenon::compiler::spirv {

using Id = uint32_t;

// An id, a number, or a member of one of SPIR-V's enumerations.
struct Word {
  template <class Number>
    requires std::is_enum_v<Number> || std::is_integral_v<Number>
  Word(Number number) : value(static_cast<uint32_t>(number)) {} // NOLINT(*-explicit-*)

  auto operator<=>(const Word&) const = default;

  uint32_t value;
};

using Words = std::vector<Word>;

// In the module's order.
enum class Section : uint8_t { EntryPoints, Modes, Strings, Decorations, Globals, Code };

class Writer {
public:
  Id new_id() { return next_id_++; }
  Words& words(Section section) { return sections_[static_cast<size_t>(section)]; }
  void add(Section section, spv::Op op, const Words& operands);

  // A type (with 0 for `type`) or constant, declared once for each content.
  Id declare(spv::Op op, Id type, const Words& operands);
  // One that is to be decorated: `variety` keeps it apart from others with the same content.
  Id declare(spv::Op op, Id type, const Words& operands, uint32_t variety,
             llvm::function_ref<void(Id)> if_new);
  Id specialization(uint32_t number, Id type, Word initial); // Declared once for each number.
  void decorate(const Words& operands) { add(Section::Decorations, spv::Op::OpDecorate, operands); }

  void require(spv::Capability capability, llvm::StringRef extension = {});
  void require(llvm::StringRef extension) { extensions_.insert(extension); }
  static constexpr Id glsl = 1; // GLSL.std.450

  static void append_text(Words& words, llvm::StringRef text);
  // In as many OpStrings as it takes.
  void add_string(llvm::StringRef ascii);

  std::vector<uint32_t> finish() const;

private:
  Id next_id_ = glsl + 1;
  std::array<Words, static_cast<size_t>(Section::Code) + 1> sections_;
  std::map<Words, Id> declared_;
  std::map<uint32_t, Word> initial_values_;
  std::set<spv::Capability> capabilities_;
  std::set<llvm::StringRef> extensions_;
};

} // namespace tenon::compiler::spirv
