// What `tenon inspect` and `tenon layout` print, on stdout. docs/abi.md and docs/edgetpu.md
// describe the JSON: keys may be added, but never changed or removed.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "abi/kernel_abi.h"
#include "abi/layout.h"
#include "formats/edgetpu/model.h"
#include "formats/program_binary.h"

namespace tenon::cli {

// A type under one rule set.
struct NamedLayout {
  std::string name;
  abi::Rules rules = abi::Rules::OpenCL;
  abi::LayoutRef layout; // Null if the rules cannot express the type.
  std::string refusal;
};

void print_text(const edgetpu::Model& model);
void print_json(const edgetpu::Model& model);

void print_text(const abi::ProgramAbi& program);
void print_json(const abi::ProgramAbi& program, std::string_view format);

void print_text(const formats::ProgramBinary& binary);
void print_json(const formats::ProgramBinary& binary);

// Layouts of one type, side by side.
void print_byte_map(std::span<const NamedLayout> layouts);
void print_json(const NamedLayout& layout);
void print_json(std::span<const NamedLayout> layouts);

// Declarations that give a host the same layouts, which must be of structs or unions.
void print_c_header(std::span<const NamedLayout> layouts);
void print_numpy_module(std::span<const NamedLayout> layouts);

// Words that the text and the JSON share.
std::string_view name_of(abi::ImageAccess access);
std::string_view name_of(abi::AddressSpace space);
std::string_view name_of(formats::BuildGoal kind);
std::string_view name_of(formats::CheckLevel level);

// As a kernel's source has it: "global const float*", "read_only image2d_t".
std::string declared_type(const abi::Argument& argument);

uint64_t size_of(const link::Image& image);

// The argument or variable that a binding is for; empty for an internal resource.
std::string_view name_of(const abi::Binding& binding, const abi::KernelAbi& kernel,
                         const abi::ProgramAbi& program);

} // namespace tenon::cli
