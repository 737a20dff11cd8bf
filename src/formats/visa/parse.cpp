#include <algorithm>
#include <bit>
#include <charconv>
#include <unordered_map>
#include <utility>

#include <fmt/ranges.h>

#include "formats/visa/format.h"
#include "formats/visa/scanner.h"
#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

constexpr size_t deepest_scope = 64;

const OpcodeInfo* find_opcode(std::string_view mnemonic) {
  static const auto& by_mnemonic = *[] {
    auto* map = new std::unordered_map<std::string_view, const OpcodeInfo*>;
    for (const OpcodeInfo& opcode : opcode_table())
      if (opcode.opcode != Opcode::Label && opcode.opcode != Opcode::Subroutine)
        map->emplace(opcode.mnemonic, &opcode);
    return map;
  }();
  const auto found = by_mnemonic.find(mnemonic);
  return found == by_mnemonic.end() ? nullptr : found->second;
}

template <class Enum, size_t Count>
Enum parse_keyword(Scanner& in, const std::array<std::string_view, Count>& names,
                   std::string_view expected) {
  const auto found = std::ranges::find(names, in.peek_word());
  if (found == names.end())
    in.fail_expecting(fmt::format("{} ({})", expected, fmt::join(names, ", ")));
  in.advance(found->size());
  return static_cast<Enum>(found - names.begin());
}

Type parse_type(Scanner& in) {
  return parse_keyword<Type>(in, type_names, "a type");
}

template <class Float, class Bits>
uint64_t float_bits(std::string_view text) {
  Float value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    refuse("{} is not a number that the type can hold", visa::quoted(text.substr(0, 40)));
  return std::bit_cast<Bits>(value);
}

// Hexadecimal gives the bits, and decimal the value.
Immediate parse_immediate(Scanner& in) {
  const std::string_view rest = in.rest();
  const size_t start = in.mark();
  const std::string_view text = rest.substr(0, rest.find_first_of(": \t\r\n"));
  const bool is_hexadecimal = text.find_first_of("xX") != std::string_view::npos;
  const bool is_real = !is_hexadecimal && text.find_first_of(".eE") != std::string_view::npos;
  const bool is_negative = !is_real && in.accept("-");
  const uint64_t magnitude = is_real ? 0 : in.number();
  in.advance(is_real ? text.size() : 0);
  in.expect(":");
  const Type type = parse_type(in);
  in.set_mark(start);

  if (is_real && type != Type::F && type != Type::DF)
    refuse("only the types f and df take a number with a point");
  if (is_real)
    return {type, type == Type::F ? float_bits<float, uint32_t>(text)
                                  : float_bits<double, uint64_t>(text)};
  if (is_float(type) && (is_negative || (!is_hexadecimal && magnitude != 0)))
    refuse("write a float as its bits in hexadecimal, or with a point");
  const uint64_t largest = UINT64_MAX >> (64 - 8 * size_of(type));
  if (is_negative ? magnitude > largest / 2 + 1 : !is_hexadecimal && magnitude > largest)
    refuse("{} does not fit in the type {}", text, name_of(type));
  if (!is_negative)
    return {type, magnitude};
  return {type, size_of(type) == 8 ? -magnitude : -magnitude & UINT32_MAX};
}

Attribute parse_attribute(Scanner& in) {
  Attribute attribute{in.string("an attribute")};
  if (in.accept("=") && !in.at_line_end()) {
    if (in.peek() == '"' || !in.peek_word().empty())
      attribute.value = in.string("a value");
    else
      attribute.value = in.signed_number();
  }
  if (const auto* text = std::get_if<std::string>(&attribute.value);
      text != nullptr && attribute.name == "Target") {
    const auto found = std::ranges::find(target_names, *text);
    if (found == target_names.end())
      refuse("Target is \"cm\" or \"3d\"");
    attribute.value = static_cast<int32_t>(found - target_names.begin());
  }
  check_attribute(attribute);
  return attribute;
}

