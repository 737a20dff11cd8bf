#include "compiler/targets/cpu/object_image.h"

#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/LEB128.h>

#include "link/debug_object.h"

namespace tenon::compiler::cpu {

using namespace llvm;
using namespace llvm::object;

namespace {

// `jmp *0(%rip)`, then the address. It lets calls reach an import at any distance.
constexpr std::array<uint8_t, 14> import_stub{0xFF, 0x25};
constexpr uint64_t stub_address_offset = 6;

struct Place {
  uint32_t segment = 0;
  uint64_t offset = 0;
};

class ImageBuilder {
public:
  ImageBuilder(const ELFObjectFileBase& file, Diagnostics& diagnostics)
      : file_(file), diagnostics_(diagnostics) {}

  LoadableCode build(bool has_debug_info) {
    for (const ELFSectionRef section : file_.sections()) {
      if ((section.getFlags() & ELF::SHF_ALLOC) != 0)
        add_section(section);
      else if (cantFail(section.getName()) == ".stack_sizes")
        add_stack_sizes(arrayRefFromStringRef(cantFail(section.getContents())));
    }
    for (const ELFSymbolRef symbol : file_.symbols())
      if (symbol.getELFType() == ELF::STT_FUNC &&
          cantFail(symbol.getSection()) != file_.section_end())
        symbol_number(symbol);
    for (const SectionRef section : file_.sections()) {
      const section_iterator patched = cantFail(section.getRelocatedSection());
      if (patched != file_.section_end() && sections_.contains(patched->getIndex()))
        for (const ELFRelocationRef relocation : section.relocations())
          add_relocation(relocation, sections_.at(patched->getIndex()));
    }
    if (has_debug_info)
      add_debug_object();
    return std::move(code_);
  }

private:
  Place append(link::Access access, ByteView bytes, uint64_t size, uint64_t alignment) {
    std::vector<link::Segment>& segments = code_.image.segments;
    auto segment =
        find_if(segments, [&](const link::Segment& each) { return each.access == access; });
    if (segment == segments.end())
      segment = segments.insert(segment, {.access = access});
    segment->alignment = std::max<uint32_t>(segment->alignment, alignment);
    const uint64_t offset = round_up(segment->bytes.size(), alignment);
    segment->bytes.resize(offset + size);
    std::ranges::copy(bytes, segment->bytes.begin() + static_cast<ptrdiff_t>(offset));
    return {static_cast<uint32_t>(segment - segments.begin()), offset};
  }

  // Kernels have no writable data of their own: a writable section only awaits relocations.
  void add_section(const ELFSectionRef& section) {
    const ArrayRef<uint8_t> bytes = section.isVirtual()
                                        ? ArrayRef<uint8_t>()
                                        : arrayRefFromStringRef(cantFail(section.getContents()));
    sections_[section.getIndex()] =
        append(section.isText() ? link::Access::ReadExecute : link::Access::Read, bytes,
               section.getSize(), section.getAlignment().value());
  }

  // Each entry is a function's address, and then its frame's size.
  void add_stack_sizes(ArrayRef<uint8_t> entries) {
    while (entries.size() > sizeof(uint64_t)) {
      unsigned length = 0;
      code_.stack_bytes += decodeULEB128(entries.data() + sizeof(uint64_t), &length);
      entries = entries.drop_front(sizeof(uint64_t) + length);
    }
  }

  void add_debug_object() {
    const ArrayRef<uint8_t> bytes = arrayRefFromStringRef(file_.getData());
    const Place object = append(link::Access::Read, bytes, bytes.size(), 8);
    add_symbol(
        {std::string(link::debug_object_symbol), object.segment, object.offset, bytes.size()});
    const uint64_t headers = cast<ELF64LEObjectFile>(file_).getELFFile().getHeader().e_shoff;
    for (const auto& [index, place] : sections_) {
      const uint64_t field =
          headers + index * sizeof(ELF::Elf64_Shdr) + offsetof(ELF::Elf64_Shdr, sh_addr);
      code_.image.relocations.push_back(
          {.symbol =
               add_symbol({"tenon.section" + std::to_string(index), place.segment, place.offset}),
           .segment = object.segment,
           .bit_offset = 8 * (object.offset + field)});
    }
  }

  uint32_t add_symbol(link::Symbol symbol) {
    code_.image.symbols.push_back(std::move(symbol));
    return code_.image.symbols.size() - 1;
  }

  // For an import, this is its stub, and the import itself is the symbol before.
  uint32_t symbol_number(const ELFSymbolRef& symbol) {
    if (const auto known = symbols_.find(symbol); known != symbols_.end())
      return known->second;
    const std::string name = cantFail(symbol.getName()).str();
    const section_iterator section = cantFail(symbol.getSection());
    if (section != file_.section_end()) {
      const Place start = sections_.at(section->getIndex());
      return symbols_[symbol] =
                 add_symbol({name, start.segment, start.offset + cantFail(symbol.getValue()),
                             symbol.getSize()});
    }
    const Place stub = append(link::Access::ReadExecute, import_stub, import_stub.size(), 16);
    code_.image.relocations.push_back({.symbol = add_symbol({name}),
                                       .segment = stub.segment,
                                       .bit_offset = 8 * (stub.offset + stub_address_offset)});
    return symbols_[symbol] =
               add_symbol({name + "@stub", stub.segment, stub.offset, import_stub.size()});
  }

  void add_relocation(const ELFRelocationRef& source, Place section) {
    link::Relocation relocation{.symbol = symbol_number(*source.getSymbol()),
                                .segment = section.segment,
                                .addend = cantFail(source.getAddend()),
                                .bit_offset = 8 * (section.offset + source.getOffset())};
    switch (source.getType()) {
    case ELF::R_X86_64_64:
      break;
    case ELF::R_X86_64_GOTPCREL:
    case ELF::R_X86_64_GOTPCRELX:
    case ELF::R_X86_64_REX_GOTPCRELX:
      relocation.addend += stub_address_offset; // Only imports are reached through a table.
      [[fallthrough]];
    case ELF::R_X86_64_PC32:
    case ELF::R_X86_64_PLT32:
      relocation.width = 32;
      relocation.relative = true;
      break;
    default:
      diagnostics_.error("internal: unexpected relocation type " + Twine(source.getType()));
    }
    code_.image.relocations.push_back(relocation);
  }

  const ELFObjectFileBase& file_;
  Diagnostics& diagnostics_;
  LoadableCode code_;
  std::map<uint64_t, Place> sections_;
  std::map<SymbolRef, uint32_t> symbols_;
};

} // namespace

LoadableCode image_from_object(ByteView object, bool has_debug_info, Diagnostics& diagnostics) {
  const MemoryBufferRef buffer(toStringRef(ArrayRef(object.data(), object.size())), "kernel");
  const std::unique_ptr<ObjectFile> file = cantFail(ObjectFile::createELFObjectFile(buffer));
  return ImageBuilder(cast<ELFObjectFileBase>(*file), diagnostics).build(has_debug_info);
}

} // namespace tenon::compiler::cpu
