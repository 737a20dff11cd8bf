#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/child_process.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/visa.h"
#include "formats/visa/format.h"
#include "formats/visa/zebin.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* finaliser = "GenX_IR";

// Returns the wait status. It writes many files into its working folder, and what it prints goes to
// the file "log" there.
int run_finaliser(const std::vector<std::string>& words, const fs::path& folder) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  try {
    return wait_for(start_child(words, &actions));
  } catch (const Failure& failure) {
    fail("{}; Debian has it in libigc-tools", failure.what());
  }
}

std::string read_text(const std::string& path) {
  return std::string(as_text(read_file(path)));
}

// All but the line on which it repeats its command.
std::string messages_in(const fs::path& folder) {
  std::string messages = read_text(folder / "log");
  if (const size_t echo = messages.find(finaliser); echo != std::string::npos)
    messages.erase(echo, messages.find('\n', echo) - echo + 1);
  for (const fs::path& file : fs::directory_iterator(folder))
    if (file.string().ends_with(".errors.txt"))
      messages += read_text(file);
  return messages;
}

// The finaliser's status is that of a failure after any message, even this advice.
bool is_spill_notice(const std::string& messages) {
  return messages.starts_with("[vISA Finalizer Messages]\nSpill memory used") &&
         std::ranges::count(messages, '\n') == 3;
}

uint32_t spill_bytes_in(const std::string& assembly) {
  constexpr std::string_view key = "\n//.spill size ";
  const size_t found = assembly.find(key);
  return found == std::string::npos ? 0 : std::stoul(assembly.substr(found + key.size(), 16));
}

visa::FinishedKernel finalise(const visa::Program& whole, const visa::Kernel& kernel,
                              const visa::Platform& platform) {
  if (!kernel.rows(visa::Table::Vme).empty())
    fail("{} cannot read a table of VME variables", finaliser);
  visa::Program program{whole.version, {kernel}};
  if (visa::calls_functions(kernel))
    program.functions = whole.functions;
  // The attribute is a path to which the finaliser would write.
  for (auto* routines : {&program.kernels, &program.functions})
    for (visa::Routine& routine : *routines)
      std::erase_if(routine.attributes,
                    [](const visa::Attribute& each) { return each.name == "OutputAsmPath"; });

  const ScratchFolder scratch;
  const fs::path& folder = scratch.path();
  write_file(folder / "in.isa", visa::write_binary(program));
  std::vector<std::string> words = {finaliser, "in.isa",  "-platform",  platform.finaliser_name,
                                    "-binary", "-output", "-asmOutput", "out"};
  // Two binding-table indices may be one buffer, which the finaliser assumes they never are.
  words.emplace_back("-nodpsendreorder");
  if (platform.fuses_threads)
    words.insert(words.end(), {"-noMaskWA", "-noScalarJmp"});
  const int status = run_finaliser(words, folder);
  const std::string messages = messages_in(folder);
  const bool only_spills = is_spill_notice(messages);
  tell("{}", only_spills ? "" : messages);
  if (WIFSIGNALED(status))
    fail("{} was ended by a signal: {}", finaliser, strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0 && !only_spills)
    fail("{} refused it for {}", finaliser, platform.architecture);
  return {read_file(folder / "out.dat"), spill_bytes_in(read_text(folder / "out.asm"))};
}

} // namespace

Bytes make_zebin(const visa::Program& program, const std::string& architecture) {
  if (program.kernels.empty())
    fail("there are no kernels");
  const visa::Platform& platform =
      *std::ranges::find(visa::platforms, architecture, &visa::Platform::architecture);
  visa::ZebinWriter zebin(platform);
  for (const visa::Kernel& kernel : program.kernels)
    about(fmt::format("kernel '{}'", kernel.name), [&] {
      for (const std::string& note : zebin.add(kernel, finalise(program, kernel, platform)))
        tell("note: kernel '{}': {}\n", kernel.name, note);
    });
  return zebin.finish();
}

} // namespace tenon::cli
