#include <filesystem>
#include <set>

#include "cli/commands.h"
#include "cli/data/numbers.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/text.h"
#include "formats/edgetpu/request.h"

namespace tenon::cli {
namespace {

using edgetpu::Memory;

uint64_t parse_address(std::string_view text) try {
  return parse_unsigned(text);
} catch (const Failure&) {
  fail("'{}' is not a 64-bit address, in decimal or in hex after 0x", text);
}

// Each binding is NAME=ADDR[,ADDR...], and the name may hold any character.
void bind_layers(edgetpu::Request& request, Memory memory,
                 const std::vector<std::string>& bindings) {
  std::set<uint32_t> seen;
  for (const std::string& binding : bindings) {
    const size_t equals = binding.rfind('=');
    if (equals == std::string::npos)
      fail("--{} takes NAME=ADDRESS, not '{}'", name_of(memory), binding);
    const std::string name = binding.substr(0, equals);
    const edgetpu::Executable& executable = request.executable();
    const edgetpu::Port port =
        memory == Memory::Input ? executable.input(name) : executable.output(name);
    if (!seen.insert(port.layer).second)
      fail("{} '{}' is given twice; the addresses of a batch go in one option, with commas",
           name_of(memory), name);

    std::vector<uint64_t> addresses;
    for (const std::string& text : split(binding.substr(equals + 1), ','))
      addresses.push_back(about(name, [&] { return parse_address(text); }));
    request.bind(port, addresses);
  }
}

const edgetpu::ExecutableRef& choose(const edgetpu::Model& model, uint32_t number,
                                     const std::string& type) {
  if (number >= model.operators.size())
    fail("there is no Edge TPU operator {}: the model has {}, counted from 0", number,
         model.operators.size());
  const edgetpu::Operator& op = model.operators[number];
  if (type.empty())
    return op.executable();
  const auto& names = edgetpu::executable_type_names;
  return op.executable(
      static_cast<edgetpu::ExecutableType>(std::ranges::find(names, type) - names.begin()));
}

void write_chunks(std::span<const ByteView> chunks, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    fail("cannot create the folder {}: {}", folder.string(), error.message());
  const auto path_of = [&](size_t index) { return folder / fmt::format("chunk{}.bin", index); };
  for (size_t index = 0; index < chunks.size(); ++index)
    require_writable(path_of(index));
  for (size_t index = 0; index < chunks.size(); ++index) {
    write_file(path_of(index), chunks[index]);
    fmt::print("{}: {} bytes\n", path_of(index).string(), chunks[index].size());
  }
  // Those of a longer executable would pass for this one's.
  for (size_t index = chunks.size(); std::filesystem::is_regular_file(path_of(index), error);
       ++index) {
    if (!std::filesystem::remove(path_of(index), error))
      fail("cannot remove the old {}: {}", path_of(index).string(), error.message());
    tell("tenon link: removed the old {}\n", path_of(index).string());
  }
}

} // namespace

int link_command(CommandLine& line) {
  std::string path;
  uint32_t number = 0;
  std::string type;
  std::string parameters;
  std::string scratch;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string folder;
  const auto& types = edgetpu::executable_type_names;
  line.option("MODEL", path, "An *_edgetpu.tflite model, or a bare package", Need::Required);
  line.option("--op", number, "Which Edge TPU operator, counted from 0");
  line.choice("--type", type, {types.begin(), types.end()},
              "Which executable (default: the one that runs an inference)");
  line.option("--parameters", parameters, "The address of the parameters");
  line.option("--scratch", scratch, "The address of the scratch memory");
  line.option("--input", inputs, "NAME=ADDR[,ADDR...], with one address for each batch element");
  line.option("--output", outputs, "NAME=ADDR[,ADDR...]");
  line.option("-o", folder, "The folder for chunk0.bin, chunk1.bin and so on", Need::Required);
  line.footer("Addresses are decimal or hex. `tenon inspect MODEL` lists the names.");
  line.parse();

  const Bytes file = read_file(path);
  edgetpu::Request request(
      choose(about(path, [&] { return edgetpu::read_model(file); }), number, type));
  if (!parameters.empty())
    request.bind_parameters(about("--parameters", [&] { return parse_address(parameters); }));
  if (!scratch.empty())
    request.bind_scratch(about("--scratch", [&] { return parse_address(scratch); }));
  bind_layers(request, Memory::Input, inputs);
  bind_layers(request, Memory::Output, outputs);
  write_chunks(request.chunks(), folder);
  return 0;
}

} // namespace tenon::cli
