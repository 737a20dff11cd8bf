// Makes calls at random, with the objects that earlier calls made.
//
// Handles may be null, released or of another type, and numbers may overflow. But the fuzzer never
// lies about its own memory, unless the size could not exist: no driver could tell.
#pragma once

#include <random>
#include <typeindex>

#include "driver.h"
#include "tenon/cl_command_buffer.h"

namespace tenon::stress {

class Fuzzer {
public:
  explicit Fuzzer(uint64_t seed);

  // fuzzed_calls.cpp: each makes one call of its family.
  void call_on_platform();
  void call_on_queue();
  void call_on_event();
  void call_on_memory();
  void call_on_transfer();
  void call_on_shared_memory();
  void call_on_program();
  void call_on_kernel();
  void call_on_command_buffer();

  // Releases objects that are too many.
  void tidy();
  // Lets all commands run, so that the next call may block.
  void settle();
  void finish();

private:
  struct Objects {
    std::vector<void*> lasting; // Never released, so that most calls have something to work on.
    std::vector<void*> live;    // Once for each reference.
    std::vector<void*> stale;
    std::function<cl_int(void*)> release;
  };

  struct Tally {
    uint64_t accepted = 0;
    uint64_t refused = 0;
  };

  using Actions = std::initializer_list<std::function<void()>>;

  uint64_t below(uint64_t limit) { return random_() % limit; }
  bool one_in(uint64_t times) { return below(times) == 0; }
  void do_one_of(Actions actions) { actions.begin()[below(actions.size())](); }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T>
  T* or_null(T* pointer) {
    return one_in(30) ? nullptr : pointer;
  }

  // A number that no address space has room for.
  uint64_t huge();
  // For the fuzzer's own memory: up to `most`, or huge.
  uint64_t size(uint64_t most = 64);
  // For anything else: mostly `usual`.
  uint64_t odd(uint64_t usual);
  uint64_t number() { return odd(size()); }
  uint64_t pitch() { return one_in(3) ? size(4096) : 0; }
  const size_t* origin();
  const size_t* region();
  void* host() { return or_null(host_.get()); }
  cl_bool blocking();

  // These last until the next call has returned.
  template <class T>
  T* stored(std::vector<T> values) {
    auto kept = std::make_shared<std::vector<T>>(std::move(values));
    arguments_.push_back(kept);
    return kept->data();
  }
  template <class T>
  T* output() {
    return one_in(4) ? nullptr : stored(std::vector<T>(64));
  }
  template <class T>
  T* properties(std::initializer_list<std::pair<uint64_t, uint64_t>> known) {
    std::vector<T> list;
    for (const auto& [name, value] : known)
      if (one_in(2))
        list.insert(list.end(), {static_cast<T>(odd(name)), static_cast<T>(odd(value))});
    list.insert(list.end(), 2, 0);
    return one_in(3) ? nullptr : stored(std::move(list));
  }

  void* pick(std::type_index type, bool may_be_null);
  template <class Handle>
  Handle pick(bool may_be_null = false) {
    return static_cast<Handle>(pick(typeid(Handle), may_be_null));
  }
  template <class Handle>
  Handle* picks(size_t count) {
    std::vector<Handle> list(count);
    std::ranges::generate(list, [&] { return pick<Handle>(); });
    return count != 0 ? or_null(stored(std::move(list))) : nullptr;
  }
  template <class Handle>
  Handle keep(Handle handle) {
    if (handle != nullptr)
      objects_[typeid(Handle)].live.push_back(handle);
    return handle;
  }
  template <class Handle>
  void make_lasting(Handle handle) {
    objects_[typeid(Handle)].lasting.push_back(made(handle));
  }
  void release(Objects& objects);

  // A call with a null handle, or one of another type, must be refused.
  bool count(const char* name, bool is_accepted);

  // Ordinary numbers become the parameters' types.
  template <class Result, class... Parameters, class... Args>
  bool call(const char* name, Result (*function)(Parameters...), Args... arguments) {
    if constexpr (std::is_same_v<Result, cl_int>) {
      return count(name, function(arguments...) == CL_SUCCESS);
    } else {
      cl_int status = 1;
      const Result result = function(arguments..., &status);
      expect(status < 0 || (status == CL_SUCCESS && result != nullptr),
             "a call fails or returns something");
      if constexpr (std::is_same_v<Result, void*>)
        mapped_ = result;
      else
        keep(result);
      return count(name, status == CL_SUCCESS);
    }
  }

  // Adds a queue before the arguments, and a wait list and an event after them.
  template <class Function, class... Args>
  void enqueue(const char* name, Function function, Args... arguments) {
    const cl_uint waits = one_in(4) ? 1 + below(3) : 0;
    cl_event event = nullptr;
    call(name, function, pick<cl_command_queue>(), arguments..., waits, picks<cl_event>(waits),
         one_in(3) ? &event : nullptr);
    keep(event);
  }

  // The same for a command buffer.
  template <class Function, class... Args>
  void record(const char* name, Function function, Args... arguments);

  // Asks one of the `names` that follow `first`, after the other arguments.
  template <class Function, class... Args>
  void query(const char* name, Function function, cl_uint first, cl_uint names, Args... arguments) {
    constexpr size_t room = 8192;
    call(name, function, arguments..., odd(first + below(names)), one_in(4) ? below(32) : room,
         or_null(stored(std::vector<uint64_t>(room / sizeof(uint64_t)))), output<size_t>());
  }

  template <class Handle>
  void retain(const char* name, cl_int (*function)(Handle)) {
    const auto handle = pick<Handle>();
    if (call(name, function, handle))
      keep(handle);
  }

  void create_image();
  void make_programs();
  void build();
  void set_argument(cl_kernel kernel, cl_uint index, cl_uint kind);
  void launch();
  void record_launch();
  void update_launch();
  void* shared_pointer();

  std::mt19937_64 random_;
  Session session_;
  std::unique_ptr<uint8_t[]> host_; // NOLINT(*-c-arrays)
  uint8_t* shared_ = nullptr;       // Shared virtual memory that is never freed.
  std::vector<void*> spare_shared_; // No command reads or writes these.
  void* mapped_ = nullptr;
  cl_event failed_ = nullptr; // What waits for it never runs.
  std::vector<cl_event> gates_;
  std::vector<unsigned char> binary_;
  cl_command_buffer_khr recorder_ = nullptr;  // The latest that recorded a launch,
  cl_mutable_command_khr recorded_ = nullptr; // and that launch.

  std::map<std::type_index, Objects> objects_;
  std::vector<std::shared_ptr<void>> arguments_;
  bool has_bad_handle_ = false;
  std::map<std::string, Tally> tallies_;
};

} // namespace tenon::stress
