#include "compiler/targets/spirv/writer.h"

namespace tenon::compiler::spirv {

using namespace llvm;
using enum spv::Op;

namespace {

constexpr uint32_t version = 0x10500;
constexpr size_t max_string_bytes = 250'000; // An instruction has at most 65,535 words.

void append_instruction(Words& words, spv::Op op, const Words& operands) {
  words.emplace_back((operands.size() + 1) << spv::WordCountShift | to_underlying(op));
  append_range(words, operands);
}

Words with_text(Words words, StringRef text) {
  Writer::append_text(words, text);
  return words;
}

} // namespace

void Writer::add(Section section, spv::Op op, const Words& operands) {
  append_instruction(words(section), op, operands);
}

Id Writer::declare(spv::Op op, Id type, const Words& operands) {
  return declare(op, type, operands, 0, [](Id) {});
}

Id Writer::declare(spv::Op op, Id type, const Words& operands, uint32_t variety,
                   function_ref<void(Id)> if_new) {
  Words key{op, type, variety};
  append_range(key, operands);
  const auto [known, is_new] = declared_.try_emplace(std::move(key), next_id_);
  const Id id = known->second;
  if (is_new) {
    Words all = type != 0 ? Words{type, new_id()} : Words{new_id()};
    append_range(all, operands);
    add(Section::Globals, op, all);
    if_new(id);
  }
  return id;
}

Id Writer::specialization(uint32_t number, Id type, Word initial) {
  return declare(OpSpecConstant, type, {initial_values_.try_emplace(number, initial).first->second},
                 number, [&](Id id) { decorate({id, spv::Decoration::SpecId, number}); });
}

void Writer::require(spv::Capability capability, StringRef extension) {
  capabilities_.insert(capability);
  if (!extension.empty())
    require(extension);
}

void Writer::append_text(Words& words, StringRef text) {
  for (size_t start = 0; start <= text.size(); start += sizeof(uint32_t)) {
    uint32_t word = 0;
    const StringRef part = text.substr(start, sizeof word);
    std::memcpy(&word, part.data(), part.size());
    words.emplace_back(word);
  }
}

void Writer::add_string(StringRef ascii) {
  for (; !ascii.empty(); ascii = ascii.substr(max_string_bytes))
    add(Section::Strings, OpString, with_text({new_id()}, ascii.take_front(max_string_bytes)));
}

std::vector<uint32_t> Writer::finish() const {
  Words all{spv::MagicNumber, version, 0, next_id_, 0};
  for (const spv::Capability capability : capabilities_)
    append_instruction(all, OpCapability, {capability});
  for (const StringRef extension : extensions_)
    append_instruction(all, OpExtension, with_text({}, extension));
  append_instruction(all, OpExtInstImport, with_text({glsl}, "GLSL.std.450"));
  append_instruction(all, OpMemoryModel,
                     {spv::AddressingModel::PhysicalStorageBuffer64, spv::MemoryModel::Vulkan});
  for (const Words& section : sections_)
    append_range(all, section);
  std::vector<uint32_t> result;
  append_range(result, map_range(all, std::mem_fn(&Word::value)));
  return result;
}

} // namespace tenon::compiler::spirv
