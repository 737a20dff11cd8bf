// What the reader, writer, parser, printer and verifier share: the rules without which a program
// has no binary or text, and the names that it has there.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/refuse.h"
#include "formats/visa/kernel.h"

namespace tenon::visa {

using formats::refuse;
using formats::within;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

inline constexpr size_t longest_string = 1023;

// A region's stride or width is stored as its position here.
inline constexpr std::array<uint8_t, 8> region_values = {Region::absent, 0, 1, 2, 4, 8, 16, 32};

struct TableInfo {
  std::string_view noun;
  std::string_view v_type;
  std::string_view prefix; // Of the names that we make up.
  uint8_t count_bytes;
  uint32_t most_rows;
};
const TableInfo& info(Table table);

// Those from id 0 up.
std::span<const Variable> predefined(Table table);

struct AttributeInfo {
  enum class Kind : uint8_t { Flag, Integer, String };
  std::string_view name;
  Kind kind;
  bool of_variable = false;
};
// Null if Intel's finaliser does not know it.
const AttributeInfo* find_attribute(std::string_view name);

inline constexpr std::string_view output_name_attribute = "OutputAsmPath";
inline constexpr std::array<std::string_view, 2> target_names = {"cm", "3d"};

// By the values of Modifier and Predication::Combine.
inline constexpr std::array<std::string_view, 6> modifier_names = {"",       "(abs)", "(-)",
                                                                   "(-abs)", "",      "(~)"};
inline constexpr std::array<std::string_view, 3> combine_names = {"", ".any", ".all"};

// The directive that declares an input of that kind, with its dot.
std::string input_directive(uint32_t implicit_kind);

// What the versions that we read are held as.
Version version_of(uint32_t major, uint32_t minor);

// The instruction's choice for an option of its opcode.
const Choice& chosen(const Instruction& instruction, const Option& option);
void choose(Instruction& instruction, const Option& option, const Choice& choice);

// Where an address is taken, a general or state operand stands for that of its first element.
Operand as_address(const Routine& routine, const Operand& operand);

// Each throws FormatError unless all ids exist and all values fit their fields.
void check_attribute(const Attribute& attribute);
void check_variable(const Routine& routine, Table table, size_t row);
void check_input(const Routine& routine, const Input& input);
void check_instruction(const Routine& routine, const Instruction& instruction);
void check_program(const Program& program); // All of the above, and labels.

// "kernel "saxpy"", for messages.
std::string describe(const Routine& routine, bool is_kernel);

bool is_identifier_character(char character);
bool is_identifier(std::string_view text);
std::string quoted(std::string_view text);

// An identifier for each variable and label, no two alike.
class Names {
public:
  explicit Names(const Routine& routine);

  // What operands call a variable.
  const std::string& of(Table table, uint32_t id) const;
  // Its name in the binary. That differs for samplers and surfaces, which go by number in text.
  const std::string& stored(Table table, uint32_t id) const;
  const std::string& of_label(uint32_t id) const { return labels_[id]; }

  static bool goes_by_number(Table table) { return table >= Table::Sampler; }

private:
  const Routine& routine_;
  std::array<std::vector<std::string>, all_tables.size()> variables_;
  std::vector<std::string> labels_;
};

} // namespace tenon::visa
