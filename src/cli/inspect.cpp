#include <algorithm>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/reports.h"
#include "cli/shader.h"
#include "cli/visa.h"

namespace tenon::cli {
namespace {

// A kind of file with a report of its own. These are tried first, in order.
struct Inspector {
  bool (*recognises)(const std::string& path, ByteView file);
  void (*show)(const std::string& path, ByteView file, bool json);
};

constexpr Inspector inspectors[] = {
    {is_shader, inspect_shader},
    {is_visa, inspect_visa},
};

} // namespace

int inspect_command(CommandLine& line) {
  std::string path;
  bool json = false;
  line.option("FILE", path,
              "OpenCL C, SPIR-V, vISA, a program binary, or an Edge TPU model or package",
              Need::Required);
  line.flag("--json", json, "Print JSON");
  const BuildOptions options(line);
  line.parse();

  const auto show = [&](const auto& subject) { json ? print_json(subject) : print_text(subject); };
  const Bytes file = read_file(path);
  for (const Inspector& inspector : inspectors)
    if (inspector.recognises(path, file)) {
      inspector.show(path, file, json);
      return 0;
    }
  const bool is_text = extension_of(path) == ".cl" || std::ranges::find(file, 0) == file.end();
  const bool is_spirv = looks_like_spirv(file);
  if (formats::looks_like_binary(file)) {
    show(about(path, [&] { return formats::decode_binary(file); }));
  } else if (extension_of(path) == ".tflite" || (!is_text && edgetpu::looks_like_model(file))) {
    show(about(path, [&] { return edgetpu::read_model(file); }));
  } else if (is_spirv || (is_text && !file.empty())) {
    const formats::BuildReply reply = describe_source(path, file, options.text());
    report_build(path, reply);
    json ? print_json(reply.abi, is_spirv ? "spirv" : "source") : print_text(reply.abi);
  } else {
    fail("{} is {}", path,
         file.empty() ? "empty"
                      : "not OpenCL C source, SPIR-V, vISA, a program binary or an Edge TPU model");
  }
  return 0;
}

} // namespace tenon::cli
