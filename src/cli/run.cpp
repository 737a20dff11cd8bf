#include <algorithm>
#include <csignal>

#include <unistd.h>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/data/png.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/progress.h"
#include "cli/run_arguments.h"
#include "runtime/launch.h"
#include "runtime/process.h"

namespace tenon::cli {
namespace {

struct Options {
  std::string file;
  std::string kernel;
  std::string global;
  std::string local;
  std::string offset;
  std::string device = "0";
  std::vector<std::string> assignments;
  std::vector<std::string> saves;
};

struct Save {
  Parameter& parameter;
  std::string path;
  Shape shape;

  bool is_picture() const { return extension_of(path) == ".png"; }
};

runtime::Range read_range(const Options& options) {
  runtime::Range range;
  const Shape size = about("--global", [&] { return parse_sizes(options.global); });
  if (about("--global", [&] { return element_count(size); }) == 0)
    fail("--global: the range is empty");
  range.dimensions = size.size();
  std::ranges::copy(size, range.size.begin());

  const auto read = [&](std::string_view name, const std::string& text, abi::Extent extent) {
    const Shape numbers = about(name, [&] { return parse_sizes(text); });
    if (numbers.size() != size.size())
      fail("{} needs as many numbers as --global: {}, not {}", name, size.size(), numbers.size());
    about(name, [&] { return checked_product(1, std::ranges::max(numbers)); });
    std::ranges::copy(numbers, extent.begin());
    return extent;
  };
  if (!options.local.empty())
    range.group = read("--local", options.local, {1, 1, 1});
  if (!options.offset.empty())
    range.offset = read("--offset", options.offset, {});
  return range;
}

const runtime::KernelCode& choose_kernel(const runtime::Executable& program,
                                         const Options& options) {
  std::string choices;
  for (const runtime::KernelCode& kernel : program.kernels()) {
    if (options.kernel.empty() ? program.kernels().size() == 1 : kernel.abi.name == options.kernel)
      return kernel;
    choices += "\n" + signature(program.module().abi, kernel.abi);
  }
  if (choices.empty())
    fail("{} has no kernel", options.file);
  if (options.kernel.empty())
    fail("{} has several kernels; choose one with --kernel{}", options.file, choices);
  fail("{} has no kernel '{}'; it has{}", options.file, options.kernel, choices);
}

void choose_shape(Save& save, const Shape& range) {
  save.shape = save.parameter.array->shape;
  if (extension_of(save.path) == ".npy")
    return;
  if (!save.is_picture())
    fail("the file's name must end in .npy or .png");
  if (save.shape == Shape{element_count(range)})
    save.shape = range; // A flat buffer with one element for each work-item.
  require_picture({save.parameter.array->element, save.shape});
}

std::vector<Save> read_arguments(const Options& options, RunArguments& arguments,
                                 const Shape& range) {
  for (const std::string& word : options.assignments)
    arguments.assign(word);
  std::vector<Save> saves;
  for (const std::string& word : options.saves) {
    const auto [name, path] = split_assignment(word);
    saves.emplace_back(arguments.result(name), std::string(path));
  }
  arguments.complete();
  for (Save& save : saves)
    about(fmt::format("--save {}={}", save.parameter.name, save.path),
          [&] { choose_shape(save, range); });
  return saves;
}

// The kernel sees x as the last of NumPy's dimensions, and z as all but the last two.
runtime::BufferShape shape_for_kernel(const Array& array) {
  runtime::BufferShape shape{array.element->size, {1, 1, 1}};
  for (size_t d = 0; d < array.shape.size(); ++d)
    shape.size[std::min<size_t>(d, 2)] *= array.shape[array.shape.size() - 1 - d];
  return shape;
}

// It takes the array's bytes. Null for a parameter that has none.
std::shared_ptr<runtime::Buffer> create_buffer(runtime::Context& context, Parameter& parameter) {
  if (!parameter.array)
    return nullptr;
  Bytes data = std::move(parameter.array->data);
  std::optional<runtime::ImageLayout> image;
  if (parameter.kind == abi::ArgumentKind::Image)
    image = parameter.image.layout();
  auto buffer = std::make_shared<runtime::Buffer>(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                                  data.size(), data.data(),
                                                  std::vector<cl_mem_properties>(), image);
  if (!image)
    buffer->set_shape(shape_for_kernel(*parameter.array));
  return buffer;
}

template <class Handle>
void set_handle(runtime::Arguments& arguments, uint32_t index, Handle handle) {
  arguments.set(index, sizeof(Handle), static_cast<const void*>(&handle));
}

// Sets the arguments, and gives each parameter's buffer or null.
std::vector<std::shared_ptr<runtime::Buffer>> bind(std::vector<Parameter>& parameters,
                                                   runtime::Arguments& arguments) {
  runtime::Executable& program = arguments.executable();
  std::vector<std::shared_ptr<runtime::Buffer>> buffers;
  for (Parameter& parameter : parameters) {
    runtime::Buffer* buffer =
        buffers.emplace_back(create_buffer(program.context(), parameter)).get();
    if (parameter.is_variable) {
      program.variables().bind(program.module().abi.variables[parameter.index].name, buffer);
    } else if (parameter.kind == abi::ArgumentKind::Sampler) {
      const auto sampler = std::make_shared<runtime::Sampler>(program.context(), parameter.sampler,
                                                              std::vector<cl_sampler_properties>());
      set_handle<cl_sampler>(arguments, parameter.index, sampler.get());
    } else if (parameter.kind == abi::ArgumentKind::Local) {
      arguments.set(parameter.index, parameter.local_bytes, nullptr);
    } else if (parameter.value) {
      arguments.set(parameter.index, parameter.layout->size, parameter.value->bytes().data());
    } else {
      set_handle<cl_mem>(arguments, parameter.index, buffer);
    }
  }
  return buffers;
}

// A write just outside a buffer damages the heap, and the C library aborts when it notices.
void explain_crash(int signal) {
  const std::string_view message =
      signal == SIGABRT
          ? "tenon run: the kernel may have written outside its buffers; TENON_CHECK=1 shows "
            "where\n"
          : "tenon run: the kernel touched memory outside its buffers; TENON_CHECK=1 shows where\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void launch(const runtime::Arguments& arguments, const runtime::Range& range) {
  const runtime::Launch launch(arguments, range);
  runtime::Device& device = arguments.executable().device();
  Progress::stop(); // What is compiled from now on holds nobody up, and the kernel may print.
  launch.gather(device);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT})
    std::signal(signal, explain_crash);
  const uint64_t start = runtime::now_ns();
  launch.run(device);
  const double milliseconds = static_cast<double>(runtime::now_ns() - start) / 1e6;
  tell("{}: {} work-items in {:.3f} ms on {}\n", arguments.code().abi.name,
       fmt::join(std::span(range.size).first(range.dimensions), " x "), milliseconds,
       device.info().name);
}