// The statements of one kernel or function.
class RoutineParser {
public:
  RoutineParser(Scanner& in, Routine& routine, bool is_kernel)
      : in_(in), routine_(routine), is_kernel_(is_kernel) {
    for (const Table table : all_tables)
      for (uint32_t id = 0; const Variable& variable : predefined(table)) {
        scopes_[0][variable.name] = {table, id};
        scopes_[0][fmt::format("{}{}", info(table).prefix, id)] = {table, id};
        ++id;
      }
    scopes_[0][fmt::format("S{}", bindless_sampler)] = {Table::Sampler, bindless_sampler};
  }

  // False after a label or a brace, which another statement may follow on its line.
  bool parse_statement() {
    const std::string_view word = in_.peek_word();
    const size_t start = in_.mark();
    if (word.starts_with('.')) {
      in_.advance(word.size());
      parse_directive(word, start);
      return true;
    }
    if (in_.accept("{")) {
      if (scopes_.size() - outer_scopes == deepest_scope)
        refuse("braces can be nested at most {} deep", deepest_scope);
      scopes_.emplace_back();
    } else if (in_.accept("}")) {
      if (scopes_.size() == outer_scopes)
        refuse("this brace closes nothing");
      scopes_.pop_back();
    } else if (is_identifier(word) && in_.rest().substr(word.size()).starts_with(':')) {
      in_.advance(word.size() + 1);
      define_label(Opcode::Label, std::string(word));
    } else {
      Instruction instruction = parse_instruction();
      in_.set_mark(start);
      check_instruction(routine_, instruction);
      routine_.code.push_back(std::move(instruction));
      return true;
    }
    return false;
  }

  void finish() {
    if (scopes_.size() > outer_scopes)
      refuse("a brace is still open");
    for (size_t id = 0; id < labels_.size(); ++id)
      if (!labels_[id].defined) {
        in_.set_mark(labels_[id].first_mention);
        refuse("label {} is not defined", visa::quoted(routine_.labels[id]));
      }
  }

private:
  static constexpr size_t outer_scopes = 2; // What is predefined, and the routine's own.

  struct LabelState {
    size_t first_mention = 0;
    bool defined = false;
  };

  void parse_directive(std::string_view directive, size_t start) {
    if (directive == ".decl")
      return parse_declaration(start);
    if (directive == ".kernel_attr")
      return routine_.attributes.push_back(parse_attribute(in_));
    if (directive == ".function")
      return define_label(Opcode::Subroutine, in_.string("a subroutine's name"));
    for (uint32_t kind = 0; kind < 32; ++kind)
      if (directive == input_directive(kind) ||
          directive == fmt::format(".implicit_UNDEFINED_{}", kind))
        return parse_input(kind, start);
    refuse("unknown directive {}", directive);
  }

  void parse_declaration(size_t start) {
    const std::string name(in_.word("a variable's name"));
    if (!is_identifier(name) || scopes_.back().contains(name))
      refuse("{} {}", name, is_identifier(name) ? "is declared twice" : "cannot be declared");
    in_.expect("v_type");
    in_.expect("=");
    const auto table = std::ranges::find(all_tables, in_.peek_word(),
                                         [](Table each) { return info(each).v_type; });
    if (table == all_tables.end())
      in_.fail_expecting("G, A, P, S, T or VME");
    in_.advance(info(*table).v_type.size());

    const bool is_general = *table == Table::General;
    Variable variable{name};
    bool has_type = !is_general;
    bool has_elements = false;
    while (!in_.at_line_end()) {
      const std::string_view key = in_.word("a property");
      const size_t key_start = in_.mark();
      in_.expect("=");
      if (key == "num_elts") {
        variable.elements = in_.number32();
        has_elements = true;
      } else if (key == "v_name") {
        std::string stored = in_.string("a name");
        if (Names::goes_by_number(*table))
          variable.name = std::move(stored);
      } else if (key == "attrs") {
        in_.expect("{");
        do
          variable.attributes.push_back(parse_attribute(in_));
        while (in_.accept(","));
        in_.expect("}");
      } else if (is_general && key == "type") {
        variable.type = parse_type(in_);
        has_type = true;
      } else if (is_general && key == "align") {
        variable.alignment = parse_alignment();
      } else if (is_general && key == "alias") {
        in_.expect("<");
        const uint32_t base = parse_variable(Table::General);
        in_.expect(",");
        variable.alias = {base, in_.number32()};
        in_.expect(">");
      } else {
        in_.set_mark(key_start);
        refuse("{} is no property of this kind of variable", key);
      }
    }
    in_.set_mark(start);
    if (!has_type || !has_elements)
      refuse("{} lacks {}=", name, has_type ? "num_elts" : "type");
    scopes_.back()[name] = {*table, routine_.declare(*table, std::move(variable))};
    check_variable(routine_, *table, routine_.rows(*table).size() - 1);
  }

