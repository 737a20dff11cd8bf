#include "compiler/targets/visa/spills.h"

#include <cmath>
#include <set>

#include "compiler/targets/visa/values.h"

namespace tenon::compiler::visa {

using namespace code;
using enum Type;

namespace {

// Of 128. The rest is for the finaliser's temporaries and the gaps that its allocator leaves.
constexpr uint64_t usable_registers = 88;
// In instructions. Nothing is gained below it, and variables that are read indirectly stay below.
constexpr uint32_t shortest_spilled_life = 8;
constexpr double turns_of_a_loop = 8;
constexpr uint32_t block_bytes = 16;
constexpr uint32_t max_blocks = 8;

// The id in a general or raw operand; null for others.
template <class AnyOperand>
auto* variable_in(AnyOperand& operand) {
  auto* general = std::get_if<General>(&operand);
  auto* raw = std::get_if<Raw>(&operand);
  return general != nullptr ? &general->variable : raw != nullptr ? &raw->variable : nullptr;
}

uint32_t root_of(const Kernel& kernel, uint32_t id) {
  const std::optional<Alias>& alias = kernel.variable(id).alias;
  return alias ? alias->variable : id;
}

uint32_t room_of(const Variable& variable) {
  return variable.alignment == Alignment::Hword ? round_up(variable.bytes(), register_bytes)
                                                : variable.bytes();
}

// For the temporaries of the finaliser's code for an exact quotient or root.
uint32_t hidden_room(const Kernel& kernel, const Instruction& instruction) {
  constexpr uint32_t temporaries = 6;
  if (instruction.opcode != Opcode::Divm && instruction.opcode != Opcode::Sqrtm)
    return 0;
  return temporaries * room_of(kernel.variable(*variable_in(instruction.operands[0])));
}

// Moves whole variables between registers and a thread's memory, whatever the mask.
class Mover {
public:
  Mover(Assembler& assembler, const Machine& machine) : as_(assembler), machine_(machine) {}

  void start(Place buffer, uint32_t thread_bytes, uint32_t first_byte) {
    const Place offset = as_.scalar(UD);
    as_.compute(Opcode::Mul, offset, UD,
                {as_.source({hw_id_variable}, UD), immediate(UD, thread_bytes)});
    as_.compute(Opcode::Add, offset, UD, {as_.source(offset, UD), immediate(UD, first_byte)});
    start_ = sum(buffer, as_.source(offset, UD));
  }

  void move(Opcode opcode, Place place, uint32_t slot, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes;) {
      const uint32_t blocks = std::bit_floor(std::min((bytes - done) / block_bytes, max_blocks));
      const Place address = sum(start_, immediate(UD, slot + done));
      as_.add(opcode, {}, {as_.source(address, UQ), as_.raw(place.plus(done), UD)}).blocks = blocks;
      done += blocks * block_bytes;
    }
  }

private:
  Place sum(Place address, Operand offset) {
    const Place result = as_.scalar(UQ);
    if (machine_.has_64_bits) {
      const Place wide = as_.scalar(UQ);
      as_.compute(Opcode::Mov, wide, UQ, {std::move(offset)});
      as_.compute(Opcode::Add, result, UQ, {as_.source(address, UQ), as_.source(wide, UQ)});
      return result;
    }
    const Place carry = as_.scalar(UD);
    as_.compute(Opcode::Addc, result, UD,
                {as_.destination(carry, UD), as_.source(address, UD), std::move(offset)});
    as_.compute(Opcode::Add, result.plus(size_of(UD)), UD,
                {as_.source(address.plus(size_of(UD)), UD), as_.source(carry, UD)});
    return result;
  }

  Assembler& as_;
  const Machine& machine_;
  Place start_;
};

} // namespace

// The finaliser lets variables of different widths share a register only if their stretches of
// the code do not overlap, so that is the measure here.
void Spills::find_lives(const Kernel& kernel) {
  std::vector<std::pair<uint32_t, uint32_t>> loops; // The inner ones first.
  std::vector<std::optional<uint32_t>> labels(kernel.labels.size());
  std::vector<int> depth_changes(kernel.code.size());
  for (const auto [position, instruction] : llvm::enumerate(kernel.code)) {
    if (instruction.opcode != Opcode::Label && instruction.opcode != Opcode::Goto)
      continue;
    std::optional<uint32_t>& label = labels[std::get<LabelRef>(instruction.operands[0]).id];
    if (instruction.opcode == Opcode::Label) {
      label = position;
    } else if (label) {
      loops.emplace_back(*label, position);
      ++depth_changes[*label];
      --depth_changes[position];
    }
  }

  lives_.resize(first_id(Table::General) + kernel.rows(Table::General).size());
  int depth = 0;
  for (const auto [position, instruction] : llvm::enumerate(kernel.code)) {
    depth += depth_changes[position];
    for (const Operand& operand : instruction.operands) {
      if (const uint32_t* id = variable_in(operand)) {
        Life& life = lives_[root_of(kernel, *id)];
        life.first = std::min<uint32_t>(life.first, position);
        life.last = position;
        life.traffic += std::pow(turns_of_a_loop, depth);
      }
    }
  }
  for (const Input& input : kernel.inputs) {
    lives_[input.id].first = 0;
    lives_[input.id].is_input = true;
  }
  // What enters or leaves a loop must last through all of its turns.
  for (Life& life : lives_) {
    for (const auto& [start, end] : loops) {
      if (life.first < start && life.last > start)
        life.last = std::max(life.last, end);
      if (life.first < end && life.last > end)
        life.first = std::min(life.first, start);
    }
  }
}

