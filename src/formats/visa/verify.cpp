// Whether a well-formed program makes sense. Which opcodes and types a platform has is left to
// Intel's finaliser, which does check that.
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "formats/visa/format.h"
#include "formats/visa/print.h"

namespace tenon::visa {
namespace {

constexpr size_t most_faults = 50;

bool is_packed(Type type) {
  return type == Type::V || type == Type::UV || type == Type::VF;
}

bool is_one_of(Opcode opcode, std::initializer_list<Opcode> list) {
  return std::ranges::find(list, opcode) != list.end();
}

// Whether the next instruction can be reached only by a branch.
bool leaves(const Instruction& instruction) {
  using enum Opcode;
  const bool ends_thread =
      is_one_of(instruction.opcode, {RawSends, RawSendsc}) && instruction.flags != 0;
  return instruction.predication.predicate == 0 &&
         (ends_thread || is_one_of(instruction.opcode, {Ret, Fret, Jmp, Goto, Switchjmp}));
}

// What a message needs of a raw operand; 0 where it needs nothing in particular.
struct RawNeed {
  uint64_t bytes = 0;
  uint32_t address_bytes = 0; // Its elements are integers of that size.
};

RawNeed need_of(const Instruction& instruction, const OperandInfo& slot) {
  using enum Opcode;
  const OpcodeInfo& opcode = info(instruction.opcode);
  const uint64_t lanes = instruction.execution.lanes;
  if (opcode.family != Family::Surface && opcode.family != Family::Svm)
    return {};
  if (slot.role == "addresses" || slot.role == "offsets") {
    const uint32_t size = opcode.family == Family::Svm ? 8 : 4;
    return {lanes * size, size};
  }
  const bool is_data = slot.role == "data";
  if (is_one_of(opcode.opcode, {OwordLd, OwordLdUnaligned, OwordSt, SvmBlockLd, SvmBlockSt}))
    return {instruction.blocks * uint64_t{16}};
  if (is_one_of(opcode.opcode, {MediaLd, MediaSt}))
    return {uint64_t{std::get<Number>(instruction.operands[0]).value} *
            std::get<Number>(instruction.operands[1]).value};
  if (is_one_of(opcode.opcode, {SvmGather, SvmScatter}))
    return {lanes * std::max(4, instruction.element_bytes * instruction.blocks)};
  if (is_one_of(opcode.opcode, {QwGather, QwScatter}) ||
      (opcode.opcode == SvmAtomic && instruction.element_bytes == 8))
    return {lanes * 8};
  if (is_data && opcode.options[0].setting == Setting::Channels) // Each starts a new register.
    return {(std::popcount(instruction.channels) - 1) * round_up(lanes * 4, register_bytes) +
            lanes * 4};
  return {lanes * 4};
}

class Verifier {
public:
  Verifier(const Routine& routine, bool is_kernel, const std::set<std::string>& functions,
           std::vector<std::string>& faults)
      : routine_(routine), names_(routine), is_kernel_(is_kernel), functions_(functions),
        faults_(faults), simd_(routine.integer_attribute("SimdSize").value_or(0)) {}

  void run() {
    check_attributes(routine_.attributes, false);
    if (simd_ != 0 && simd_ != 8 && simd_ != 16 && simd_ != 32)
      fault("SimdSize is {}, but must be 8, 16 or 32", simd_);
    if (const int32_t target = routine_.integer_attribute("Target").value_or(0);
        target != 0 && target != 1)
      fault("Target is {}, but must be \"cm\" or \"3d\"", target);
    for (const Table table : all_tables)
      for (size_t row = 0; row < routine_.rows(table).size(); ++row)
        check_variable(table, first_id(table) + row);
    check_inputs();
    check_control_flow();
    find_horizons();
    for_each_instruction([&] { note_writes(); });
    for_each_instruction([&] { check_instruction(); });
  }

private:
  template <class... Args>
  void fault(fmt::format_string<Args...> format, Args&&... arguments) {
    if (faults_.size() >= most_faults)
      return;
    std::string place = describe(routine_, is_kernel_);
    if (at_ != nullptr)
      place += fmt::format(", instruction {} `{}`", position(), to_text(names_, *at_));
    faults_.push_back(place + ": " + fmt::format(format, std::forward<Args>(arguments)...));
  }

