// A tenon-compiler of the tests' own, spoken to as the driver does.
#pragma once

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "formats/wire.h"

namespace tenon::testing {

class CompilerProcess {
public:
  CompilerProcess() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], formats::compiler_socket);
    std::string path = TENON_COMPILER;
    const std::array<char*, 2> arguments{path.data(), nullptr};
    if (posix_spawn(&pid_, path.c_str(), &files, nullptr, arguments.data(), environ) != 0)
      throw std::runtime_error("cannot start " + path);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    socket_ = ends[0];
  }
  CompilerProcess(const CompilerProcess&) = delete;
  CompilerProcess& operator=(const CompilerProcess&) = delete;
  ~CompilerProcess() {
    close(socket_);
    waitpid(pid_, nullptr, 0);
  }

  void send(ByteView message) const { formats::send_message(socket_, message); }
  formats::Reply receive() const {
    return formats::decode_reply(formats::receive_message(socket_).value());
  }

  formats::BuildReply build(const formats::BuildRequest& request) const {
    send(formats::encode(request));
    return std::get<formats::BuildReply>(receive());
  }

  pid_t pid() const { return pid_; }

private:
  int socket_ = -1;
  pid_t pid_ = 0;
};

inline formats::BuildRequest request_for(std::string source, std::string options = "") {
  return {.sources = {{"test.cl", std::move(source)}},
          .options = std::move(options),
          .working_folder = "/",
          .features = {{"cl_khr_fp64"},
                       {"__opencl_c_fp64", "__opencl_c_generic_address_space",
                        "__opencl_c_program_scope_global_variables"}},
          .settings = {.verify = true}};
}

inline formats::BuildReply build(const formats::BuildRequest& request) {
  static const CompilerProcess shared;
  return shared.build(request);
}

inline formats::BuildReply build(std::string source, std::string options = "") {
  return build(request_for(std::move(source), std::move(options)));
}

inline ::testing::AssertionResult builds(const formats::BuildReply& reply) {
  if (reply.outcome == formats::Outcome::Success)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << reply.log;
}

inline ::testing::AssertionResult logs(const formats::BuildReply& reply, std::string_view text) {
  if (reply.log.find(text) != std::string::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no \"" << text << "\" in:\n" << reply.log;
}

inline ::testing::AssertionResult fails_with(const formats::BuildReply& reply,
                                             std::string_view text) {
  if (reply.outcome == formats::Outcome::Success)
    return ::testing::AssertionFailure() << "it built, where we expected \"" << text << '"';
  return logs(reply, text);
}

} // namespace tenon::testing
