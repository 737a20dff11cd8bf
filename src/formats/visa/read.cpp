#include <algorithm>

#include "formats/visa/encoding.h"
#include "formats/visa/format.h"
#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

// Reads a part of the file. Positions count from the file's start.
class Cursor {
public:
  Cursor(ByteView file, size_t start, size_t end) : file_(file), at_(start), end_(end) {}

  size_t position() const { return at_; }
  size_t left() const { return end_ - at_; }

  std::string_view text(size_t size) {
    if (size > left())
      refuse("cut off at byte {}", end_);
    at_ += size;
    return as_text(file_.subspan(at_ - size, size));
  }

  uint64_t wide(size_t size) {
    uint64_t value = 0;
    for (int shift = 0; const char byte : text(size)) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }
  uint32_t get(size_t size) { return static_cast<uint32_t>(wide(size)); }
  int32_t get_signed(size_t size) {
    const size_t unused = 32 - 8 * size;
    return static_cast<int32_t>(get(size) << unused) >> unused;
  }

  std::string_view terminated_text() {
    const ByteView rest = file_.subspan(at_, left());
    const size_t size = std::ranges::find(rest, 0) - rest.begin();
    if (size > longest_string)
      refuse("the string at byte {} has more than {} bytes", at_, longest_string);
    return text(size + 1).substr(0, size);
  }

  void require_none(size_t size, std::string_view things) {
    if (get(size) != 0)
      refuse("{} are not supported", things);
  }

private:
  ByteView file_;
  size_t at_;
  size_t end_;
};

template <class Range>
auto decode(const Range& values, uint32_t code, std::string_view what) {
  if (code >= values.size())
    refuse("{} is not the code of {}", code, what);
  return values[code];
}

// What the file's header says of a kernel or function.
struct Entry {
  std::string_view name;
  bool is_kernel = false;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t inputs_offset = 0;
};

class RoutineReader {
public:
  RoutineReader(ByteView file, const Entry& entry, uint32_t major_version)
      : in_(file, entry.offset, size_t{entry.offset} + entry.size), entry_(entry),
        major_version_(major_version) {}

  Routine read() {
    for (uint32_t count = in_.get(4); count > 0; --count)
      strings_.push_back(in_.terminated_text());
    string(4); // The header's name is the one that counts.
    routine_.name = entry_.name;
    for (const Table table : all_tables) {
      if (table == Table::Sampler)
        read_labels();
      read_table(table);
    }
    if (entry_.is_kernel)
      read_inputs();
    const uint32_t code_size = in_.get(4);
    const uint32_t code_offset = in_.get(4);
    const int32_t argument_size = entry_.is_kernel ? 0 : in_.get(1);
    const int32_t result_size = entry_.is_kernel ? 0 : in_.get(1);
    routine_.attributes = read_attributes(2);
    for (const auto& [name, size] :
         {std::pair{"ArgSize", argument_size}, {"RetValSize", result_size}})
      if (size != 0 && routine_.attribute(name) == nullptr)
        routine_.attributes.push_back({name, size});
    if (const size_t offset = in_.position() - entry_.offset;
        code_offset != offset || code_size != in_.left())
      refuse("the code is said to be {} bytes from byte {} on, but is {} from {} on", code_size,
             code_offset, in_.left(), offset);
    while (in_.left() > 0) {
      const size_t start = in_.position();
      within([&] { return fmt::format("instruction at byte {}", start); },
             [&] { routine_.code.push_back(read_instruction()); });
    }
    return std::move(routine_);
  }

private:
  std::string string(size_t id_size) {
    const uint32_t id = in_.get(id_size);
    if (id >= strings_.size())
      refuse("there is no string number {}", id);
    return std::string(strings_[id]);
  }