void save_buffer(const Save& save, runtime::Device& device, const runtime::Buffer& buffer) {
  Array array = *save.parameter.array;
  array.shape = save.shape;
  array.data.resize(buffer.size());
  runtime::copy_bytes(device, array.data.data(), buffer.address(device), buffer.size());
  write_file(save.path, save.is_picture() ? encode_png(array) : encode_npy(to_npy(array)));
  tell("saved {} to {}\n", save.parameter.name, save.path);
}

constexpr const char* value_help = R"(Values:
  n=100  scale=0.5  tint=1,0.5,0,1   a number, a vector, or a struct's numbers in order
  p.mass=2  p.rows[1].x=3  p=zeros   a struct, a member at a time
  in=data.npy  taps=[1,2,1]          a buffer, from a file or a list
  out=zeros  out=zeros:640,480       a buffer of zeros, shaped like the range or as given
  scratch=256                        local memory, in elements
  in=photo.png  out=zeros:640,480    an image, from a PNG or .npy file, or of zeros
  out.format=rgba,unorm_int8         an image's channel order, its channel type, or both
  s=linear,repeat,normalized         a sampler; by default nearest,clamp_to_edge

A buffer or image that is only named in --save starts as zeros.)";

} // namespace

int run_command(CommandLine& line) {
  Options options;
  line.option("FILE", options.file, "OpenCL C, SPIR-V or a program binary", Need::Required);
  line.option("ARGUMENT", options.assignments, "NAME=VALUE");
  line.option("-k,--kernel", options.kernel, "The kernel, if there are several");
  line.option("-g,--global", options.global, "The range: X[,Y[,Z]]", Need::Required);
  line.option("-l,--local", options.local, "The size of a work-group");
  line.option("--offset", options.offset, "The first global id");
  line.option("-s,--save", options.saves,
              "Write a buffer or image afterwards: NAME=FILE.npy or .png");
  line.option("--device", options.device, "cpu, gpu, or a number in `tenon devices` (default: 0)");
  const BuildOptions build_options(line);
  line.footer(value_help);
  line.parse();

  const runtime::Range range = read_range(options);
  runtime::Device& device = find_device(options.device);
  const auto program = std::make_shared<runtime::Executable>(
      *create_context(device), device, build_files(device, {options.file}, build_options.text()),
      "");
  const runtime::KernelCode& kernel = choose_kernel(*program, options);

  const Shape range_shape(range.size.rend() - range.dimensions, range.size.rend());
  RunArguments given(program->module().abi, kernel.abi, range_shape);
  const std::vector<Save> saves = [&] {
    try {
      return read_arguments(options, given, range_shape);
    } catch (const Failure& failure) {
      fail("{}\n{}", failure.what(), signature(program->module().abi, kernel.abi));
    }
  }();
  for (const Save& save : saves)
    require_writable(save.path);

  runtime::Arguments arguments(program, kernel);
  const auto buffers = bind(given.parameters(), arguments);
  launch(arguments, range);
  for (const Save& save : saves)
    save_buffer(save, device, *buffers[&save.parameter - given.parameters().data()]);
  return 0;
}

} // namespace tenon::cli
