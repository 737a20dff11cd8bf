#include "compiler/spirv_reader/binary.h"

#include <fmt/format.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/bit.h>
#include <spirv-tools/libspirv.hpp>
#include <spirv/unified1/OpenCL.std.h>

namespace tenon::compiler::spirv_reader {
namespace {

// The OpenCL environments of SPIRV-Tools stop at SPIR-V 1.2, and know few extensions.
constexpr spv_target_env environment = SPV_ENV_UNIVERSAL_1_6;
constexpr size_t header_words = 5;

using Words = llvm::SmallVector<uint32_t, 4>;

std::vector<uint32_t> words_of(ByteView code) {
  require(code.size() <= max_module_bytes,
          "it is larger than the limit of " + llvm::Twine(max_module_bytes >> 20) + " MiB");
  std::vector<uint32_t> words(code.size() / 4);
  std::ranges::copy(code.first(words.size() * 4), reinterpret_cast<uint8_t*>(words.data()));
  if (!words.empty() && words[0] == llvm::byteswap(spv::MagicNumber))
    for (uint32_t& word : words)
      word = llvm::byteswap(word);
  require(!words.empty() && words[0] == spv::MagicNumber,
          "it does not start with SPIR-V's magic number");
  require(words.size() > header_words && code.size() % 4 == 0, "it is cut short");
  return words;
}

std::vector<Operation> split(const std::vector<uint32_t>& words) {
  std::vector<Operation> operations;
  for (llvm::ArrayRef rest = llvm::ArrayRef(words).drop_front(header_words); !rest.empty();) {
    const size_t length = rest.front() >> spv::WordCountShift;
    require(length != 0 && length <= rest.size(), "an instruction is cut short");
    const Operands whole(rest.take_front(length));
    const auto opcode = static_cast<Op>(whole[0] & spv::OpCodeMask);
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(opcode, &has_result, &has_type);
    const size_t result_word = has_type ? 2 : 1;
    operations.push_back({whole.from(has_result ? result_word + 1 : 1), opcode,
                          has_type ? whole[1] : 0, has_result ? whole[result_word] : 0});
    rest = rest.drop_front(length);
  }
  return operations;
}

bool is_debug_set(llvm::StringRef name) {
  return name.starts_with("NonSemantic.") || name == "OpenCL.DebugInfo.100" || name == "DebugInfo";
}

// Copies a module, but for the operations that `replace` gives other words for, or none.
template <class Replace>
std::vector<uint32_t> edited(const std::vector<uint32_t>& words, const Replace& replace) {
  std::vector<uint32_t> copy(words.begin(), words.begin() + header_words);
  const uint32_t* start = words.data() + header_words;
  for (const Operation& op : split(words)) {
    if (const std::optional<Words> replacement = replace(op))
      llvm::append_range(copy, *replacement);
    else
      copy.insert(copy.end(), start, op.end());
    start = op.end();
  }
  return copy;
}

Words encoded(Op opcode, Words operands) {
  const uint32_t length = operands.size() + 1;
  operands.insert(operands.begin(), length << spv::WordCountShift | llvm::to_underlying(opcode));
  return operands;
}

// Takes out two things that compilers write and validators refuse, neither of which changes code:
// debug instructions, and LLVM's OpConstantNull for the index of a struct's first member.
std::vector<uint32_t> tidied(const std::vector<uint32_t>& words) {
  llvm::DenseSet<uint64_t> debug_sets;
  llvm::DenseSet<uint64_t> index_types;
  return edited(words, [&](const Operation& op) -> std::optional<Words> {
    if (op.opcode == Op::OpExtInstImport && is_debug_set(op.text(0)))
      debug_sets.insert(op.result);
    if (op.opcode == Op::OpTypeInt && op[0] == 32)
      index_types.insert(op.result);
    if (op.opcode == Op::OpConstantNull && index_types.contains(op.type))
      return encoded(Op::OpConstant, {op.type, op.result, 0});
    if (op.opcode == Op::OpExtInst && debug_sets.contains(op[0]))
      return Words();
    return std::nullopt;
  });
}

// LLVM's format points to an array of characters, and older validators want a pointer to the first.
// We check printf's operands ourselves.
std::vector<uint32_t> without_printf(const std::vector<uint32_t>& words) {
  return edited(words, [](const Operation& op) -> std::optional<Words> {
    if (op.opcode == Op::OpExtInst && op[1] == OpenCLLIB::Printf)
      return encoded(Op::OpUndef, {op.type, op.result});
    return std::nullopt;
  });
}

void validate(const std::vector<uint32_t>& words) {
  std::string problem;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(
      [&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
        if (level <= SPV_MSG_ERROR && problem.empty())
          problem = llvm::StringRef(message).rtrim();
      });
  const bool is_valid = tools.Validate(words);
  require(is_valid, "it is invalid: " + problem);
}

} // namespace

std::string Operation::spelling() const {
  const char* name = spvOpcodeString(llvm::to_underlying(opcode));
  return result != 0 ? fmt::format("Op{} %{}", name, result) : fmt::format("Op{}", name);
}

Binary::Binary(ByteView code) : words_(tidied(words_of(code))), operations_(split(words_)) {
  validate(without_printf(words_));
  for (const Operation& operation : operations_)
    note(operation);
}

void Binary::note(const Operation& operation) {
  if (operation.result != 0)
    definitions_[operation.result] = &operation;
  switch (operation.opcode) {
  case Op::OpMemoryModel:
    require(operation.as<spv::MemoryModel>(1) == spv::MemoryModel::OpenCL,
            "it is a shader, not a module for OpenCL");
    break;
  case Op::OpName:
    names_[operation[0]] = operation.text(1);
    break;
  case Op::OpMemberName:
    member_names_[{operation[0], operation[1]}] = operation.text(2);
    break;
  case Op::OpDecorate:
  case Op::OpDecorateId:
    decorations_[operation[0]].push_back(operation.from(1));
    break;
  case Op::OpGroupDecorate: {
    const auto group = decorations_.lookup(operation[0]);
    for (const Id target : operation.from(1))
      decorations_[target].append(group);
    break;
  }
  default:
    break;
  }
}

const Operation& Binary::definition(Id id) const {
  const Operation* found = definitions_.lookup(id);
  require(found != nullptr, "%" + llvm::Twine(id) + " is not defined");
  return *found;
}

llvm::SmallVector<Operands, 1> Binary::decorations(Id id, spv::Decoration kind) const {
  llvm::SmallVector<Operands, 1> found;
  if (const auto all = decorations_.find(id); all != decorations_.end())
    for (const Operands& decoration : all->second)
      if (decoration.as<spv::Decoration>(0) == kind)
        found.push_back(decoration.from(1));
  return found;
}

std::optional<Operands> Binary::decoration(Id id, spv::Decoration kind) const {
  const auto found = decorations(id, kind);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

} // namespace tenon::compiler::spirv_reader
