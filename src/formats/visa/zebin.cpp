#include "formats/visa/zebin.h"

#include <algorithm>
#include <cstring>

#include <elf.h>
#include <fmt/ranges.h>

#include "abi/bindings.h"
#include "formats/visa/launch.h"
#include "formats/visa/structure.h"

namespace tenon::visa {
namespace {

using Kind = abi::VisaInput::Kind;

bool has_any(const Kernel& kernel, std::initializer_list<Opcode> opcodes) {
  return std::ranges::find_first_of(kernel.code, opcodes, {}, &Instruction::opcode) !=
         kernel.code.end();
}

// For a kernel from elsewhere. Three registers after %r0 are taken for the local ids, as Intel's
// compiler has them, and every other input for an argument.
abi::VisaLaunch plain_launch(const Kernel& kernel) {
  abi::VisaLaunch launch;
  launch.simd = kernel.integer_attribute("SimdSize").value_or(0);
  if (launch.simd != 8 && launch.simd != 16)
    refuse("a zebin needs the attribute SimdSize, as 8 or 16");
  launch.local_bytes = std::clamp(kernel.integer_attribute("SLMSize").value_or(0), 0, 64) * 1024;
  launch.has_barrier = has_any(kernel, {Opcode::Barrier, Opcode::SbarrierWait});
  const auto is_local_id = [](const Input& input) {
    return input.offset < static_cast<int32_t>(abi::visa_cross_thread_offset) &&
           input.offset % register_bytes == 0 && input.size >= 16;
  };
  const bool has_local_ids =
      std::ranges::count_if(kernel.inputs, [&](const Input& input) {
        return is_local_id(input) && size_of(kernel.variable(input.id, input.table).type) == 2;
      }) == 3;
  for (uint32_t index = 0; const Input& input : kernel.inputs) {
    if (input.offset < static_cast<int32_t>(register_bytes))
      continue; // A view of %r0.
    const auto offset = static_cast<uint32_t>(input.offset);
    launch.inputs.push_back(has_local_ids && offset < abi::visa_cross_thread_offset
                                ? abi::VisaInput{Kind::LocalId, offset, input.size}
                                : abi::VisaInput{Kind::Value, offset, input.size, index++});
  }
  return launch;
}

bool is_argument(const abi::VisaInput& input) {
  return input.kind == Kind::Value || input.kind == Kind::Local ||
         (input.kind == Kind::Address && input.resource == abi::Resource::Argument);
}

// A list of maps within a kernel's entry, which is left out if it is empty.
class YamlList {
public:
  explicit YamlList(std::string_view key) : key_(key) {}

  template <class Value>
  YamlList& item(std::string_view key, const Value& value) {
    text_ += fmt::format("      - {}: {}\n", key, value);
    return *this;
  }
  template <class Value>
  YamlList& with(std::string_view key, const Value& value) {
    text_ += fmt::format("        {}: {}\n", key, value);
    return *this;
  }

  std::string text() const { return text_.empty() ? "" : fmt::format("    {}:\n{}", key_, text_); }

private:
  std::string_view key_;
  std::string text_;
};

class Payload {
public:
  Payload(const abi::VisaLaunch& launch, std::vector<std::string>& notes) : notes_(notes) {
    for (const abi::VisaInput& input : launch.inputs) {
      if (is_argument(input))
        next_argument_ = std::max(next_argument_, input.index + 1);
      if (input.kind == Kind::LocalId)
        start_ = abi::visa_cross_thread_offset;
    }
    if (start_ > register_bytes)
      per_thread_.item("arg_type", "local_id")
          .with("offset", 0)
          .with("size", start_ - register_bytes);
    for (const abi::VisaInput& input : launch.inputs)
      if (input.kind != Kind::LocalId)
        add(input);
  }

  std::string text() const { return arguments_.text() + per_thread_.text() + surfaces_.text(); }

private:
  YamlList& item(std::string_view type, const abi::VisaInput& input) {
    if (input.offset < start_)
      refuse("the input at offset {} lies among the local ids", input.offset);
    return arguments_.item("arg_type", type)
        .with("offset", input.offset - start_)
        .with("size", input.size);
  }

  static YamlList& pointer(YamlList& item, uint32_t index, const char* mode, const char* space) {
    return item.with("arg_index", index)
        .with("addrmode", mode)
        .with("addrspace", space)
        .with("access_type", "readwrite");
  }

  void add(const abi::VisaInput& input) {
    constexpr std::pair<Kind, const char*> from_the_driver[] = {
        {Kind::GlobalOffset, "global_id_offset"},
        {Kind::LocalSize, "local_size"},
        {Kind::EnqueuedLocalSize, "enqueued_local_size"},
        {Kind::GroupCount, "group_count"},
        {Kind::GlobalSize, "global_size"},
        {Kind::WorkDim, "work_dimensions"}};
    for (const auto& [kind, type] : from_the_driver)
      if (input.kind == kind)
        item(type, input);
    if (input.kind == Kind::Value)
      item("arg_byvalue", input)
          .with("arg_index", input.index)
          .with("source_offset", input.source_offset);
    else if (input.kind == Kind::Local)
      pointer(item("arg_bypointer", input), input.index, "slm", "local")
          .with("slm_alignment", abi::base_alignment);
    else if (input.kind == Kind::Address && input.resource == abi::Resource::PrivateScratch)
      item("private_base_stateless", input);
    else if (input.kind == Kind::Address)
      add_buffer(input);
  }

