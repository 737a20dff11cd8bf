#include <algorithm>

#include "cli/failure.h"
#include "cli/files.h"
#include "cli/visa.h"
#include "devices/visa/features.h"
#include "formats/visa/format.h"
#include "formats/visa/zebin.h"

namespace tenon::cli {
namespace {

constexpr const char* default_architecture = "skl";

// The version's bytes keep a source that starts with the same four letters from counting.
bool is_visa_binary(const std::string& path, ByteView file) {
  if (visa::looks_like_binary(file) && file.size() > 4 && file[4] < '\t')
    return true;
  return extension_of(path) == ".isa" && !visa::looks_like_text(as_text(file));
}

void append(visa::Program& program, visa::Program more) {
  program.version = more.version;
  std::ranges::move(more.kernels, std::back_inserter(program.kernels));
  std::ranges::move(more.functions, std::back_inserter(program.functions));
}

visa::Program join_inputs(const CompileJob& job, const std::vector<Bytes>& inputs) {
  if (job.explain || job.has("--addressing") || job.has("--simd") || !job.build_options.empty())
    fail("{} is vISA already, so --explain, --addressing, --simd and build options do not apply",
         job.files.front());
  visa::Program program;
  for (size_t index = 0; index < inputs.size(); ++index)
    append(program, read_visa(job.files[index], inputs[index]));
  return program;
}

visa::Program compile_inputs(const CompileJob& job, std::vector<Bytes> inputs) {
  const formats::VisaTarget target{job.value("--arch", default_architecture),
                                   job.value("--addressing") == "bti",
                                   static_cast<uint32_t>(std::stoul(job.value("--simd", "0")))};
  const Aim aim = [&](formats::GenerateRequest& request) { request.target = target; };
  const auto module =
      build_for_target(job, std::move(inputs), devices::visa::language_features(target), aim);
  visa::Program program;
  if (!job.output.empty())
    for (const Bytes& kernel : generate_each_kernel(*module, aim))
      append(program, visa::read_binary(kernel));
  return program;
}

// Text is for finding and mending faults, so they do not keep it from being written.
void verify(const visa::Program& program, bool is_for_text) {
  const std::vector<std::string> faults = visa::verify(program);
  for (const std::string& fault : faults)
    tell("{}: {}\n", is_for_text ? "warning" : "error", fault);
  if (!faults.empty() && !is_for_text)
    fail("the vISA has faults; --no-verify writes it all the same");
}

void compile_to_visa(const CompileJob& job) {
  std::vector<Bytes> inputs = read_inputs(job);
  const bool converts = is_visa(job.files[0], inputs[0]);
  for (size_t index = 1; index < inputs.size(); ++index)
    if (is_visa(job.files[index], inputs[index]) != converts)
      fail("only one of {} and {} is vISA, which can be joined only with vISA", job.files[0],
           job.files[index]);
  visa::Program program =
      converts ? join_inputs(job, inputs) : compile_inputs(job, std::move(inputs));
  if (job.output.empty())
    return;

  if (job.has("--visa-version"))
    program.version =
        job.value("--visa-version") == "3.6" ? visa::Version::V3_6 : visa::Version::V4_1;
  const std::string extension = extension_of(job.output);
  if (!job.has("--no-verify"))
    verify(program, extension == ".visaasm");
  if (extension == ".visaasm") {
    write_file(job.output, bytes_of(visa::print_text(program)));
  } else if (extension == ".zebin") {
    write_file(job.output, make_zebin(program, job.value("--arch", default_architecture)));
  } else {
    write_file(job.output, visa::write_binary(program));
  }
}

} // namespace

bool is_visa(const std::string& path, ByteView file) {
  return is_visa_binary(path, file) || extension_of(path) == ".visaasm" ||
         visa::looks_like_text(as_text(file));
}

visa::Program read_visa(const std::string& path, ByteView file) {
  if (is_visa_binary(path, file))
    return about(path, [&] { return visa::read_binary(file); });
  return visa::parse_text(as_text(file), path);
}

CompileTarget visa_target() {
  std::vector<std::string> architectures(visa::platforms.size());
  std::ranges::transform(visa::platforms, architectures.begin(), &visa::Platform::architecture);
  return {
      "visa",
      {{"--arch", "skl (default) or tgllp", architectures},
       {"--addressing",
        "reach buffers by address (a64, the default) or by binding-table index (bti)",
        {"a64", "bti"}},
       {"--simd", "the work-items in a thread, 8 or 16", {"8", "16"}},
       {"--visa-version", "the format, 4.1 or 3.6 (default: the input's, or 4.1)", {"4.1", "3.6"}},
       {.name = "--no-verify", .help = "write it even if it has faults", .is_flag = true}},
      compile_to_visa,
      {".isa", ".visaasm", ".zebin"},
      {".isa", ".visaasm"}};
}

} // namespace tenon::cli