  std::vector<Attribute> read_attributes(size_t count_size) {
    std::vector<Attribute> attributes;
    for (uint32_t count = in_.get(count_size); count > 0; --count) {
      Attribute& attribute = attributes.emplace_back(Attribute{string(4)});
      const uint32_t size = in_.get(1);
      // The binary does not tell an integer from a string, so an unknown one is kept as bytes.
      const AttributeInfo* known = find_attribute(attribute.name);
      if (known != nullptr ? known->kind == AttributeInfo::Kind::String : size != 0)
        attribute.value = std::string(in_.text(size));
      else if (size == 1 || size == 2 || size == 4)
        attribute.value = in_.get_signed(size);
      else if (size != 0)
        refuse("attribute {} cannot have {} bytes", attribute.name, size);
    }
    return attributes;
  }

  void read_table(Table table) {
    for (uint32_t count = in_.get(info(table).count_bytes); count > 0; --count) {
      Variable variable{string(4)};
      if (table == Table::General) {
        const uint32_t properties = in_.get(1);
        variable.type = static_cast<Type>(properties & 0xf);
        variable.alignment = static_cast<Alignment>(properties >> 4);
      }
      variable.elements = in_.get(2);
      if (table == Table::General) {
        if (const Alias alias{in_.get(4), in_.get(2)}; alias.variable != null_variable)
          variable.alias = alias;
        in_.require_none(1, "aliases of variables of file scope");
      }
      variable.attributes = read_attributes(1);
      routine_.declare(table, std::move(variable));
    }
  }

  void read_labels() {
    for (uint32_t count = in_.get(2); count > 0; --count) {
      routine_.add_label(string(4));
      label_kinds_.push_back(
          decode(std::array{Opcode::Label, Opcode::Subroutine}, in_.get(1), "a kind of label"));
      in_.require_none(1, "attributes of labels");
    }
  }

  void read_inputs() {
    if (in_.position() != entry_.inputs_offset)
      refuse("the inputs are said to be at byte {}, but are at {}", entry_.inputs_offset,
             in_.position());
    for (uint32_t count = in_.get(4); count > 0; --count) {
      const uint32_t kind = in_.get(1);
      routine_.inputs.push_back({decode(encoding::input_tables, kind & 7, "a kind of input"),
                                 in_.get(4), in_.get_signed(2), in_.get(2),
                                 kind >> encoding::implicit_kind_shift});
    }
  }

  Instruction read_instruction() {
    const uint32_t code = in_.get(1);
    const Cursor start = in_;
    const OpcodeInfo* tried = nullptr;
    for (const OpcodeInfo& opcode : opcode_table()) {
      if (opcode.code != code)
        continue;
      tried = &opcode;
      in_ = start;
      Instruction instruction{.opcode = opcode.opcode};
      instruction.operands.resize(opcode.operands.size());
      if (!std::ranges::all_of(opcode.fields,
                               [&](const Field& field) { return read_field(instruction, field); }))
        continue;
      check_instruction(routine_, instruction);
      if (opcode.opcode == Opcode::Label || opcode.opcode == Opcode::Subroutine)
        if (label_kinds_[std::get<LabelRef>(instruction.operands[0]).id] != opcode.opcode)
          refuse("the label is declared to be of the other kind");
      return instruction;
    }
    if (tried == nullptr)
      refuse("opcode {:#04x} is unknown or not supported", code);
    refuse("opcode {:#04x} (as in {}) has no such form", code, tried->mnemonic);
  }