  void add_buffer(const abi::VisaInput& input) {
    uint32_t index = input.index;
    if (!is_argument(input)) {
      index = next_argument_++;
      notes_.push_back(fmt::format(
          "the host must pass Tenon's {} buffer{} as argument {}", abi::name_of(input.resource),
          input.resource == abi::Resource::Variable ? fmt::format(" {}", input.index) : "", index));
    }
    if (input.surface) {
      pointer(arguments_.item("arg_type", "arg_bypointer").with("offset", 0).with("size", 0), index,
              "stateful", "global");
      surfaces_.item("bti_value", *input.surface).with("arg_index", index);
    }
    pointer(item("arg_bypointer", input), index, "stateless", "global");
  }

  std::vector<std::string>& notes_;
  uint32_t start_ = register_bytes; // Of what all threads share.
  uint32_t next_argument_ = 0;
  YamlList arguments_{"payload_arguments"};
  YamlList per_thread_{"per_thread_payload_arguments"};
  YamlList surfaces_{"binding_table_indices"};
};

std::string environment_yaml(const Kernel& kernel, const abi::VisaLaunch& launch) {
  std::string text =
      fmt::format("    execution_env:\n      grf_count: 128\n      simd_size: {}\n", launch.simd);
  // The finaliser reuses r0, which a thread that is interrupted would need.
  text += "      disable_mid_thread_preemption: true\n";
  if (launch.has_barrier)
    text += "      barrier_count: 1\n";
  if (launch.local_bytes != 0)
    text += fmt::format("      slm_size: {}\n", launch.local_bytes);
  if (launch.required_group_size)
    text += fmt::format("      required_work_group_size: [ {} ]\n",
                        fmt::join(*launch.required_group_size, ", "));
  if (calls_functions(kernel))
    text += "      has_stack_calls: true\n";
  return text;
}

std::string memory_yaml(const abi::VisaLaunch& launch, uint32_t spill_bytes) {
  YamlList buffers("per_thread_memory_buffers");
  if (launch.private_bytes != 0)
    buffers.item("type", "global")
        .with("usage", "private_space")
        .with("size", uint64_t{launch.private_bytes} * launch.simd);
  if (spill_bytes != 0)
    buffers.item("type", "scratch").with("usage", "single_space").with("size", spill_bytes);
  return buffers.text();
}

} // namespace

bool calls_functions(const Kernel& kernel) {
  return has_any(kernel, {Opcode::Fcall, Opcode::Ifcall, Opcode::Faddr});
}

std::vector<std::string> ZebinWriter::add(const Kernel& kernel, FinishedKernel finished) {
  // The driver's YAML reader knows no escapes.
  if (std::ranges::any_of(kernel.name, [](uint8_t each) {
        return each < ' ' || each == '\'' || each == '\\' || each == 0x7f;
      }))
    refuse("a zebin cannot hold the name {}", visa::quoted(kernel.name));
  std::vector<std::string> notes;
  std::optional<abi::VisaLaunch> launch = read_launch(kernel);
  if (!launch) {
    launch = plain_launch(kernel);
    notes.emplace_back("it does not say what its inputs are, so each but the local ids is an "
                       "argument that is passed by value");
  }
  if (finished.spill_bytes != 0)
    notes.push_back(fmt::format("each thread spills {} bytes of registers", finished.spill_bytes));
  kernels_yaml_ +=
      fmt::format("  - name: '{}'\n{}{}{}", kernel.name, environment_yaml(kernel, *launch),
                  Payload(*launch, notes).text(), memory_yaml(*launch, finished.spill_bytes));
  // The hardware fetches instructions ahead, past the last one.
  finished.code.resize(round_up(finished.code.size(), 64) + 128);
  code_.push_back(
      {".text." + kernel.name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, std::move(finished.code)});
  return notes;
}

Bytes ZebinWriter::finish() const {
  constexpr uint16_t intel_graphics = 205;
  constexpr uint32_t ze_info_type = 0xff000011;
  struct ProductNote {
    Elf64_Nhdr header{8, 4, 1};
    char owner[8] = "IntelGT";
    uint32_t product;
  };

  std::vector<Section> sections = code_;
  const std::string yaml = fmt::format("---\nversion: '1.15'\nkernels:\n{}...\n", kernels_yaml_);
  sections.push_back({".ze_info", ze_info_type, 0, {yaml.begin(), yaml.end()}});
  sections.push_back({".note.intelgt.compat", SHT_NOTE});
  append_object(sections.back().contents, ProductNote{.product = platform_.product});
  sections.push_back({".strtab", SHT_STRTAB, 0, {0}});
  if (sections.size() >= SHN_LORESERVE - 1)
    refuse("{} kernels are too many for a zebin", code_.size());

  // Each section's name is there before the last, which holds them, is copied.
  Bytes& names = sections.back().contents;
  Bytes file(sizeof(Elf64_Ehdr));
  Bytes headers(sizeof(Elf64_Shdr));
  for (const Section& section : sections) {
    const auto name = static_cast<uint32_t>(names.size());
    names.insert(names.end(), section.name.c_str(), section.name.c_str() + section.name.size() + 1);
    append_object(headers, Elf64_Shdr{.sh_name = name,
                                      .sh_type = section.type,
                                      .sh_flags = section.flags,
                                      .sh_offset = file.size(),
                                      .sh_size = section.contents.size()});
    file.insert(file.end(), section.contents.begin(), section.contents.end());
    file.resize(round_up(file.size(), 8));
  }
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0, 1},
      .e_type = ET_REL,
      .e_machine = intel_graphics,
      .e_version = EV_CURRENT,
      .e_shoff = file.size(),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<uint16_t>(sections.size() + 1),
      .e_shstrndx = static_cast<uint16_t>(sections.size())};
  std::memcpy(file.data(), &header, sizeof header);
  file.insert(file.end(), headers.begin(), headers.end());
  return file;
}

} // namespace tenon::visa
