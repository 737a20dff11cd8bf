#include "runtime/reports.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include <fcntl.h>

#include "abi/records.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/files.h"

namespace tenon::runtime {
namespace {

using abi::Fault;
using abi::FaultKind;
using abi::PrintfEntry;
using abi::PrintfHeader;

uint64_t printf_entries() {
  return divide_up(environment().printf_bytes, sizeof(PrintfEntry));
}

std::unique_ptr<Memory> create_printf_buffer(Device& device, uint64_t capacity, uint64_t unit) {
  const PrintfHeader header{capacity, 0, 0};
  auto memory = device.allocate_sparse(sizeof header + capacity * unit);
  copy_bytes(device, memory->data(), &header, sizeof header);
  return memory;
}

// The header, and as much of the rest as is in use.
Bytes fetch_printf_buffer(Device& device, const Memory& memory, uint64_t capacity, uint64_t unit) {
  PrintfHeader header{};
  copy_bytes(device, &header, memory.data(), sizeof header);
  Bytes bytes(sizeof header + std::min(header.used, capacity) * unit);
  copy_bytes(device, bytes.data(), memory.data(), bytes.size());
  return bytes;
}

template <size_t size>
std::string_view text_of(const char (&field)[size]) {
  return {field, strnlen(field, size)};
}

template <class Enum>
std::string_view word_for(Enum value, std::initializer_list<std::string_view> words) {
  return words.begin()[std::min(static_cast<size_t>(value), words.size() - 1)];
}

std::string counted(uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string describe_object(const Fault& fault) {
  const auto space = word_for(fault.space, {"private", "global", "constant", "local", "generic"});
  if (text_of(fault.object).empty())
    return fmt::format("a {} object", space);
  return fmt::format("{} {} '{}'", space, fault.is_argument != 0 ? "argument" : "variable",
                     text_of(fault.object));
}

std::string describe_problem(const Fault& fault) {
  const std::string access =
      fmt::format("{} of {}", word_for(fault.access, {"access", "read", "write", "atomic access"}),
                  counted(fault.size, "byte"));
  const std::string place = fmt::format("at offset {} of {}", fault.offset, describe_object(fault));
  switch (fault.kind) {
  case FaultKind::OutOfBounds:
    return fmt::format("out-of-bounds {} {}, which has {}", access, place,
                       counted(fault.object_size, "byte"));
  case FaultKind::NullPointer:
    return fmt::format("{} at offset {} of a null pointer{}", access, fault.offset,
                       text_of(fault.object).empty() ? "" : ", " + describe_object(fault));
  case FaultKind::ReadOnly:
    return fmt::format("{} {}, which is read-only", access, place);
  case FaultKind::WildPointer:
    return fmt::format("out-of-bounds {} at address {:#x}, which lies in no known object", access,
                       static_cast<uint64_t>(fault.offset));
  case FaultKind::DivergentBarrier:
    if (fault.size == fault.object_size)
      return "divergent barrier: the work-items of a group came to different barriers";
    return fmt::format("divergent barrier: only {} of a group's {} work-items came to it",
                       fault.size, fault.object_size);
  case FaultKind::ReadWriteRace:
  case FaultKind::WriteWriteRace:
    return fmt::format("{} race: {} {}, with no barrier between it and the work-item whose local "
                       "id is {}",
                       fault.kind == FaultKind::ReadWriteRace ? "read-write" : "write-write",
                       access, place, fault.other_item);
  case FaultKind::OutsideImage:
    return fmt::format("{} outside image '{}': {} is {}, and must be from 0 to {}",
                       word_for(fault.access, {"access", "read", "write"}), text_of(fault.object),
                       word_for(fault.size, {"x", "y", "z"}), fault.offset, fault.object_size - 1);
  }
  return "the report was overwritten";
}

std::string describe(const Fault& fault, const Executable& executable, const std::string& kernel) {
  std::string text = fmt::format("fault in kernel '{}': {}\n", kernel, describe_problem(fault));
  if (fault.line != 0) {
    text += fmt::format("  at {}:{}:{}", text_of(fault.file), fault.line, fault.column);
    const std::string_view line =
        text_of(fault.file) == source_name ? executable.source_line(fault.line) : "";
    text += line.empty() ? "\n" : fmt::format(": {:.200}\n", line);
  }
  text += fmt::format("  in work-item ({})", fmt::join(fault.work_item, ", "));
  if (fault.count > 1)
    text += fmt::format(", and {} in this launch", counted(fault.count - 1, "more time"));
  return text;
}

void publish(const std::string& report) {
  tell_user(report);
  if (environment().fault_file.empty())
    return;
  const Descriptor file(
      open(environment().fault_file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file || !write_all(file, bytes_of(report.substr(0, report.find('\n')) + '\n')))
    tell_user(fmt::format("cannot write {}", environment().fault_file));
}

} // namespace

PrintfBuffers::PrintfBuffers(Device& device)
    : device_(device), data_(create_printf_buffer(device, environment().printf_bytes, 1)),
      index_(create_printf_buffer(device, printf_entries(), sizeof(PrintfEntry))) {}

void PrintfBuffers::print(const KernelCode& kernel) const {
  const uint64_t size = environment().printf_bytes;
  const abi::PrintfTally tally = kernel.printf_decoder.value().decode(
      fetch_printf_buffer(device_, *data_, size, 1),
      fetch_printf_buffer(device_, *index_, printf_entries(), sizeof(PrintfEntry)),
      [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); });
  if (tally.printed != 0)
    std::fflush(stdout);
  if (tally.lost != 0)
    tell_user(fmt::format("kernel '{}' lost {}: its buffer of {} bytes was full; "
                          "TENON_PRINTF_SIZE sets the size",
                          kernel.abi.name, counted(tally.lost, "printf call"), size));
  if (tally.damaged != 0)
    tell_user(fmt::format("kernel '{}' overwrote {}; TENON_CHECK=1 finds stray writes",
                          kernel.abi.name, counted(tally.damaged, "printf call")));
}

FaultBuffer::FaultBuffer(Device& device)
    : device_(device), memory_(device.allocate(sizeof(abi::FaultReport))) {
  device.fill(memory_->data(), sizeof(abi::FaultReport), std::array<uint8_t, 1>{});
}

void FaultBuffer::report(Executable& executable, const KernelCode& kernel) const {
  uint64_t total = 0;
  copy_bytes(device_, &total, memory_->data() + offsetof(abi::FaultReport, total), sizeof total);
  if (total == 0)
    return;
  const auto report = std::make_unique<abi::FaultReport>();
  copy_bytes(device_, report.get(), memory_->data(), sizeof *report);
  std::ranges::sort(report->faults, {}, &Fault::site);

  uint64_t described = 0;
  const Fault* first = nullptr;
  for (const Fault& fault : report->faults) {
    if (fault.site == 0)
      continue;
    described += fault.count;
    first = first != nullptr ? first : &fault;
    if (executable.is_new_fault(kernel, fault.site, static_cast<uint32_t>(fault.kind)))
      publish(describe(fault, executable, kernel.abi.name));
  }
  if (total > described && executable.is_new_fault(kernel, 0, 0))
    publish(fmt::format("kernel '{}' had {} at other places", kernel.abi.name,
                        counted(total - described, "more fault")));
  fail(CL_OUT_OF_RESOURCES, "kernel '{}' had {}{}", kernel.abi.name, counted(total, "fault"),
       first != nullptr ? ": " + describe_problem(*first) : "");
}

} // namespace tenon::runtime
