#include "formats/program_binary.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "formats/abi_tables.h"
#include "formats/digest.h"
#include "formats/image_tables.h"
#include "formats/program_binary_generated.h"

namespace tenon::formats {
namespace {

// A transfer as text would change the first byte or the line end.
constexpr std::array<uint8_t, 8> magic{0x89, 'T', 'E', 'N', 'O', 'N', '\r', '\n'};

struct Header {
  std::array<uint8_t, 8> magic;
  uint32_t version;
  uint32_t reserved;
  uint64_t body_size;
  Digest checksum; // Of the fields above, and then the body.
};
static_assert(sizeof(Header) == 40 && std::endian::native == std::endian::little);

Digest checksum_of(const Header& header, ByteView body) {
  return digest_of({object_bytes(header).first(offsetof(Header, checksum)), body});
}

flat::Offset<schema::NativeImage> pack_image(flat::Builder& builder, const NativeImage& native) {
  const auto target = builder.CreateString(native.target);
  const auto needs = builder.CreateVectorOfStrings(native.needs);
  const auto variant = pack(builder, native.variant);
  const auto image = pack(builder, native.image);
  const auto footprint = pack(builder, native.footprint);
  const auto gpu_footprint = pack(builder, native.gpu_footprint);
  return schema::CreateNativeImage(builder, native.kernel, target, native.revision, needs, variant,
                                   image, footprint, builder.CreateVector(native.gpu_code),
                                   gpu_footprint);
}

NativeImage unpack_image(const schema::NativeImage& table) {
  NativeImage native{table.kernel(), flat::text(table.target()), table.revision(),
                     flat::texts(table.needs())};
  native.variant = unpack(flat::present(table.variant(), "an image's variant"));
  native.image = unpack(flat::present(table.image(), "an image's code"));
  if (table.footprint() != nullptr)
    native.footprint = unpack(*table.footprint());
  native.gpu_code = flat::bytes(table.gpu_code());
  if (table.gpu_footprint() != nullptr)
    native.gpu_footprint = unpack(*table.gpu_footprint());
  return native;
}

} // namespace

Bytes encode_binary(const ProgramBinary& binary) {
  flat::Builder builder;
  const auto version = builder.CreateString(binary.version);
  const auto compiler = builder.CreateString(binary.compiler);
  const auto options = builder.CreateString(binary.options);
  const auto extensions = builder.CreateVectorOfStrings(binary.features.extensions);
  const auto c_features = builder.CreateVectorOfStrings(binary.features.c_features);
  const Features& features = binary.features;
  const auto sub_group_sizes = builder.CreateVector(features.sub_group_sizes);
  const auto module = builder.CreateVector(binary.module);
  const auto abi = pack(builder, binary.abi);
  const auto images = flat::pack_each(
      builder, binary.images, [&](const NativeImage& image) { return pack_image(builder, image); });
  Bytes bytes = flat::finish(
      builder,
      schema::CreateProgramBinary(
          builder, flat::number(binary.kind), version, compiler, options, extensions, c_features,
          flat::number(binary.check), module, abi, images, features.sub_group_size, sub_group_sizes,
          features.max_group_size, features.has_non_uniform_groups, features.version));

  Header header{magic, binary_format_version, 0, bytes.size()};
  header.checksum = checksum_of(header, bytes);
  const ByteView front = object_bytes(header);
  bytes.insert(bytes.begin(), front.begin(), front.end());
  return bytes;
}

bool looks_like_binary(ByteView bytes) {
  const size_t size = std::min(bytes.size(), magic.size());
  return size != 0 && std::ranges::equal(bytes.first(size), std::span(magic).first(size));
}

ProgramBinary decode_binary(ByteView bytes) {
  flat::require(!bytes.empty(), "the binary is empty");
  flat::require(looks_like_binary(bytes), "this is not a program binary of Tenon's");
  Header header{};
  flat::require(bytes.size() >= sizeof header, "the binary is cut short within its header");
  std::memcpy(&header, bytes.data(), sizeof header);
  const Bytes body(bytes.begin() + sizeof header, bytes.end()); // Now it is aligned.
  if (body.size() != header.body_size)
    refuse("the binary {}: it has {} bytes after its header instead of {}",
           body.size() < header.body_size ? "is cut short" : "is too long", body.size(),
           header.body_size);
  flat::require(header.checksum == checksum_of(header, body),
                "the binary was altered: its checksum does not match");
  if (header.version > binary_format_version)
    refuse("the binary is from a later Tenon: its format is version {}, "
           "and this release reads up to version {}",
           header.version, binary_format_version);
  return decode_binary_body(body);
}

ProgramBinary decode_binary_body(ByteView body) {
  const auto& table = flat::verified_root<schema::ProgramBinary>(body, "the binary");
  ProgramBinary binary{flat::to_enum(table.kind(), BuildGoal::Executable, "kind of binary"),
                       flat::text(table.version()),
                       flat::text(table.compiler()),
                       flat::text(table.options()),
                       {flat::texts(table.extensions()), flat::texts(table.c_features()),
                        table.sub_group_size(), flat::numbers(table.sub_group_sizes()),
                        table.max_group_size(), table.has_non_uniform_groups(),
                        table.opencl_version()},
                       flat::to_enum(table.check(), CheckLevel::Races, "level of checks"),
                       flat::bytes(table.bitcode()),
                       unpack(flat::present(table.abi(), "the binary's ABI")),
                       flat::unpack_each(table.images(), unpack_image)};
  for (const NativeImage& image : binary.images)
    flat::require(image.kernel < binary.abi.kernels.size(), "an image belongs to no kernel");
  return binary;
}

} // namespace tenon::formats