  template <class Action>
  void for_each_instruction(const Action& action) {
    for (const Instruction& instruction : routine_.code) {
      at_ = &instruction;
      action();
    }
    at_ = nullptr;
  }

  // Declarations

  void check_attributes(const std::vector<Attribute>& attributes, bool of_variable) {
    std::set<std::string_view> seen;
    for (const Attribute& attribute : attributes) {
      const AttributeInfo* known = find_attribute(attribute.name);
      if (known == nullptr || known->of_variable != of_variable)
        fault("{} is no attribute of a {}", visa::quoted(attribute.name),
              of_variable ? "variable" : "kernel or function");
      else if (!seen.insert(attribute.name).second)
        fault("attribute {} is given twice", attribute.name);
    }
  }

  void check_variable(Table table, uint32_t id) {
    const Variable& variable = routine_.variable(id, table);
    const std::string& name = names_.of(table, id);
    check_attributes(variable.attributes, true);
    if (variable.elements == 0)
      fault("{} has no elements", name);
    if ((table == Table::Predicate && variable.elements > 32) ||
        (table == Table::Address && variable.elements > 16))
      fault("{} has {} elements, but can have at most {}", name, variable.elements,
            table == Table::Predicate ? 32 : 16);
    if (table != Table::General)
      return;
    if (is_packed(variable.type) || variable.type == Type::Bool)
      fault("{} has the type {}, which no variable can have", name, name_of(variable.type));
    roots_.push_back(variable.alias ? root_of(variable.alias->variable) : Root{id});
    if (!variable.alias)
      return;
    roots_.back().offset += variable.alias->offset;
    // Intel's compiler declares aliases that outgrow their base, so operands are checked instead.
    const Variable& base = routine_.variable(roots_.back().id);
    if (roots_.back().offset >= base.bytes())
      fault("alias {} starts at byte {} of {}, which has {}", name, roots_.back().offset,
            names_.of(Table::General, roots_.back().id), base.bytes());
    if (roots_.back().offset % size_of(variable.type) != 0)
      fault("alias {} is not aligned to its type", name);
  }

  void check_inputs() {
    std::vector<Input> inputs = routine_.inputs;
    std::ranges::sort(inputs, {}, &Input::offset);
    const Input* before = nullptr;
    for (const Input& input : inputs) {
      const Variable& variable = routine_.variable(input.id, input.table);
      const std::string& name = names_.of(input.table, input.id);
      const int32_t end = input.offset + static_cast<int32_t>(input.size);
      if (variable.alias || input.id < first_id(input.table))
        fault("input {} is {}", name, variable.alias ? "an alias" : "predefined");
      else if (!writes_[{input.table, input.id}].ends.insert(0).second)
        fault("{} is an input twice", name);
      if (input.size != variable.bytes())
        fault("input {} has the size {}, but its variable has {} bytes", name, input.size,
              variable.bytes());
      if (input.offset < 0 || input.offset % size_of(variable.type) != 0)
        fault("input {} is at offset {}, which is negative or not aligned to its type", name,
              input.offset);
      else if (input.offset % register_bytes != 0 &&
               input.offset % register_bytes + input.size > register_bytes)
        fault("input {} crosses into another register without starting one", name);
      if (before != nullptr && input.offset < before->offset + static_cast<int32_t>(before->size))
        fault("inputs {} and {} overlap", names_.of(before->table, before->id), name);
      if (before == nullptr || end > before->offset + static_cast<int32_t>(before->size))
        before = &input;
    }
  }

  // Control flow