  // False if the bytes are not of this opcode, though perhaps of another with the same code.
  bool read_field(Instruction& instruction, const Field& field) {
    const OpcodeInfo& opcode = info(instruction.opcode);
    switch (field.kind) {
    case Field::Kind::Execution:
    case Field::Kind::ShortExecution: {
      const uint32_t bits = in_.get(1);
      constexpr std::array<uint8_t, 6> sizes = {1, 2, 4, 8, 16, 32};
      instruction.execution = {
          field.kind == Field::Kind::Execution
              ? decode(sizes, bits & 0xf, "an execution size")
              : decode(encoding::short_execution_sizes, bits & 0xf, "an execution size"),
          static_cast<uint8_t>((bits >> 4 & 7) * 4), (bits & encoding::no_mask) != 0};
      return true;
    }
    case Field::Kind::Predication: {
      const uint32_t bits = in_.get(2);
      instruction.predication = {
          bits & ((1 << encoding::combine_shift) - 1), (bits & encoding::inverted) != 0,
          static_cast<Predication::Combine>(bits >> encoding::combine_shift & 3)};
      if (bits != 0)
        routine_.variable(instruction.predication.predicate, Table::Predicate);
      return true;
    }
    case Field::Kind::Bits:
      return read_options(instruction, field, in_.get(field.bytes));
    case Field::Kind::SamplerBits:
      return read_options(instruction, field,
                          major_version_ < 4 ? encoding::unpack_sampler_bits(in_.get(1))
                                             : in_.get(2));
    case Field::Kind::Operand:
      if (opcode.operands[field.operand].takes(OperandClass::Whole)) {
        const uint32_t bits = in_.get(1);
        instruction.operands[field.operand] = Whole{static_cast<Table>(bits >> 4), in_.get(4)};
        return (bits & 0xf) == field.constant;
      }
      instruction.operands[field.operand] = read_operand(instruction, field.operand);
      return true;
    case Field::Kind::RepeatCount:
      instruction.operands.resize(opcode.operands.size() - 1 + in_.get(1));
      return true;
    case Field::Kind::Repeated:
      for (size_t index = opcode.operands.size() - 1; index < instruction.operands.size(); ++index)
        instruction.operands[index] = read_operand(instruction, index);
      return true;
    }
    return false;
  }

  static bool read_options(Instruction& instruction, const Field& field, uint16_t bits) {
    for (const uint8_t index : field.options) {
      const Option& option = info(instruction.opcode).options[index];
      uint16_t mask = 0;
      for (const Choice& choice : option.choices)
        mask |= choice.code;
      const auto found = std::ranges::find(option.choices, bits & mask, &Choice::code);
      if (found == option.choices.end())
        return false;
      choose(instruction, option, *found);
      bits &= ~mask;
    }
    return bits == field.constant;
  }

  Operand read_operand(Instruction& instruction, size_t index) {
    const OperandInfo& slot = info(instruction.opcode).operand(index);
    if (slot.takes(OperandClass::Raw))
      return Raw{in_.get(4), in_.get(2)};
    if (slot.takes(OperandClass::Surface))
      return Surface{in_.get(1)};
    if (slot.takes(OperandClass::Sampler))
      return Sampler{in_.get(1)};
    if (slot.takes(OperandClass::Label))
      return LabelRef{in_.get(2)};
    if (slot.takes(OperandClass::Symbol))
      return Symbol{string(slot.bytes)};
    if (slot.takes(OperandClass::Number))
      return Number{in_.get(slot.bytes)};

    const uint32_t tag = in_.get(1);
    uint32_t modifier = tag >> encoding::modifier_shift;
    if (index == 0 && modifier == encoding::saturate_modifier) {
      instruction.saturate = true;
      modifier = 0;
    }
    const Operand operand = read_vector(tag & 7, static_cast<Modifier>(modifier), slot.written);
    const bool is_taken_address = slot.takes(OperandClass::AddressOf);
    if (modifier != 0 && (is_taken_address || (class_of(operand) != OperandClass::General &&
                                               class_of(operand) != OperandClass::Indirect)))
      refuse("{} cannot have a modifier", slot.role);
    return is_taken_address ? as_address(routine_, operand) : operand;
  }

  Region read_region(bool is_destination) {
    const uint32_t bits = in_.get(2);
    const auto value = [](uint32_t code) {
      return decode(region_values, code, "a stride or width");
    };
    return is_destination ? Region::destination(value(bits >> 8))
                          : Region{value(bits & 0xf), value(bits >> 4 & 0xf), value(bits >> 8)};
  }

  Type read_type() {
    const uint32_t code = in_.get(1);
    decode(type_names, code, "a type");
    return static_cast<Type>(code);
  }

