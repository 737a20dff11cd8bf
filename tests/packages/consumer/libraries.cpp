#include <array>
#include <iostream>

#include <abi/layout.h>
#include <formats/edgetpu/dense.h>
#include <formats/edgetpu/request.h>
#include <link/linker.h>

namespace tenon {

static void show() {
  const auto id = std::make_shared<abi::Type>();
  const auto position = std::make_shared<abi::Type>(
      abi::Type{.kind = abi::TypeKind::Vector, .scalar = abi::Scalar::F32, .count = 3});
  const auto particle = std::make_shared<abi::Type>(
      abi::Type{.kind = abi::TypeKind::Struct, .fields = {{"id", id}, {"position", position}}});
  std::cout << abi::lay_out(particle)->size << ' '
            << abi::lay_out(particle, abi::Rules::X86_64)->size;

  std::array<uint8_t, 8> code{};
  const auto plan = std::make_shared<const link::PatchPlan>(
      std::vector<std::string>{"table"}, std::vector<uint64_t>{code.size()},
      std::array{link::Relocation{.addend = 0x34, .bit_offset = 8, .width = 16}});
  link::Linker linker(plan, std::array{std::span<uint8_t>(code)});
  linker.bind(plan->id_of("table"), 0x1200);
  std::cout << std::hex << " 0x" << (code[2] * 256 + code[1]);

  try {
    edgetpu::read_model(code);
  } catch (const formats::FormatError&) {
    std::cout << " refused\n";
  }
}

} // namespace tenon

int main() {
  tenon::show();
}