  void check_control_flow() {
    if (routine_.code.empty() || routine_.code.front().opcode != Opcode::Subroutine)
      return fault("the code does not start with .function");
    struct Place {
      size_t subroutine = 0;
      bool is_subroutine = false;
    };
    std::vector<Place> places(routine_.labels.size());
    size_t subroutine = 0;
    for_each_instruction([&] {
      const bool is_subroutine = at_->opcode == Opcode::Subroutine;
      subroutine += is_subroutine ? 1 : 0;
      if (is_subroutine || at_->opcode == Opcode::Label)
        places[std::get<LabelRef>(at_->operands[0]).id] = {subroutine, is_subroutine};
    });

    subroutine = 0;
    bool has_left = true;
    for_each_instruction([&] {
      using enum Opcode;
      if (at_->opcode == Subroutine && (++subroutine, !has_left))
        fault("the code before it does not end with ret or a branch");
      if (!is_one_of(at_->opcode, {File, Loc, LifetimeEnd}))
        has_left = leaves(*at_);
      if (at_->opcode == Fret && is_kernel_)
        fault("a kernel ends with ret");
      if (at_->opcode == Ret && !is_kernel_ && subroutine == 1)
        fault("a function ends with fret");
      if (at_->opcode == Fcall && !functions_.contains(std::get<Symbol>(at_->operands[0]).name))
        fault("the file has no such function");
      if (at_->opcode == Subroutine)
        return;
      for (const Operand& operand : at_->operands) {
        const auto* label = std::get_if<LabelRef>(&operand);
        if (label == nullptr)
          continue;
        const Place& target = places[label->id];
        if (at_->opcode == Call) {
          if (!target.is_subroutine || target.subroutine == 1 || target.subroutine == subroutine)
            fault("a call goes to another subroutine, and not to the first");
        } else if (target.is_subroutine || target.subroutine != subroutine) {
          fault("a branch goes to a block's label in its own subroutine");
        }
      }
    });
    if (!has_left)
      fault("the code does not end with {} or a branch", is_kernel_ ? "ret" : "fret");
  }

  // Values that nothing provides

  struct Root {
    uint32_t id = 0;
    uint64_t offset = 0;
  };

  Root root_of(uint32_t id) const {
    return id < first_id(Table::General) ? Root{id} : roots_[id - first_id(Table::General)];
  }

  using Key = std::pair<Table, uint32_t>;

  struct Writes {
    std::set<size_t> ends;          // The position after each; 0 for an input.
    std::optional<Key> copied_from; // A variable that had no value.
  };

  Key key_of(Table table, uint32_t id) const {
    return {table, table == Table::General ? root_of(id).id : id};
  }

  // The variable that an operand names; for an indirect one, its address.
  std::optional<Key> variable_in(const Operand& operand) const {
    using Result = std::optional<Key>;
    const Overloaded find{
        [&](const General& each) -> Result { return key_of(Table::General, each.variable); },
        [&](const Raw& each) -> Result { return key_of(Table::General, each.variable); },
        [&](const Address& each) -> Result { return Key{Table::Address, each.address}; },
        [&](const Indirect& each) -> Result { return Key{Table::Address, each.address}; },
        [&](const Predicate& each) -> Result { return Key{Table::Predicate, each.id}; },
        [&](const Surface& each) -> Result { return Key{Table::Surface, each.id}; },
        [&](const Sampler& each) -> Result { return Key{Table::Sampler, each.id}; },
        [&]<class Other>(const Other& each) -> Result {
          if constexpr (requires { each.table; })
            return key_of(each.table, each.id);
          return std::nullopt;
        }};
    return std::visit(find, operand);
  }

  // Taking a variable's address, or starting its lifetime, counts as writing it.
  bool defines(size_t index) const {
    const OperandClass kind = class_of(at_->operands[index]);
    return kind == OperandClass::AddressOf || kind == OperandClass::Whole ||
           (info(at_->opcode).operand(index).written && kind != OperandClass::Indirect);
  }

  size_t position() const { return at_ - routine_.code.data(); }

  void note_writes() {
    for (size_t index = 0; index < at_->operands.size(); ++index)
      if (const auto key = variable_in(at_->operands[index]); key && defines(index))
        writes_[*key].ends.insert(position() + 1);
  }