  Alignment parse_alignment() {
    using enum Alignment;
    if (in_.accept("2GRF"))
      return TwoRegisters;
    if (!in_.peek_word().empty())
      return parse_keyword<Alignment>(in_, alignment_names, "an alignment");
    const uint64_t bytes = in_.number();
    if (!std::has_single_bit(bytes) || bytes > 128)
      refuse("an alignment in bytes is a power of two up to 128");
    return std::array{
        Byte, Word, Dword, Qword, Oword, Hword, Words32, Words64}[std::countr_zero(bytes)];
  }

  void parse_input(uint32_t implicit_kind, size_t start) {
    if (!is_kernel_)
      refuse("only a kernel has inputs");
    const auto [table, id] = parse_name();
    Input input{table, id, 0, static_cast<uint32_t>(routine_.variable(id, table).bytes()),
                implicit_kind};
    in_.expect("offset");
    in_.expect("=");
    input.offset = in_.signed_number();
    if (in_.accept("size")) {
      in_.expect("=");
      input.size = in_.number32();
    }
    in_.set_mark(start);
    check_input(routine_, input);
    routine_.inputs.push_back(input);
  }

  uint32_t mention_label(const std::string& name) {
    const auto [entry, is_new] = label_ids_.try_emplace(name, labels_.size());
    if (is_new) {
      routine_.add_label(name);
      labels_.push_back({in_.mark()});
    }
    return entry->second;
  }

  void define_label(Opcode opcode, const std::string& name) {
    const Operand label = LabelRef{mention_label(name)};
    // A subroutine's name is written twice: in its directive, and as a label.
    if (opcode == Opcode::Label && !routine_.code.empty() &&
        routine_.code.back().opcode == Opcode::Subroutine &&
        routine_.code.back().operands[0] == label)
      return;
    if (std::exchange(labels_[std::get<LabelRef>(label).id].defined, true))
      refuse("label {} is defined twice", visa::quoted(name));
    routine_.code.push_back({.opcode = opcode, .operands = {label}});
  }

