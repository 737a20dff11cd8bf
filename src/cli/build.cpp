#include "cli/build.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include "api/platform.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "runtime/compiler.h"
#include "runtime/program.h"

namespace tenon::cli {
namespace {

// It may need no compiler.
std::shared_ptr<const runtime::Module> load_binary(runtime::Device& device, ByteView binary) {
  runtime::Program program(*create_context(device), {&device}, std::nullopt);
  program.load(device, binary);
  program.build(program.devices(), "");
  return program.state(device).module;
}

} // namespace

runtime::Device& find_device(const std::string& name) {
  // These start only the driver that they need.
  const std::map<std::string, cl_device_type> types = {
      {"0", CL_DEVICE_TYPE_DEFAULT}, {"cpu", CL_DEVICE_TYPE_CPU}, {"gpu", CL_DEVICE_TYPE_GPU}};
  if (const auto type = types.find(name); type != types.end()) {
    try {
      return static_cast<runtime::Device&>(*api::devices_of_type(type->second).front());
    } catch (const std::runtime_error&) {
      fail("there is no device {}; `tenon devices` says why", name);
    }
  }
  for (size_t number = 0; const auto& device : api::devices())
    if (name == std::to_string(number++))
      return *device;
  fail("there is no device {}; `tenon devices` lists them", name);
}

std::shared_ptr<runtime::Context> create_context(runtime::Device& device) {
  return std::make_shared<runtime::Context>(std::vector{&device},
                                            std::vector<cl_context_properties>(), nullptr);
}

BuildOptions::BuildOptions(CommandLine& line) {
  line.option("-D", macros_, "Define a macro: NAME or NAME=VALUE");
  line.option("-I", folders_, "Look for headers in this folder too");
  line.option("--options", others_, "Further build options: --options=-cl-std=CL3.0");
}

std::string BuildOptions::text() const {
  std::ostringstream text;
  for (const std::string& words : others_)
    text << words << ' ';
  for (const std::string& macro : macros_)
    text << "-D " << std::quoted(macro) << ' ';
  for (const std::string& folder : folders_)
    text << "-I " << std::quoted(folder) << ' ';
  return text.str();
}

bool looks_like_spirv(ByteView file) {
  constexpr std::array<uint8_t, 4> magic = {0x03, 0x02, 0x23, 0x07};
  return file.size() >= magic.size() && (std::equal(magic.begin(), magic.end(), file.begin()) ||
                                         std::equal(magic.rbegin(), magic.rend(), file.begin()));
}

void add_input(formats::BuildRequest& request, const std::string& path, Bytes contents) {
  if (formats::looks_like_binary(contents))
    request.modules.push_back(about(path, [&] { return formats::decode_binary(contents); }).module);
  else if (looks_like_spirv(contents))
    request.spirv.push_back({std::move(contents)});
  else if (as_text(contents).starts_with("\177ELF"))
    fail("{} is an ELF file, such as a zebin, and Tenon does not read those", path);
  else if (extension_of(path) == ".spv")
    fail("{} is not a binary SPIR-V module; `spirv-as` makes one from assembly text", path);
  else
    request.sources.push_back({path, {contents.begin(), contents.end()}});
}

std::shared_ptr<const runtime::Module> build(const formats::BuildRequest& request) {
  if (!runtime::has_compiler())
    fail("there is no compiler: {} is missing", runtime::compiler_path());
  const runtime::BuildResult result = runtime::build_module(request);
  print_log(result.log);
  if (!result.module)
    fail("the build failed");
  return result.module;
}

std::shared_ptr<const runtime::Module> build_files(runtime::Device& device,
                                                   const std::vector<std::string>& paths,
                                                   const std::string& options) {
  auto request = runtime::build_request(device, formats::BuildGoal::Executable, options);
  for (const std::string& path : paths) {
    Bytes contents = read_file(path);
    if (paths.size() == 1 && formats::looks_like_binary(contents))
      return about(path, [&] { return load_binary(device, contents); });
    add_input(request, path, std::move(contents));
  }
  return build(request);
}

formats::BuildReply describe_source(const std::string& path, Bytes contents,
                                    const std::string& options) {
  formats::BuildRequest request =
      runtime::build_request(find_device(), formats::BuildGoal::Executable, options);
  add_input(request, path, std::move(contents));
  return runtime::ask_compiler(request);
}

void report_build(const std::string& path, const formats::BuildReply& reply) {
  print_log(reply.log);
  if (reply.outcome != formats::Outcome::Success)
    fail("{} does not build", path);
}

void print_log(const std::string& log) {
  if (!log.empty())
    tell("{}{}", log, log.ends_with('\n') ? "" : "\n");
}

} // namespace tenon::cli