  // Only a branch back, or a subroutine, lets a later instruction run before an earlier one.
  void find_horizons() {
    horizons_.resize(routine_.code.size());
    std::vector<std::optional<size_t>> passed(routine_.labels.size());
    for_each_instruction([&] {
      horizons_[position()] = position();
      if (at_->opcode == Opcode::Label)
        passed[std::get<LabelRef>(at_->operands[0]).id] = position();
      else if (at_->opcode == Opcode::Subroutine && position() != 0)
        horizons_[0] = routine_.code.size();
      else
        for (const Operand& operand : at_->operands)
          if (const auto* label = std::get_if<LabelRef>(&operand); label && passed[label->id])
            horizons_[*passed[label->id]] = std::max(horizons_[*passed[label->id]], position() + 1);
    });
    for (size_t start = 0, end = 0; start < horizons_.size(); start = std::max(end, start + 1)) {
      end = horizons_[start];
      for (size_t inner = start; inner < end; ++inner) // Loops that overlap are one.
        end = std::max(end, horizons_[inner]);
      std::fill(horizons_.begin() + start, horizons_.begin() + end, end);
    }
  }

  // Reports each variable once.
  void require_defined(Key key) {
    const auto [table, id] = key;
    if (id < first_id(table) || id - first_id(table) >= routine_.rows(table).size())
      return;
    Writes& writes = writes_[key];
    if (!writes.ends.empty() && *writes.ends.begin() <= horizons_[position()])
      return;
    const Key origin = writes.copied_from.value_or(key);
    // Intel's compiler copies undefined values to fill in parts of them, so a copy is no use yet.
    const auto* copy =
        at_->opcode == Opcode::Mov ? std::get_if<General>(&at_->operands[0]) : nullptr;
    if (copy != nullptr && table == Table::General &&
        root_of(copy->variable).id >= first_id(table)) {
      Writes& of_copy = writes_[key_of(table, copy->variable)];
      of_copy.ends.erase(position() + 1);
      of_copy.copied_from = origin;
      return;
    }
    fault("the value of {} is used, but it is no input and cannot have been written",
          names_.of(origin.first, origin.second));
    writes.ends.insert(0);
  }

  // Instructions

  void check_instruction() {
    const OpcodeInfo& opcode = info(at_->opcode);
    if (opcode.has_execution())
      check_execution();
    if (at_->predication.predicate != 0) {
      check_predicate(at_->predication.predicate);
      require_defined({Table::Predicate, at_->predication.predicate});
    }
    for (size_t index = 0; index < at_->operands.size(); ++index) {
      slot_ = &opcode.operand(index);
      std::visit([&](const auto& operand) { check(operand); }, at_->operands[index]);
      if (const auto key = variable_in(at_->operands[index]); key && !defines(index))
        require_defined(*key);
    }
    const auto is_predicate = [](const Operand& each) {
      return class_of(each) == OperandClass::Predicate;
    };
    if (opcode.family == Family::Logic && std::ranges::any_of(at_->operands, is_predicate) &&
        !std::ranges::all_of(at_->operands, is_predicate))
      fault("either all operands are predicates or none is");
    if (at_->opcode == Opcode::Mov && is_predicate(at_->operands[1]) && lanes() != 1)
      fault("a predicate is moved as one element");
    if (!opcode.options.empty() && opcode.options[0].setting == Setting::Atomic)
      check_atomic_sources();
  }

  uint32_t lanes() const { return info(at_->opcode).has_execution() ? at_->execution.lanes : 1; }

  void check_execution() {
    const auto [count, first, no_mask] = at_->execution;
    if (first % count != 0)
      fault("{} lanes cannot start at lane {}", count, first);
    else if (!no_mask && simd_ != 0 && first + count > simd_)
      fault("lanes {} to {} are not all within SimdSize={}", first, first + count - 1, simd_);
  }