  Whole parse_name() {
    const std::string name(in_.word("a variable"));
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope)
      if (const auto found = scope->find(name); found != scope->end())
        return found->second;
    refuse("{} is not declared", name);
  }

  uint32_t parse_variable(Table table) {
    const std::string_view name = in_.peek_word();
    const Whole found = parse_name();
    if (found.table != table)
      refuse("{} has v_type={}, but {} is needed here", name, info(found.table).v_type,
             info(table).v_type);
    return found.id;
  }

  // The longest that is there: some mnemonics have a dot or a plus in them.
  const OpcodeInfo& parse_mnemonic() {
    const std::string_view word = in_.peek_word();
    if (word.empty())
      in_.fail_expecting("an instruction, a label or a directive");
    const std::string_view rest = in_.rest();
    size_t size = word.size();
    if (size < rest.size() && (rest[size] == '.' || rest[size] == '+'))
      for (++size; size < rest.size() && is_identifier_character(rest[size]);)
        ++size;
    for (const std::string_view mnemonic : {rest.substr(0, size), word})
      if (const OpcodeInfo* opcode = find_opcode(mnemonic)) {
        in_.advance(mnemonic.size());
        return *opcode;
      }
    refuse("instruction {} is unknown or not supported", word);
  }

  Instruction parse_instruction() {
    Instruction instruction;
    if (in_.accept("(")) {
      Predication& predication = instruction.predication;
      predication.inverted = in_.accept("!");
      predication.predicate = parse_variable(Table::Predicate);
      for (size_t combine = 1; combine < combine_names.size(); ++combine)
        if (in_.accept(combine_names[combine])) {
          predication.combine = static_cast<Predication::Combine>(combine);
          break;
        }
      in_.expect(")");
    }
    const OpcodeInfo& opcode = parse_mnemonic();
    instruction.opcode = opcode.opcode;
    const auto next_operand = [&] {
      instruction.operands.push_back(parse_operand(opcode.operand(instruction.operands.size())));
    };
    size_t option = 0;
    for (auto mark = opcode.syntax.begin(); mark != opcode.syntax.end(); ++mark) {
      switch (*mark) {
      case ' ':
        break;
      case '$':
        parse_option(instruction, opcode.options[option++]);
        break;
      case '~':
        instruction.saturate = in_.accept(".sat");
        break;
      case '@':
        instruction.execution = parse_execution();
        break;
      case '%':
        next_operand();
        break;
      case '*':
        ++mark;
        do
          next_operand();
        while (*mark == ',' ? in_.accept(",") : !in_.at_line_end());
        break;
      default:
        in_.expect({&*mark, 1});
      }
    }
    return instruction;
  }

  void parse_option(Instruction& instruction, const Option& option) {
    const std::string_view rest = in_.rest();
    const Choice* longest = nullptr;
    for (const Choice& choice : option.choices)
      if (rest.starts_with(choice.text) && (!longest || choice.text.size() > longest->text.size()))
        longest = &choice;
    if (longest == nullptr) {
      std::string list;
      for (const Choice& choice :
           std::span(option.choices).first(std::min<size_t>(option.choices.size(), 20)))
        list += " " + choice.text;
      in_.fail_expecting(fmt::format("one of{}{}", list, option.choices.size() > 20 ? " ..." : ""));
    }
    in_.advance(longest->text.size());
    choose(instruction, option, *longest);
  }

  // (M3_NM, 8), or (8) for M1.
  Execution parse_execution() {
    Execution execution;
    in_.expect("(");
    if (in_.accept("NoMask")) {
      execution.no_mask = true;
      in_.expect(",");
    } else if (in_.accept("M")) {
      const uint64_t mask = in_.number();
      if (mask < 1 || mask > 8)
        refuse("the masks are M1 to M8");
      execution.first_lane = (mask - 1) * 4;
      execution.no_mask = in_.accept("_NM");
      in_.expect(",");
    }
    execution.lanes = parse_small("an execution size");
    in_.expect(")");
    return execution;
  }

  uint8_t parse_small(std::string_view what) {
    const uint64_t value = in_.number();
    if (value > 32)
      refuse("{} is at most 32, not {}", what, value);
    return static_cast<uint8_t>(value);
  }

  Region parse_region() {
    const auto value = [&] { return parse_small("a stride or width"); };
    in_.expect("<");
    Region region = Region::destination(in_.peek() == ';' ? Region::absent : value());
    if (in_.accept(";")) {
      region.vertical = region.horizontal;
      region.width = value();
      in_.expect(",");
      region.horizontal = value();
    } else if (in_.accept(",")) {
      region.width = region.horizontal;
      region.horizontal = value();
    }
    in_.expect(">");
    return region;
  }

  uint32_t parse_enclosed(std::string_view open, std::string_view close) {
    in_.expect(open);
    const uint32_t value = in_.number32();
    in_.expect(close);
    return value;
  }

  Operand parse_operand(const OperandInfo& slot) {
    if (in_.at_line_end())
      in_.fail_expecting(slot.role);
    if (slot.takes(OperandClass::Raw)) {
      const uint32_t variable = parse_variable(Table::General);
      in_.expect(".");
      return Raw{variable, in_.number32()};
    }
    if (slot.takes(OperandClass::Surface))
      return Surface{parse_variable(Table::Surface)};
    if (slot.takes(OperandClass::Sampler))
      return Sampler{parse_variable(Table::Sampler)};
    if (slot.takes(OperandClass::Label))
      return LabelRef{mention_label(in_.string("a label"))};
    if (slot.takes(OperandClass::Symbol))
      return Symbol{in_.string("a name")};
    if (slot.takes(OperandClass::Number))
      return Number{in_.number32()};
    if (slot.takes(OperandClass::Whole))
      return parse_name();
    const Operand operand = parse_vector();
    return slot.takes(OperandClass::AddressOf) ? as_address(routine_, operand) : operand;
  }

  Operand parse_vector() {
    if (const char first = in_.peek(); first == '-' || (first >= '0' && first <= '9'))
      return parse_immediate(in_);
    if (in_.accept("&")) {
      const auto [table, id] = parse_name();
      if (in_.accept("+"))
        return AddressOf{id, in_.number32(), table};
      return AddressOf{id, in_.peek() == '[' ? parse_enclosed("[", "]") : 0, table};
    }
    Modifier modifier = Modifier::None;
    for (size_t code = 0; code < modifier_names.size() && modifier == Modifier::None; ++code)
      if (!modifier_names[code].empty() && in_.accept(modifier_names[code]))
        modifier = static_cast<Modifier>(code);
    if (in_.accept("r["))
      return parse_indirect(modifier);

    const auto [table, id] = parse_name();
    if (table == Table::General) {
      const uint32_t row = parse_enclosed("(", ",");
      return General{id, row, parse_enclosed("", ")"), parse_region(), modifier};
    }
    if (modifier != Modifier::None)
      refuse("only general and indirect operands can have a modifier");
    if (table == Table::Predicate)
      return Predicate{id};
    const uint32_t element = parse_enclosed("(", ")");
    if (table == Table::Address)
      return Address{id, element, parse_enclosed("<", ">")};
    return State{table, id, element};
  }

  Indirect parse_indirect(Modifier modifier) {
    Indirect operand{parse_variable(Table::Address), parse_enclosed("(", ")")};
    operand.offset = in_.accept(",") ? in_.signed_number() : 0;
    in_.expect("]");
    operand.region = parse_region();
    in_.expect(":");
    operand.type = parse_type(in_);
    operand.modifier = modifier;
    return operand;
  }

  Scanner& in_;
  Routine& routine_;
  const bool is_kernel_;
  std::vector<std::unordered_map<std::string, Whole>> scopes_{outer_scopes};
  std::unordered_map<std::string, uint32_t> label_ids_;
  std::vector<LabelState> labels_;
};

