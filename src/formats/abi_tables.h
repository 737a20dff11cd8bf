// The kernel ABI to and from its FlatBuffers tables (abi.fbs). The tables must have passed a
// verifier. Each unpack throws FormatError unless every index and offset in its result is in range.
#pragma once

#include "abi/cpu_entry.h"
#include "abi/kernel_abi.h"
#include "abi/variant.h"
#include "formats/abi_generated.h"
#include "formats/flat.h"

namespace tenon::formats {

flat::Offset<schema::KernelAbi> pack(flat::Builder& builder, const abi::KernelAbi& kernel);
flat::Offset<schema::ProgramAbi> pack(flat::Builder& builder, const abi::ProgramAbi& program);
flat::Offset<schema::Variant> pack(flat::Builder& builder, const abi::Variant& variant);
flat::Offset<schema::CpuFootprint> pack(flat::Builder& builder, const abi::CpuFootprint& footprint);
flat::Offset<schema::GpuFootprint> pack(flat::Builder& builder, const abi::GpuFootprint& footprint);

abi::KernelAbi unpack(const schema::KernelAbi& table);
abi::ProgramAbi unpack(const schema::ProgramAbi& table);
abi::Variant unpack(const schema::Variant& table);
abi::CpuFootprint unpack(const schema::CpuFootprint& table);
abi::GpuFootprint unpack(const schema::GpuFootprint& table);

} // namespace tenon::formats
