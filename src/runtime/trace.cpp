#include "runtime/trace.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/process.h"
#include "runtime/queue.h"
#include "runtime/specialization.h"
#include "runtime/trace_file.h"
#include "tenon/cl_command_buffer.h"

namespace tenon::runtime::trace {

bool is_on = false;

namespace {

// Queues appear as threads, with numbers that Linux gives to none.
constexpr uint32_t first_queue_track = 1U << 23;

const std::string* path = nullptr;
std::atomic<bool> has_failed = false;

[[gnu::constructor]] void read_variable() {
  const char* name = secure_getenv("TENON_TRACE");
  if (name == nullptr || *name == '\0')
    return;
  std::error_code ignored;
  path = new std::string(std::filesystem::absolute(name, ignored));
  is_on = true;
}

struct CommandKind {
  cl_command_type type;
  const char* category;
  const char* name;
};

constexpr CommandKind command_kinds[] = {
    {CL_COMMAND_NDRANGE_KERNEL, "kernel", ""},
    {CL_COMMAND_TASK, "kernel", ""},
    {CL_COMMAND_NATIVE_KERNEL, "kernel", "(native kernel)"},
    {CL_COMMAND_COMMAND_BUFFER_KHR, "kernel", "(command buffer)"},
    {CL_COMMAND_READ_BUFFER, "transfer", "read buffer"},
    {CL_COMMAND_WRITE_BUFFER, "transfer", "write buffer"},
    {CL_COMMAND_COPY_BUFFER, "transfer", "copy buffer"},
    {CL_COMMAND_FILL_BUFFER, "transfer", "fill buffer"},
    {CL_COMMAND_READ_BUFFER_RECT, "transfer", "read buffer rect"},
    {CL_COMMAND_WRITE_BUFFER_RECT, "transfer", "write buffer rect"},
    {CL_COMMAND_COPY_BUFFER_RECT, "transfer", "copy buffer rect"},
    {CL_COMMAND_READ_IMAGE, "transfer", "read image"},
    {CL_COMMAND_WRITE_IMAGE, "transfer", "write image"},
    {CL_COMMAND_COPY_IMAGE, "transfer", "copy image"},
    {CL_COMMAND_FILL_IMAGE, "transfer", "fill image"},
    {CL_COMMAND_COPY_IMAGE_TO_BUFFER, "transfer", "copy image to buffer"},
    {CL_COMMAND_COPY_BUFFER_TO_IMAGE, "transfer", "copy buffer to image"},
    {CL_COMMAND_MAP_BUFFER, "transfer", "map buffer"},
    {CL_COMMAND_MAP_IMAGE, "transfer", "map image"},
    {CL_COMMAND_UNMAP_MEM_OBJECT, "transfer", "unmap"},
    {CL_COMMAND_MIGRATE_MEM_OBJECTS, "transfer", "migrate"},
    {CL_COMMAND_SVM_MEMCPY, "transfer", "copy SVM"},
    {CL_COMMAND_SVM_MEMFILL, "transfer", "fill SVM"},
    {CL_COMMAND_SVM_MAP, "transfer", "map SVM"},
    {CL_COMMAND_SVM_UNMAP, "transfer", "unmap SVM"},
    {CL_COMMAND_SVM_MIGRATE_MEM, "transfer", "migrate SVM"},
    {CL_COMMAND_SVM_FREE, "other", "free SVM"},
    {CL_COMMAND_MARKER, "other", "marker"},
    {CL_COMMAND_BARRIER, "other", "barrier"},
};

CommandKind kind_of(cl_command_type type) {
  const auto* found = std::ranges::find(command_kinds, type, &CommandKind::type);
  return found != std::end(command_kinds) ? *found : CommandKind{type, "other", "command"};
}

std::string json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

struct ThreadState {
  pid_t process = 0; // In which it has been named.
  uint32_t track = 0;
  uint64_t latest_request = 0;
  uint64_t latest_command = 0; // Of the API call that is under way.
};

thread_local ThreadState this_thread;

// Joins the call that enqueued a command to the command, with an arrow.
uint64_t flow_of(const Event& event) {
  return (event.time_of(CL_QUEUED) << 16) | ((reinterpret_cast<uintptr_t>(&event) >> 4) & 0xffff);
}

std::string flow_fields(uint64_t flow, std::string_view direction) {
  return flow == 0 ? "" : fmt::format(R"(,"bind_id":"{:#x}","flow_{}":true)", flow, direction);
}

struct Slice {
  std::string_view category;
  std::string name; // As JSON.
  uint64_t start;
  uint64_t end;
  std::string arguments; // The members of an object.
  std::string flow;
};

class Writer {
public:
  // Its first failure ends the trace, and nothing else.
  template <class Write>
  static void use(const Write& write) noexcept {
    try {
      if (has_failed)
        return;
      Writer& writer = per_process<Writer>();
      const std::scoped_lock lock(writer.mutex_);
      write(writer);
    } catch (const std::exception& error) {
      if (!has_failed.exchange(true))
        std::fprintf(stderr, "tenon: cannot write the trace %s: %s\n", path->c_str(), error.what());
    }
  }

  void add_to_thread(const Slice& slice) {
    if (this_thread.process != process_) {
      this_thread.process = process_;
      this_thread.track = gettid();
      std::array<char, 16> name{};
      pthread_getname_np(pthread_self(), name.data(), name.size());
      name_track("thread", this_thread.track, name.data());
    }
    add(slice, this_thread.track);
  }

  // Slices of one track may not overlap, and the commands of an out-of-order queue do.
  void add_to_queue(const Queue& queue, const Slice& slice) {
    auto& [number, lanes] = queues_[&queue];
    if (number == 0)
      number = ++queue_count_;
    auto lane = std::ranges::find_if(lanes, [&](const Lane& l) { return l.end <= slice.start; });
    if (lane == lanes.end()) {
      const std::string suffix = lanes.empty() ? "" : fmt::format(" ({})", lanes.size() + 1);
      lane = lanes.insert(lanes.end(), {next_track_++});
      name_track("thread", lane->track,
                 fmt::format("{}: queue {}{}", queue.device().info().name, number, suffix));
    }
    lane->end = slice.end;
    add(slice, lane->track);
  }

  void forget(const Queue& queue) { queues_.erase(&queue); }

private:
  struct Lane {
    uint32_t track;
    uint64_t end = 0;
  };

  struct QueueTracks {
    uint32_t number = 0;
    std::vector<Lane> lanes;
  };

  void add(const Slice& slice, uint32_t track) {
    const uint64_t length = std::max(slice.start, slice.end) - slice.start;
    append(fmt::format(R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},)"
                       R"("ts":{}.{:03},"dur":{}.{:03}{},"args":{{{}}}}})",
                       slice.category, slice.name, process_, track, slice.start / 1000,
                       slice.start % 1000, length / 1000, length % 1000, slice.flow,
                       slice.arguments));
  }

  void name_track(std::string_view kind, uint32_t track, std::string_view name) {
    append(fmt::format(R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                       kind, process_, track, json(name)));
  }

  void append(const std::string& element) {
    if (!file_) {
      file_.emplace(*path);
      name_track("process", process_, program_invocation_short_name);
    }
    file_->append(",\n" + element);
  }

  std::mutex mutex_;
  std::optional<TraceFile> file_;
  pid_t process_ = getpid();
  std::unordered_map<const Queue*, QueueTracks> queues_;
  uint32_t queue_count_ = 0;
  uint32_t next_track_ = first_queue_track;
};

// `describe` fills in the name and the arguments.
template <class Describe>
void end_span(std::string_view category, uint64_t start, const Describe& describe) {
  if (start == 0)
    return;
  const uint64_t end = now_ns();
  Writer::use([&](Writer& writer) {
    Slice slice{category, "", start, end};
    describe(slice);
    writer.add_to_thread(slice);
  });
}

// Programs have no names, so one goes by its first kernels.
std::string name_of(const formats::BuildReply& reply) {
  constexpr size_t most_names = 3;
  const std::vector<abi::KernelAbi>& kernels = reply.abi.kernels;
  if (kernels.empty())
    return reply.outcome == formats::Outcome::Success ? "(no kernels)" : "(failed)";
  std::string name = kernels.front().name;
  for (size_t i = 1; i < std::min(kernels.size(), most_names); ++i)
    name += ", " + kernels[i].name;
  return kernels.size() > most_names
             ? fmt::format("{} and {} more", name, kernels.size() - most_names)
             : name;
}

} // namespace

void Span::record_call(const char* name, cl_int status) const {
  end_span("api", start_, [&](Slice& slice) {
    slice.name = fmt::format("\"{}\"", name);
    if (status != CL_SUCCESS)
      slice.arguments = fmt::format(R"("error":{})", status);
    slice.flow = flow_fields(std::exchange(this_thread.latest_command, 0), "out");
  });
}

void Span::end_build(const formats::BuildRequest& request, const formats::BuildReply& reply) const {
  end_span("build", start_, [&](Slice& slice) {
    slice.name = json(name_of(reply));
    slice.arguments = fmt::format(R"("cached":{},"options":{})",
                                  this_thread.latest_request < start_, json(request.options));
  });
}

void Span::end_generation(const formats::GenerateRequest& request) const {
  end_span("generate", start_, [&](Slice& slice) {
    slice.name = json(request.kernel.name);
    slice.arguments =
        fmt::format(R"("cached":{},"variant":{})", this_thread.latest_request < start_,
                    json(describe(request.kernel, request.variant)));
  });
}

void Span::end_assembly(std::string_view kernel) const {
  end_span("assemble", start_, [&](Slice& slice) { slice.name = json(kernel); });
}

void Span::end_request() const {
  end_span("compiler", start_, [](Slice& slice) {
    slice.name = json("tenon-compiler");
    this_thread.latest_request = slice.start;
  });
}

void command_queued(const Event& event) {
  this_thread.latest_command = flow_of(event);
}

// A device's stream has stored its own times. A command that never ran has none.
void command_ended(const Event& event, const Command* command, cl_int status) {
  const uint64_t end = event.time_of(CL_COMPLETE) != 0 ? event.time_of(CL_COMPLETE) : now_ns();
  const uint64_t start = event.time_of(CL_RUNNING) != 0 ? event.time_of(CL_RUNNING) : end;
  Writer::use([&](Writer& writer) {
    const CommandKind kind = kind_of(event.type());
    const Work work = command != nullptr ? command->work() : Work();
    std::string arguments =
        fmt::format(R"("device":{})", json(event.queue()->device().info().name));
    if (work.size != 0)
      arguments += fmt::format(R"(,"{}":{})", work.kernel.empty() ? "bytes" : "items", work.size);
    if (status != CL_COMPLETE)
      arguments += fmt::format(R"(,"error":{})", status);
    writer.add_to_queue(*event.queue(),
                        {kind.category, json(work.kernel.empty() ? kind.name : work.kernel), start,
                         end, std::move(arguments), flow_fields(flow_of(event), "in")});
  });
}

void queue_destroyed(const Queue& queue) {
  Writer::use([&](Writer& writer) { writer.forget(queue); });
}

} // namespace tenon::runtime::trace
