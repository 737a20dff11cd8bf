#include "cli/inputs.h"

#include "cli/build.h"
#include "cli/failure.h"
#include "runtime/compiler.h"
#include "runtime/program.h"

namespace tenon::cli {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator)
      parts.emplace_back();
    else
      parts.back() += letter;
  }
  return parts;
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

} // namespace tenon::cli