  void check_predicate(uint32_t id) {
    const uint32_t elements = routine_.variable(id, Table::Predicate).elements;
    if (const uint32_t end = at_->execution.first_lane + lanes(); end > elements)
      fault("{} has {} elements, but {} are needed", names_.of(Table::Predicate, id), elements,
            end);
  }

  void check_atomic_sources() {
    const bool is_unary = at_->atomic == Atomic::Inc || at_->atomic == Atomic::Dec;
    const bool compares = at_->atomic == Atomic::Cmpxchg || at_->atomic == Atomic::FloatCmpxchg;
    for (size_t index = 0; index < at_->operands.size(); ++index) {
      const std::string_view role = info(at_->opcode).operand(index).role;
      if (!role.starts_with("source"))
        continue;
      const bool is_needed = role == "source 0" ? !is_unary : compares;
      if (is_needed != (std::get<Raw>(at_->operands[index]).variable != null_variable))
        fault("{} must {}be %null for this operation", role, is_needed ? "not " : "");
    }
  }

  void check_type(Type type, bool is_immediate = false) {
    const OpcodeInfo& opcode = info(at_->opcode);
    if (opcode.domain != Domain::Any && is_float(type) != (opcode.domain == Domain::Float))
      fault("{} has the type {}, but {} takes {}", slot_->role, name_of(type), opcode.mnemonic,
            opcode.domain == Domain::Float ? "floats" : "integers");
    else if (opcode.family == Family::Svm && size_of(type) != 8 && !is_immediate)
      fault("the address has the type {}, but needs 64 bits", name_of(type));
  }

  void check_modifier(Modifier modifier) {
    const bool is_bitwise =
        is_one_of(at_->opcode, {Opcode::And, Opcode::Or, Opcode::Xor, Opcode::Not});
    if (modifier != Modifier::None && (modifier == Modifier::Not) != is_bitwise)
      fault("{} cannot have the modifier {}", slot_->role,
            modifier_names[static_cast<size_t>(modifier)]);
  }

  // The index of the last element that a region reaches, if it is legal.
  std::optional<uint64_t> check_region(Region region) {
    if (slot_->scalar)
      return 0;
    if (region.horizontal > 4 || (slot_->written && region.horizontal == 0)) {
      fault("{} cannot have the horizontal stride {}", slot_->role, region.horizontal);
      return std::nullopt;
    }
    if (slot_->written)
      return (lanes() - 1) * region.horizontal;
    if (region.width == 0 || region.width > std::min(lanes(), 16U)) {
      fault("{} cannot have the width {} with {} lanes", slot_->role, region.width, lanes());
      return std::nullopt;
    }
    const uint32_t vertical = region.vertical == Region::absent ? 0 : region.vertical;
    return (lanes() / region.width - 1) * vertical + (region.width - 1) * region.horizontal;
  }

  void check_extent(uint32_t id, uint64_t end) {
    const Root root = root_of(id);
    for (const auto& [each, reach] : {std::pair{id, end}, {root.id, root.offset + end}})
      if (const uint64_t bytes = routine_.variable(each).bytes(); reach > bytes)
        return fault("{} needs {} bytes of {}, which has {}", slot_->role, reach,
                     names_.of(Table::General, each), bytes);
  }

  void check_elements(Table table, uint32_t id, uint32_t end) {
    if (const uint32_t elements = routine_.variable(id, table).elements; end > elements)
      fault("{} needs {} elements of {}, which has {}", slot_->role, end, names_.of(table, id),
            elements);
  }

  void check(const General& operand) {
    const std::optional<uint64_t> last = check_region(operand.region);
    check_modifier(operand.modifier);
    if (operand.variable == null_variable)
      return;
    const Type type = routine_.variable(operand.variable).type;
    check_type(type);
    if (last)
      check_extent(operand.variable,
                   operand.row * register_bytes + (operand.column + *last + 1) * size_of(type));
  }

