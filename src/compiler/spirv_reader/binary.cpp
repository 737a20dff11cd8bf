#include "compiler/spirv_reader/binary.h"

#include <fmt/format.h>
#include <llvm/ADT/bit.h>
#include <spirv-tools/libspirv.hpp>

namespace tenon::compiler::spirv {
namespace {

// The OpenCL environments of SPIRV-Tools stop at SPIR-V 1.2, and know few extensions.
constexpr spv_target_env environment = SPV_ENV_UNIVERSAL_1_6;
constexpr size_t header_words = 5;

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

spvtools::MessageConsumer keep_first_error(std::string& problem) {
  return [&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
    if (level <= SPV_MSG_ERROR && problem.empty())
      problem = llvm::StringRef(message).rtrim();
  };
}

} // namespace

std::string Operation::spelling() const {
  const char* name = spvOpcodeString(llvm::to_underlying(opcode));
  return result != 0 ? fmt::format("Op{} %{}", name, result) : fmt::format("Op{}", name);
}

Binary::Binary(ByteView code) : words_(words_of(code)) {
  parse();
  validate();
  for (const Operation& operation : operations_)
    note(operation);
}

void Binary::parse() {
  const auto add = [](void* state, const spv_parsed_instruction_t* parsed) {
    auto& binary = *static_cast<Binary*>(state);
    const uint32_t* start =
        binary.operations_.empty() ? &binary.words_[header_words] : binary.operations_.back().end();
    const size_t skipped = 1 + (parsed->type_id != 0 ? 1 : 0) + (parsed->result_id != 0 ? 1 : 0);
    binary.operations_.push_back({Operands({start, parsed->num_words}).from(skipped),
                                  static_cast<Op>(parsed->opcode), parsed->type_id,
                                  parsed->result_id});
    return SPV_SUCCESS;
  };
  std::string problem;
  spvtools::Context context(environment);
  context.SetMessageConsumer(keep_first_error(problem));
  const spv_result_t result =
      spvBinaryParse(context.CContext(), this, words_.data(), words_.size(), nullptr, add, nullptr);
  require(result == SPV_SUCCESS, "it is invalid: " + problem);
}

// LLVM writes every integer 0 as an OpConstantNull, which older validators refuse as the index of a
// member. So the validator sees an OpConstant in its place.
void Binary::validate() const {
  std::vector<uint32_t> shown;
  const uint32_t* copied = words_.data();
  llvm::SmallVector<Id> integer_types;
  for (const Operation& operation : operations_) {
    if (operation.opcode == Op::OpTypeInt && operation[0] == 32 && integer_types.size() < 2)
      integer_types.push_back(operation.result); // A valid module has one for each sign at most.
    if (operation.opcode != Op::OpConstantNull ||
        !llvm::is_contained(integer_types, operation.type))
      continue;
    shown.insert(shown.end(), copied, operation.end() - 3);
    shown.insert(shown.end(), {4U << spv::WordCountShift | llvm::to_underlying(Op::OpConstant),
                               operation.type, operation.result, 0});
    copied = operation.end();
  }
  shown.insert(shown.end(), copied, words_.data() + words_.size());

  std::string problem;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(keep_first_error(problem));
  const bool is_valid = tools.Validate(shown);
  require(is_valid, "it is invalid: " + problem);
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

} // namespace tenon::compiler::spirv