class ProgramParser {
public:
  explicit ProgramParser(Scanner& in) : in_(in) {}

  Program parse() {
    while (!in_.rest().empty())
      if (!in_.accept("\n") && parse_statement() && !in_.at_line_end())
        in_.fail_expecting("the end of the line");
    if (!routine_)
      in_.fail_expecting(".kernel");
    routine_->finish();
    return std::move(program_);
  }

private:
  // As RoutineParser::parse_statement.
  bool parse_statement() {
    const std::string_view word = in_.peek_word();
    if (word == ".version") {
      in_.advance(word.size());
      parse_version();
    } else if (word == ".kernel" || word == ".global_function") {
      if (routine_)
        routine_->finish();
      in_.advance(word.size());
      const bool is_kernel = word == ".kernel";
      auto& routines = is_kernel ? program_.kernels : program_.functions;
      routine_.emplace(in_, routines.emplace_back(Routine{in_.string("a name")}), is_kernel);
    } else if (word == ".funcdecl") {
      in_.advance(word.size());
      in_.string("a function's name");
    } else if (routine_) {
      return routine_->parse_statement();
    } else {
      in_.fail_expecting(".version, .kernel or .global_function");
    }
    return true;
  }

  // Intel's tools write a file for each routine. Joined, each has its own version line.
  void parse_version() {
    const uint32_t major = in_.number32();
    in_.expect(".");
    const Version version = version_of(major, in_.number32());
    if (std::exchange(has_version_, true) && version != program_.version)
      refuse("this version differs from the one before");
    program_.version = version;
  }

  Scanner& in_;
  Program program_;
  std::optional<RoutineParser> routine_;
  bool has_version_ = false;
};

} // namespace

bool looks_like_text(std::string_view text) try {
  Scanner in(text);
  while (in.accept("\n"))
    ;
  return in.accept(".version") || in.accept(".kernel") || in.accept(".global_function");
} catch (const formats::FormatError&) {
  return false;
}

Program parse_text(std::string_view text, std::string_view file_name) {
  Scanner in(text);
  Program program = within([&] { return fmt::format("{}:{}", file_name, in.place()); },
                           [&] { return ProgramParser(in).parse(); });
  within([&] { return file_name; }, [&] { check_program(program); });
  return program;
}

} // namespace tenon::visa