  void check(const Immediate& operand) {
    check_type(operand.type, true);
    const uint32_t bits = 8 * size_of(operand.type);
    if (operand.type == Type::Bool)
      fault("an immediate cannot have the type bool");
    else if (bits < 32 && operand.bits >> bits != 0 &&
             operand.bits >> (bits - 1) != UINT32_MAX >> (bits - 1))
      fault("{:#x} does not fit in the type {}", operand.bits, name_of(operand.type));
    else if (is_packed(operand.type) && lanes() > (operand.type == Type::VF ? 4 : 8))
      fault("a {} immediate has too few elements for {} lanes", name_of(operand.type), lanes());
  }

  void check(const Address& operand) {
    check_elements(Table::Address, operand.address,
                   operand.element + (slot_->written ? lanes() : operand.width));
  }

  void check(const AddressOf& operand) {
    if (operand.offset >= routine_.variable(operand.id, operand.table).bytes())
      fault("offset {} is outside {}", operand.offset, names_.of(operand.table, operand.id));
  }

  void check(const Indirect& operand) {
    check_modifier(operand.modifier);
    check_type(operand.type);
    if (is_packed(operand.type) || operand.type == Type::Bool)
      fault("an indirect operand cannot have the type {}", name_of(operand.type));
    if (operand.offset < -512 || operand.offset > 511)
      fault("an indirect operand's offset is from -512 to 511, not {}", operand.offset);
    if (!check_region(operand.region))
      return;
    const bool has_many =
        !slot_->written && !slot_->scalar && operand.region.vertical == Region::absent;
    check_elements(Table::Address, operand.address,
                   operand.element + (has_many ? lanes() / operand.region.width : 1));
  }

  void check(const Predicate& operand) {
    if (at_->opcode != Opcode::Mov)
      check_predicate(operand.id);
  }

  void check(const State& operand) {
    check_elements(operand.table, operand.id, operand.element + lanes());
  }

  void check(const Raw& operand) {
    const RawNeed need = need_of(*at_, *slot_);
    if (operand.variable == null_variable) {
      if (need.address_bytes != 0 || (slot_->role == "data" && !slot_->written))
        fault("{} cannot be %null", slot_->role);
      return;
    }
    const Type type = routine_.variable(operand.variable).type;
    if (need.address_bytes != 0 && (is_float(type) || size_of(type) != need.address_bytes))
      fault("{} have the type {}, but must be {}-bit integers", slot_->role, name_of(type),
            8 * need.address_bytes);
    // The motion estimator's small operands are copied into its message.
    if ((root_of(operand.variable).offset + operand.offset) % register_bytes != 0 &&
        at_->opcode != Opcode::VmeIme)
      fault("{} must start at a multiple of {} bytes", slot_->role, register_bytes);
    check_extent(operand.variable, operand.offset + std::max<uint64_t>(need.bytes, 1));
  }

  template <class Other>
  void check(const Other& /*operand*/) {}

  const Routine& routine_;
  const Names names_;
  const bool is_kernel_;
  const std::set<std::string>& functions_;
  std::vector<std::string>& faults_;
  const int32_t simd_;
  std::vector<Root> roots_; // What each general variable is a part of, or itself.
  std::map<Key, Writes> writes_;
  std::vector<size_t> horizons_; // For each position, the end of what may run before it.
  const Instruction* at_ = nullptr;
  const OperandInfo* slot_ = nullptr;
};

} // namespace

std::vector<std::string> verify(const Program& program) {
  try {
    check_program(program);
  } catch (const formats::FormatError& error) {
    return {error.what()};
  }
  std::vector<std::string> faults;
  std::set<std::string> functions;
  std::set<std::string> kernels;
  for (const bool is_kernel : {false, true})
    for (const Routine& routine : is_kernel ? program.kernels : program.functions)
      if (!(is_kernel ? kernels : functions).insert(routine.name).second &&
          faults.size() < most_faults)
        faults.push_back(describe(routine, is_kernel) + " is defined twice");
  for (const bool is_kernel : {true, false})
    for (const Routine& routine : is_kernel ? program.kernels : program.functions)
      Verifier(routine, is_kernel, functions, faults).run();
  return faults;
}

} // namespace tenon::visa
