#include "cli/build.h"

#include <iomanip>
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
  runtime::Program program(*create_context(device), binary);
  program.build("");
  return program.state().module;
}

} // namespace

runtime::Device& device_numbered(uint32_t number) {
  const auto& devices = api::devices();
  if (number >= devices.size())
    fail("there is no device {}; `tenon devices` lists them", number);
  return *devices[number];
}

std::shared_ptr<runtime::Context> create_context(runtime::Device& device) {
  return std::make_shared<runtime::Context>(device, std::vector<cl_context_properties>(), nullptr);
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

std::shared_ptr<const runtime::Module> build_files(runtime::Device& device,
                                                   const std::vector<std::string>& paths,
                                                   const std::string& options) {
  auto request = runtime::build_request(device, formats::BuildGoal::Executable, options);
  for (const std::string& path : paths) {
    const Bytes contents = read_file(path);
    if (!formats::looks_like_binary(contents))
      request.sources.push_back({path, {contents.begin(), contents.end()}});
    else if (paths.size() == 1)
      return about(path, [&] { return load_binary(device, contents); });
    else
      request.modules.push_back(
          about(path, [&] { return formats::decode_binary(contents); }).module);
  }
  if (!runtime::has_compiler())
    fail("there is no compiler: {} is missing", runtime::compiler_path());
  const runtime::BuildResult result = runtime::build_module(request);
  fmt::print(stderr, "{}", result.log);
  if (!result.module)
    fail("the build failed");
  return result.module;
}

} // namespace tenon::cli