Spills::Spills(const Kernel& kernel) {
  find_lives(kernel);
  std::vector<llvm::SmallVector<uint32_t, 2>> starting(kernel.code.size());
  std::vector<llvm::SmallVector<uint32_t, 2>> ending(kernel.code.size());
  for (uint32_t id = first_id(Table::General); id < lives_.size(); ++id) {
    if (lives_[id].first <= lives_[id].last) {
      starting[lives_[id].first].push_back(id);
      ending[lives_[id].last].push_back(id);
    }
  }
  const auto room = [&](uint32_t id) { return room_of(kernel.variable(id)); };
  const auto rank = [&](uint32_t id) {
    return std::pair(lives_[id].traffic / room(id) / (lives_[id].last - lives_[id].first + 1), id);
  };

  std::set<std::pair<double, uint32_t>> candidates; // The live ones, the cheapest to spill first.
  uint64_t in_use = 0;
  for (const auto [instruction, started, ended] : llvm::zip(kernel.code, starting, ending)) {
    for (const uint32_t id : started) {
      in_use += room(id);
      if (!lives_[id].is_input && lives_[id].last - lives_[id].first >= shortest_spilled_life)
        candidates.insert(rank(id));
    }
    while (in_use + hidden_room(kernel, instruction) > usable_registers * register_bytes &&
           !candidates.empty()) {
      const uint32_t id = candidates.extract(candidates.begin()).value().second;
      in_use -= room(id);
      lives_[id].slot = bytes_;
      bytes_ += round_up(room(id), register_bytes);
    }
    for (const uint32_t id : ended) {
      candidates.erase(rank(id));
      in_use -= lives_[id].slot ? 0 : room(id);
    }
  }
}

void Spills::apply(Kernel& kernel, const abi::VisaLaunch& launch, const Machine& machine) const {
  if (bytes_ == 0)
    return;
  std::vector<Instruction> code = std::exchange(kernel.code, {});
  kernel.code.push_back(code.front());
  Assembler as(kernel, machine.lanes);
  Mover mover(as, machine);
  const auto buffer =
      std::ranges::find(launch.inputs, abi::Resource::PrivateScratch, &abi::VisaInput::resource);
  const uint32_t thread_bytes = launch.private_bytes * launch.simd;
  mover.start({kernel.inputs[buffer - launch.inputs.begin()].id}, thread_bytes,
              thread_bytes - bytes_);

  for (uint32_t position = 1; position < code.size(); ++position) {
    Instruction& instruction = code[position];
    struct Copy {
      Place place;
      uint32_t bytes = 0;
      bool is_written = false;
    };
    std::map<uint32_t, Copy> copies;
    for (const auto [index, operand] : llvm::enumerate(instruction.operands)) {
      uint32_t* id = variable_in(operand);
      const uint32_t root = id != nullptr ? root_of(kernel, *id) : null_variable;
      const Life& life = lives_[root];
      if (!life.slot)
        continue;
      Copy& copy = copies[root];
      if (copy.bytes == 0) {
        copy.bytes = round_up(kernel.variable(root).bytes(), register_bytes);
        copy.place = as.registers(UD, copy.bytes / size_of(UD));
        // Even a write needs the old value: idle lanes must keep theirs.
        if (position != life.first)
          mover.move(Opcode::SvmBlockLd, copy.place, *life.slot, copy.bytes);
      }
      copy.is_written |= info(instruction.opcode).operand(index).written;
      *id = as.raw(copy.place, kernel.variable(*id).type).variable;
    }
    kernel.code.push_back(std::move(instruction));
    for (const auto& [root, copy] : copies)
      if (copy.is_written)
        mover.move(Opcode::SvmBlockSt, copy.place, *lives_[root].slot, copy.bytes);
  }
}

} // namespace tenon::compiler::visa
