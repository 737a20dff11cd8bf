// From files on the command line to a module for a device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "runtime/context.h"

namespace tenon::cli {

// By its number in `tenon devices`, or the first of a type: "cpu" or "gpu".
runtime::Device& find_device(const std::string& name = "0");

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

bool looks_like_spirv(ByteView file);

// Adds a source, a SPIR-V module or a program binary.
void add_input(formats::BuildRequest& request, const std::string& path, Bytes contents);

// These compile and link their inputs. The build log goes to stderr.
std::shared_ptr<const runtime::Module> build(const formats::BuildRequest& request);
std::shared_ptr<const runtime::Module> build_files(runtime::Device& device,
                                                   const std::vector<std::string>& paths,
                                                   const std::string& options);

// Runs the front end alone, on source or SPIR-V, with the first device's features.
formats::BuildReply describe_source(const std::string& path, Bytes contents,
                                    const std::string& options);

// Shows the build's log on stderr, and throws a Failure if the build failed.
void report_build(const std::string& path, const formats::BuildReply& reply);

// What the compiler had to say, on stderr.
void print_log(const std::string& log);

} // namespace tenon::cli
