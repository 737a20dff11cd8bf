#include "formats/wire.h"

#include "formats/abi_tables.h"
#include "formats/image_tables.h"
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

std::string unpack_string(const flatbuffers::String& string) {
  return string.str();
}

Offset<wire::BuildRequest> pack_body(Builder& builder, const BuildRequest& request) {
  const auto modules = pack_each(builder, request.modules, [&](const Bytes& module) {
    return wire::CreateModule(builder, builder.CreateVector(module));
  });
  return wire::CreateBuildRequest(
      builder, pack_files(builder, request.sources), pack_files(builder, request.headers), modules,
      builder.CreateString(request.options), builder.CreateString(request.working_folder),
      number(request.goal), builder.CreateVectorOfStrings(request.features.extensions),
      builder.CreateVectorOfStrings(request.features.c_features),
      pack_settings(builder, request.settings));
}

BuildRequest unpack_body(const wire::BuildRequest& table) {
  return {.sources = unpack_each(table.sources(), unpack_file),
          .headers = unpack_each(table.headers(), unpack_file),
          .modules = unpack_each(
              table.modules(), [](const wire::Module& module) { return bytes(module.bitcode()); }),
          .options = text(table.options()),
          .working_folder = text(table.working_folder()),
          .goal = to_enum(table.goal(), BuildGoal::Executable, "goal"),
          .features = {unpack_each(table.extensions(), unpack_string),
                       unpack_each(table.c_features(), unpack_string)},
          .settings = unpack_settings(table.settings())};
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

Offset<wire::GenerateRequest> pack_body(Builder& builder, const GenerateRequest& request) {
  return wire::CreateGenerateRequest(
      builder, builder.CreateVector(request.module), pack(builder, request.kernel),
      pack(builder, request.variant), builder.CreateString(request.target.name),
      request.target.width, pack_settings(builder, request.settings));
}

GenerateRequest unpack_body(const wire::GenerateRequest& table) {
  return {.module = bytes(table.bitcode()),
          .kernel = unpack(present(table.kernel(), "the kernel's ABI")),
          .variant = unpack(present(table.variant(), "the variant")),
          .target = {text(table.cpu()), table.width()},
          .settings = unpack_settings(table.settings())};
}

Offset<wire::GenerateReply> pack_body(Builder& builder, const GenerateReply& reply) {
  return wire::CreateGenerateReply(builder, number(reply.outcome), builder.CreateString(reply.log),
                                   pack(builder, reply.image), pack(builder, reply.footprint),
                                   builder.CreateVectorOfStrings(reply.cpu_features));
}

GenerateReply unpack_body(const wire::GenerateReply& table) {
  return {.outcome = unpack_outcome(table.outcome()),
          .log = text(table.log()),
          .image = unpack(present(table.image(), "the image")),
          .footprint = unpack(present(table.footprint(), "the footprint")),
          .cpu_features = unpack_each(table.cpu_features(), unpack_string)};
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
    throw FormatError(fmt::format(
        "libtenon.so and tenon-compiler are from different versions of Tenon: {} and {}", version,
        theirs));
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
  return unpack_body(present(message.body_as_GenerateRequest(), "the request"));
}

Reply decode_reply(ByteView bytes) {
  const wire::Message& message = open_message(bytes);
  if (const auto* build = message.body_as_BuildReply())
    return unpack_body(*build);
  return unpack_body(present(message.body_as_GenerateReply(), "the reply"));
}

} // namespace tenon::formats
