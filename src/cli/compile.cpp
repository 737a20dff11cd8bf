#include <cstdlib>
#include <filesystem>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "runtime/program.h"

namespace tenon::cli {

int compile_command(CommandLine& line) {
  std::vector<std::string> files;
  std::string output;
  std::string target = "cpu";
  std::string cpu;
  line.option("FILE", files, "OpenCL C sources, or program binaries, to link together",
              Need::Required);
  line.option("-o,--output", output, "The program binary to write", Need::Required);
  line.choice("--target", target, {"cpu"}, "The kind of device (default: cpu)");
  line.option("--cpu", cpu, "An LLVM CPU name, such as x86-64-v3 (default: this machine)");
  const BuildOptions options(line);
  line.parse();

  require_writable(output);
  for (const std::string& file : files)
    if (std::error_code ignored; std::filesystem::equivalent(file, output, ignored))
      fail("the output would overwrite the input {}", file);
  setenv("TENON_DEVICES", target.c_str(), 1);
  if (!cpu.empty())
    setenv("TENON_CPU", cpu.c_str(), 1);
  runtime::Device& device = device_numbered(0);
  write_file(output, runtime::export_binary(device, build_files(device, files, options.text())));
  return 0;
}

} // namespace tenon::cli