  Operand read_vector(uint32_t tag, Modifier modifier, bool is_destination) {
    switch (tag) {
    case encoding::general:
      return General{in_.get(4), in_.get(1), in_.get(1), read_region(is_destination), modifier};
    case encoding::address:
      return Address{in_.get(2), in_.get(1),
                     decode(std::array{1U, 2U, 4U, 8U, 16U}, in_.get(1), "an address's width")};
    case encoding::predicate:
      return Predicate{in_.get(2)};
    case encoding::indirect:
      return Indirect{
          in_.get(2), in_.get(1), in_.get_signed(2), read_type(), read_region(is_destination),
          modifier};
    case encoding::immediate: {
      const Type type = read_type();
      return Immediate{type, in_.wide(size_of(type) == 8 ? 8 : 4)};
    }
    case encoding::state:
      return State{decode(encoding::state_tables, in_.get(1), "a kind of state"), in_.get(2),
                   in_.get(1)};
    default:
      refuse("{} is not the code of a class of operand", tag);
    }
  }

  Cursor in_;
  const Entry& entry_;
  const uint32_t major_version_;
  std::vector<std::string_view> strings_;
  std::vector<Opcode> label_kinds_; // What must define each label.
  Routine routine_;
};

struct Header {
  uint32_t major_version = 0;
  Version version = Version::V4_1;
  std::vector<Entry> entries;
  std::vector<std::pair<uint64_t, uint64_t>> parts; // Offsets and sizes, its own included.
};

void read_entries(Cursor& in, Header& header, bool is_kernel) {
  for (uint32_t count = in.get(2); count > 0; --count) {
    if (!is_kernel)
      in.get(1); // The linkage, which Intel's finaliser ignores too.
    Entry entry{in.text(in.get(header.version == Version::V3_6 ? 1 : 2)), is_kernel, in.get(4),
                in.get(4), is_kernel ? in.get(4) : 0};
    in.require_none(4, "relocations");
    // Finished code that was made from the kernel is passed over.
    for (uint32_t binaries = is_kernel ? in.get(1) : 0; binaries > 0; --binaries) {
      in.get(1);
      header.parts.push_back({in.get(4), in.get(4)});
    }
    if (!is_kernel && entry.offset == 0 && entry.size == 0)
      continue; // Only declared.
    header.parts.emplace_back(entry.offset, entry.size);
    header.entries.push_back(entry);
  }
}

Header read_header(ByteView file) {
  Cursor in(file, encoding::magic.size(), file.size());
  Header header{.major_version = in.get(1)};
  header.version = version_of(header.major_version, in.get(1));
  read_entries(in, header, true);
  in.require_none(2, "variables of file scope");
  read_entries(in, header, false);
  header.parts.emplace_back(0, in.position());
  return header;
}

// This also keeps many entries from naming one large body.
void require_tiling(std::vector<std::pair<uint64_t, uint64_t>> parts, size_t file_size) {
  std::ranges::sort(parts);
  uint64_t end = 0;
  for (const auto& [offset, size] : parts) {
    if (offset != end)
      refuse("the header puts a part at byte {}, but the one before ends at {}", offset, end);
    end += size;
  }
  if (end != file_size)
    refuse("the header accounts for {} bytes, but the file has {}", end, file_size);
}

} // namespace

bool looks_like_binary(ByteView bytes) {
  return bytes.size() >= encoding::magic.size() &&
         std::ranges::equal(bytes.first(encoding::magic.size()), encoding::magic);
}

Program read_binary(ByteView bytes) {
  if (!looks_like_binary(bytes))
    refuse("not a vISA binary, which starts with \"{}\"", encoding::magic);
  const Header header = within([] { return "header"; }, [&] { return read_header(bytes); });
  require_tiling(header.parts, bytes.size());
  Program program{header.version};
  for (const Entry& entry : header.entries)
    within([&] { return describe({std::string(entry.name)}, entry.is_kernel); },
           [&] {
             (entry.is_kernel ? program.kernels : program.functions)
                 .push_back(RoutineReader(bytes, entry, header.major_version).read());
           });
  check_program(program);
  return program;
}

} // namespace tenon::visa
