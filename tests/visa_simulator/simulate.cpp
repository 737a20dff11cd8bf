#include "simulate.h"

#include <numeric>

#include "devices/visa/allocations.h"
#include "formats/visa/format.h"

namespace tenon::simulation {
namespace {

using Kind = abi::VisaInput::Kind;

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

std::string declarations() {
  std::string text;
  for (const char* name : {"O", "A", "B"}) {
    text += fmt::format(".decl {}all v_type=G type=ud num_elts=32 align=GRF\n", name);
    using enum isa::Type;
    for (const isa::Type type : {UB, B, UW, W, UD, D, UQ, Q, HF, F, DF})
      text += fmt::format(".decl {0}{1} v_type=G type={1} num_elts={2} alias=<{0}all, 0>\n", name,
                          isa::name_of(type), 128 / isa::size_of(type));
  }
  return text + R"(.decl Luw v_type=G type=uw num_elts=16 align=GRF
.decl Muq v_type=G type=uq num_elts=1 align=qword
.decl Ruq v_type=G type=uq num_elts=1 align=qword
.decl A0 v_type=A num_elts=16
.decl P1 v_type=P num_elts=16
.decl P2 v_type=P num_elts=16
.decl T6 v_type=T num_elts=1
.input Luw offset=32 size=32
.input Muq offset=160 size=8
.input Ruq offset=168 size=8
)";
}

} // namespace

void simulate(const isa::Kernel& kernel, abi::VisaLaunch contract, const runtime::Range& range,
              std::vector<Argument>& arguments, bool has_64_bit_arithmetic) {
  for (uint32_t d = 0; d < 3; ++d)
    contract.inputs.push_back({Kind::LocalId, 32 + 32 * d, 32, d});
  contract.inputs.push_back({Kind::GlobalOffset, 128, 12});
  contract.inputs.push_back({Kind::LocalSize, 140, 12});

  abi::KernelAbi abi;
  Bytes block(8 * arguments.size());
  std::vector<std::unique_ptr<runtime::Memory>> buffers(arguments.size());
  uint64_t local_bytes = 0;
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    const auto& [kind, bytes, offset] = arguments[index];
    abi.arguments.push_back({.kind = kind, .offset = 8 * index, .size = 8});
    if (kind == abi::ArgumentKind::Value) {
      std::ranges::copy(bytes, &block[8 * index]);
      contract.inputs.push_back({Kind::Value, offset, static_cast<uint32_t>(bytes.size()), index});
    } else if (kind == abi::ArgumentKind::Local) {
      local_bytes = bytes.size();
      contract.inputs.push_back({Kind::Local, offset, 4, index});
    } else {
      buffers[index] = devices::visa::allocate_memory(bytes.size());
      std::ranges::copy(bytes, buffers[index]->data());
      devices::visa::store(&block[8 * index], buffers[index]->data());
      contract.inputs.push_back({Kind::Address, offset, 8, index});
      contract.inputs.back().surface = abi.bindings.size();
      abi.bindings.push_back({.argument = index, .offset = 8 * index});
    }
  }
  devices::visa::Launcher(kernel, contract, abi, has_64_bit_arithmetic)
      .run(range, block, local_bytes);
  for (size_t index = 0; index < arguments.size(); ++index)
    if (buffers[index])
      std::memcpy(arguments[index].bytes.data(), buffers[index]->data(),
                  arguments[index].bytes.size());
}

isa::Kernel Snippet::assemble() const {
  std::string body = "mov (M1_NM, 32) Oud= 0x0:ud; or (M1_NM, 1) %cr0= %cr0! 0x4c0:ud; " + code +
                     "; svm_block_st (8) Ruq! Oud.0; ret (M1, 1); " + subroutines + "\n";
  replace_all(body, "; ", "\n");
  for (const char last : std::string_view("bwdqf0")) {
    replace_all(body, {last, '='}, last + std::string("(0,0)<1>"));
    replace_all(body, {last, '*'}, last + std::string("(0,0)<1;1,0>"));
    replace_all(body, {last, '!'}, last + std::string("(0,0)<0;1,0>"));
  }
  const std::string text =
      ".version 4.1\n.kernel \"snippet\"\n" + declarations() + ".function \"main\"\nmain:\n" + body;
  return isa::read_binary(isa::write_binary(isa::parse_text(text, "snippet"))).kernels.at(0);
}

Bytes Snippet::run(const isa::Kernel& kernel) const {
  std::vector<Argument> arguments{{abi::ArgumentKind::Buffer, Bytes(256), 160},
                                  {abi::ArgumentKind::Buffer, Bytes(128), 168}};
  std::iota(arguments[0].bytes.begin(), arguments[0].bytes.end(), 0);
  const abi::Extent size{items, 1, 1};
  simulate(kernel, {.local_bytes = 256, .has_barrier = true}, {.size = size, .group = size},
           arguments, has_64_bit_arithmetic);
  return arguments[1].bytes;
}

} // namespace tenon::simulation
