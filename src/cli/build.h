// From files on the command line to a module for a device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "runtime/context.h"

namespace tenon::cli {

// Numbered as `tenon devices` lists them.
runtime::Device& device_numbered(uint32_t number);

std::shared_ptr<runtime::Context> create_context(runtime::Device& device);

class BuildOptions {
public:
  // Declares -D, -I and --options.
  explicit BuildOptions(CommandLine& line);

  // As clBuildProgram takes them.
  std::string text() const;

private:
  std::vector<std::string> macros_;
  std::vector<std::string> folders_;
  std::vector<std::string> others_;
};

// Compiles and links source files and program binaries. The build log goes to stderr.
std::shared_ptr<const runtime::Module> build_files(runtime::Device& device,
                                                   const std::vector<std::string>& paths,
                                                   const std::string& options);

} // namespace tenon::cli
