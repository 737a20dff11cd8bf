#include "formats/wire.h"

#include "formats/abi_tables.h"
#include "formats/image_tables.h"
#include "formats/refuse.h"
#include "formats/wire_generated.h"

namespace tenon::formats {
namespace {

using namespace flat;
namespace wire = schema::wire;

constexpr const char* version = TENON_WIRE_VERSION;

Offset<wire::Settings> pack_settings(Builder& builder, const Settings& settings) {
  return wire::CreateSettings(builder, number(settings.check), settings.verify, settings.dump);
}

Settings unpack_settings(const wire::Settings* stored) {
  const wire::Settings& table = present(stored, "the settings' table");
  return {to_enum(table.check(), CheckLevel::Races, "check level"), table.verify(), table.dump()};
}

Outcome unpack_outcome(uint8_t value) {
  return to_enum(value, Outcome::Failure, "outcome");
}

auto pack_files(Builder& builder, const std::vector<SourceFile>& files) {
  return pack_each(builder, files, [&](const SourceFile& file) {
    const auto name = builder.CreateString(file.name);
    return wire::CreateSourceFile(builder, name, builder.CreateString(file.text));
  });
}

SourceFile unpack_file(const wire::SourceFile& table) {
  return {text(table.name()), text(table.text())};
}

Offset<wire::SpirvModule> pack_spirv(Builder& builder, const SpirvModule& module) {
  const auto values = pack_each(builder, module.specializations, [&](const Specialization& set) {
    return wire::CreateSpecialization(builder, set.id, builder.CreateVector(set.value));
  });
  return wire::CreateSpirvModule(builder, builder.CreateVector(module.code), values);
}

SpirvModule unpack_spirv(const wire::SpirvModule& table) {
  return {bytes(table.code()),
          unpack_each(table.specializations(), [](const wire::Specialization& set) {
            return Specialization{set.id(), bytes(set.value())};
          })};
}

Offset<wire::BuildRequest> pack_body(Builder& builder, const BuildRequest& request) {
  const auto modules = pack_each(builder, request.modules, [&](const Bytes& module) {
    return wire::CreateModule(builder, builder.CreateVector(module));
  });
  const auto spirv = pack_each(builder, request.spirv, [&](const SpirvModule& module) {
    return pack_spirv(builder, module);
  });
  const Features& features = request.features;
  return wire::CreateBuildRequest(
      builder, pack_files(builder, request.sources), pack_files(builder, request.headers), modules,
      builder.CreateString(request.options), builder.CreateString(request.working_folder),
      number(request.goal), builder.CreateVectorOfStrings(features.extensions),
      builder.CreateVectorOfStrings(features.c_features), features.sub_group_size,
      builder.CreateVector(features.sub_group_sizes), features.max_group_size,
      features.has_non_uniform_groups, features.version, pack_settings(builder, request.settings),
      spirv);
}

BuildRequest unpack_body(const wire::BuildRequest& table) {
  return {.sources = unpack_each(table.sources(), unpack_file),
          .headers = unpack_each(table.headers(), unpack_file),
          .modules = unpack_each(
              table.modules(), [](const wire::Module& module) { return bytes(module.bitcode()); }),
          .options = text(table.options()),
          .working_folder = text(table.working_folder()),
          .goal = to_enum(table.goal(), BuildGoal::Executable, "goal"),
          .features = {texts(table.extensions()), texts(table.c_features()), table.sub_group_size(),
                       numbers(table.sub_group_sizes()), table.max_group_size(),
                       table.has_non_uniform_groups(), table.opencl_version()},
          .settings = unpack_settings(table.settings()),
          .spirv = unpack_each(table.spirv(), unpack_spirv)};
}

Offset<wire::BuildReply> pack_body(Builder& builder, const BuildReply& reply) {
  const auto dependencies = pack_each(builder, reply.dependencies, [&](const Dependency& file) {
    return wire::CreateDependency(builder, builder.CreateString(file.path), file.exists,
                                  file.hash_low, file.hash_high);
  });
  return wire::CreateBuildReply(builder, number(reply.outcome), builder.CreateString(reply.log),
                                builder.CreateVector(reply.module), pack(builder, reply.abi),
                                dependencies, reply.repeatable);
}

BuildReply unpack_body(const wire::BuildReply& table) {
  const auto unpack_dependency = [](const wire::Dependency& file) {
    return Dependency{text(file.path()), file.exists(), file.hash_low(), file.hash_high()};
  };
  return {.outcome = unpack_outcome(table.outcome()),
          .log = text(table.log()),
          .module = bytes(table.bitcode()),
          .abi = unpack(present(table.abi(), "the program's ABI")),
          .dependencies = unpack_each(table.dependencies(), unpack_dependency),
          .repeatable = table.repeatable()};
}

Offset<wire::InspectRequest> pack_body(Builder& builder, const InspectRequest& request) {
  return wire::CreateInspectRequest(builder, builder.CreateVector(request.spirv));
}

Offset<wire::InspectReply> pack_body(Builder& builder, const InspectReply& reply) {
  const auto constants = pack_each(builder, reply.constants, [&](const auto& constant) {
    return wire::CreateSpecializationConstant(builder, constant.id, constant.size);
  });
  return wire::CreateInspectReply(builder, number(reply.outcome), builder.CreateString(reply.log),
                                  constants);
}

InspectReply unpack_body(const wire::InspectReply& table) {
  return {unpack_outcome(table.outcome()), text(table.log()),
          unpack_each(table.constants(), [](const wire::SpecializationConstant& constant) {
            return SpecializationConstant{constant.id(), constant.size()};
          })};
}

Offset<wire::CpuTarget> pack_target(Builder& builder, const CpuTarget& target) {
  return wire::CreateCpuTarget(builder, builder.CreateString(target.name), target.width);
}

Offset<wire::PtxTarget> pack_target(Builder& builder, const PtxTarget& target) {
  return wire::CreatePtxTarget(builder, builder.CreateString(target.architecture));
}

Offset<wire::SpirvTarget> pack_target(Builder& builder, const SpirvTarget& target) {
  const auto kernels = pack_each(builder, target.more_kernels, [&](const abi::KernelAbi& kernel) {
    return pack(builder, kernel);
  });
  return wire::CreateSpirvTarget(builder, target.features, target.push_constant_bytes,
                                 target.vendor, kernels);
}

Offset<wire::VisaTarget> pack_target(Builder& builder, const VisaTarget& target) {
  return wire::CreateVisaTarget(builder, builder.CreateString(target.architecture),
                                target.uses_binding_table, target.width);
}

Target unpack_target(const wire::GenerateRequest& request) {
  if (const auto* ptx = request.target_as_PtxTarget())
    return PtxTarget{text(ptx->architecture())};
  if (const auto* spirv = request.target_as_SpirvTarget())
    return SpirvTarget{spirv->features(), spirv->push_constant_bytes(), spirv->vendor(),
                       unpack_each(spirv->more_kernels(),
                                   [](const schema::KernelAbi& kernel) { return unpack(kernel); })};
  if (const auto* visa = request.target_as_VisaTarget())
    return VisaTarget{text(visa->architecture()), visa->uses_binding_table(), visa->width()};
  const wire::CpuTarget& cpu = present(request.target_as_CpuTarget(), "the target");
  return CpuTarget{text(cpu.name()), cpu.width()};
}

Offset<wire::GenerateRequest> pack_body(Builder& builder, const GenerateRequest& request) {
  const auto pack_with = [&]<class Table>(Offset<Table> target) {
    return wire::CreateGenerateRequest(
        builder, builder.CreateVector(request.module), pack(builder, request.kernel),
        pack(builder, request.variant), wire::TargetTraits<Table>::enum_value, target.Union(),
        pack_settings(builder, request.settings), request.explain);
  };
  return std::visit([&](const auto& target) { return pack_with(pack_target(builder, target)); },
                    request.target);
}

GenerateRequest unpack_body(const wire::GenerateRequest& table) {
  return {.module = bytes(table.bitcode()),
          .kernel = unpack(present(table.kernel(), "the kernel's ABI")),
          .variant = unpack(present(table.variant(), "the variant")),
          .target = unpack_target(table),
          .settings = unpack_settings(table.settings()),
          .explain = table.explain()};
}

Offset<wire::GenerateReply> pack_body(Builder& builder, const GenerateReply& reply) {
  const auto remarks = pack_each(builder, reply.remarks, [&](const Remark& remark) {
    return wire::CreateRemark(builder, builder.CreateString(remark.file), remark.line,
                              remark.column, builder.CreateString(remark.kind),
                              builder.CreateString(remark.text), builder.CreateString(remark.hint));
  });
  return wire::CreateGenerateReply(
      builder, number(reply.outcome), builder.CreateString(reply.log), pack(builder, reply.image),
      pack(builder, reply.footprint), builder.CreateVectorOfStrings(reply.cpu_features),
      builder.CreateVector(reply.gpu_code), pack(builder, reply.gpu_footprint), remarks);
}

GenerateReply unpack_body(const wire::GenerateReply& table) {
  const auto unpack_remark = [](const wire::Remark& remark) {
    return Remark{text(remark.file()), remark.line(),       remark.column(),
                  text(remark.kind()), text(remark.text()), text(remark.hint())};
  };
  return {.outcome = unpack_outcome(table.outcome()),
          .log = text(table.log()),
          .image = unpack(present(table.image(), "the image")),
          .footprint = unpack(present(table.footprint(), "the footprint")),
          .cpu_features = texts(table.cpu_features()),
          .gpu_code = bytes(table.gpu_code()),
          .gpu_footprint = unpack(present(table.gpu_footprint(), "the footprint")),
          .remarks = unpack_each(table.remarks(), unpack_remark)};
}

template <class Table>
Bytes finish_message(Builder& builder, Offset<Table> body) {
  return finish(builder, wire::CreateMessage(builder, builder.CreateString(version),
                                             wire::BodyTraits<Table>::enum_value, body.Union()));
}

template <class Variant>
Bytes encode_message(const Variant& message) {
  Builder builder;
  return std::visit(
      [&](const auto& body) { return finish_message(builder, pack_body(builder, body)); }, message);
}

const wire::Message& open_message(ByteView bytes) {
  const auto& message = verified_root<wire::Message>(bytes, "a message");
  if (const std::string theirs = text(message.version()); theirs != version)
    refuse("libtenon.so and tenon-compiler are from different versions of Tenon: {} and {}",
           version, theirs);
  return message;
}

} // namespace

Bytes encode(const Request& request) {
  return encode_message(request);
}

Bytes encode(const Reply& reply) {
  return encode_message(reply);
}

Request decode_request(ByteView bytes) {
  const wire::Message& message = open_message(bytes);
  if (const auto* build = message.body_as_BuildRequest())
    return unpack_body(*build);
  if (const auto* inspect = message.body_as_InspectRequest())
    return InspectRequest{flat::bytes(inspect->spirv())};
  return unpack_body(present(message.body_as_GenerateRequest(), "the request"));
}

Reply decode_reply(ByteView bytes) {
  const wire::Message& message = open_message(bytes);
  if (const auto* build = message.body_as_BuildReply())
    return unpack_body(*build);
  if (const auto* inspect = message.body_as_InspectReply())
    return unpack_body(*inspect);
  return unpack_body(present(message.body_as_GenerateReply(), "the reply"));
}

} // namespace tenon::formats
