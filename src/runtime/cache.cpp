#include "runtime/cache.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <queue>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/digest.h"
#include "formats/wire.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/files.h"

// An entry is a file named after its key: the encoded reply, then a digest of the key and the
// reply. It appears by a rename, so readers see all of it or nothing.

namespace tenon::runtime {
namespace {

namespace fs = std::filesystem;
using formats::Digest;

constexpr size_t key_length = 32;
constexpr std::string_view extension = ".tenon";
constexpr uint64_t block_size = 4096;
constexpr time_t touch_interval_seconds = 3600;

struct Entry {
  std::string path;
  uint64_t bytes;
  std::pair<time_t, long> used; // Seconds and nanoseconds.

  bool operator<(const Entry& other) const { return used < other.used; }
};

bool is_enabled(const formats::Settings& settings) {
  return !environment().cache_folder.empty() && has_compiler() && !settings.dump;
}

Digest key_of(const formats::Request& request, std::string_view machine) {
  return formats::digest_of(
      {bytes_of(compiler_identity()), formats::encode(request), bytes_of(machine)});
}

std::string path_of(const Digest& key) {
  return fmt::format("{}/{}{}", environment().cache_folder, key.hex(), extension);
}

// The folder may hold other people's files. What a killed writer left is ours too.
void visit_entries(FunctionRef<void(const Entry&)> visit) {
  visit_names(environment().cache_folder, [&](std::string_view name) {
    if (name.find_first_not_of("0123456789abcdef") != key_length ||
        !name.substr(key_length).starts_with(extension))
      return;
    const std::string path = fmt::format("{}/{}", environment().cache_folder, name);
    if (struct stat status{}; lstat(path.c_str(), &status) == 0)
      visit({path,
             std::max(round_up(status.st_size, block_size), block_size),
             {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  });
}

std::optional<Bytes> load_bytes(const Digest& key) {
  const Descriptor file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  // We are about to run what it holds, so nobody else may have written it.
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return std::nullopt;
  const std::string contents = read_file(file).value_or("");
  Digest stored;
  if (contents.size() <= sizeof stored)
    return std::nullopt;
  const ByteView body = bytes_of(contents).first(contents.size() - sizeof stored);
  std::memcpy(&stored, body.data() + body.size(), sizeof stored);
  if (stored != formats::digest_of({bytes_of(key.hex()), body}))
    return std::nullopt;
  if (std::time(nullptr) - status.st_mtime > touch_interval_seconds)
    futimens(file.get(), nullptr);
  return Bytes(body.begin(), body.end());
}

template <class Reply>
std::optional<Reply> load(const Digest& key) {
  try {
    const std::optional<Bytes> body = load_bytes(key);
    return body ? std::optional(std::get<Reply>(formats::decode_reply(*body))) : std::nullopt;
  } catch (const formats::FormatError&) {
    return std::nullopt;
  }
}

void make_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0 || errno != ENOENT || !folder.has_relative_path())
    return;
  make_private_folder(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

void store(const Digest& key, Bytes contents) {
  const Digest digest = formats::digest_of({bytes_of(key.hex()), contents});
  append_object(contents, digest);
  rlimit file_limit{};
  if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && contents.size() > file_limit.rlim_cur)
    return; // Writing it would raise SIGXFSZ.

  make_private_folder(environment().cache_folder);
  const std::string path = path_of(key);
  std::string temporary = path + ".XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file || !write_all(file, contents) || rename(temporary.c_str(), path.c_str()) != 0) {
    const char* const reason = strerrordesc_np(errno);
    if (file)
      unlink(temporary.c_str());
    log(LogLevel::Info, fmt::format("cannot write {}: {}", path, reason));
    return;
  }

  // Listing the folder is slow, and a shared counter would need a lock. So the key draws lots: on
  // average, one writer trims for each 64th of the limit that is written.
  const uint64_t limit = environment().cache_bytes;
  if (key.low % (limit / 64 + 1) < round_up(contents.size(), block_size))
    trim_cache(limit - limit / 4);
}

template <class Request>
auto load_or_ask(const Request& request, std::string_view machine) {
  using Reply = decltype(ask_compiler(request));
  const Digest key = key_of(request, machine);
  if (auto reply = load<Reply>(key))
    return std::move(*reply);
  Reply reply = ask_compiler(request);
  if (reply.outcome == formats::Outcome::Success)
    store(key, formats::encode(formats::Reply(reply)));
  return reply;
}

bool is_unchanged(const formats::Dependency& dependency) {
  struct stat status{};
  const bool exists = stat(dependency.path.c_str(), &status) == 0;
  if (!exists || !dependency.exists)
    return exists == dependency.exists;
  if (S_ISDIR(status.st_mode)) // A folder has no hash.
    return dependency.hash_low == 0 && dependency.hash_high == 0;
  const std::optional<std::string> text = read_file(dependency.path);
  return text &&
         formats::digest_of({bytes_of(*text)}) == Digest{dependency.hash_low, dependency.hash_high};
}

} // namespace

formats::BuildReply cached_build(formats::BuildRequest request) {
  if (!is_enabled(request.settings))
    return ask_compiler(request);

  // A build that looked at no file holds in every working folder.
  const std::string folder = std::exchange(request.working_folder, "");
  const Digest anywhere = key_of(request, "");
  const Digest here = formats::digest_of({bytes_of(anywhere.hex()), bytes_of(folder)});
  for (const Digest& key : {anywhere, here})
    if (auto reply = load<formats::BuildReply>(key);
        reply && std::ranges::all_of(reply->dependencies, is_unchanged))
      return std::move(*reply);

  request.working_folder = folder;
  formats::BuildReply reply = ask_compiler(request);
  if (reply.outcome == formats::Outcome::Success && reply.repeatable)
    store(reply.dependencies.empty() ? anywhere : here, formats::encode(formats::Reply(reply)));
  return reply;
}

formats::GenerateReply cached_generate(const formats::GenerateRequest& request,
                                       std::string_view machine) {
  return is_enabled(request.settings) ? load_or_ask(request, machine) : ask_compiler(request);
}

formats::InspectReply cached_inspect(const formats::InspectRequest& request) {
  return is_enabled({}) ? load_or_ask(request, "") : ask_compiler(request);
}

Bytes cached_bytes(std::initializer_list<ByteView> key, FunctionRef<Bytes()> make) {
  if (environment().cache_folder.empty())
    return make();
  const Digest digest = formats::digest_of(key);
  if (std::optional<Bytes> known = load_bytes(digest))
    return std::move(*known);
  Bytes made = make();
  store(digest, made);
  return made;
}

std::optional<formats::GenerateReply> find_generated(const formats::GenerateRequest& request,
                                                     std::string_view machine) {
  if (!is_enabled(request.settings))
    return std::nullopt;
  return load<formats::GenerateReply>(key_of(request, machine));
}

CacheUsage cache_usage() {
  CacheUsage usage;
  visit_entries([&](const Entry& entry) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  });
  return usage;
}

// It holds only the entries that will go. A list of all would stay in the host's heap as free
// space.
void trim_cache(uint64_t bytes) {
  const uint64_t total = cache_usage().bytes;
  if (total <= bytes)
    return;
  std::priority_queue<Entry> oldest; // The latest of them is on top.
  uint64_t freed = 0;
  visit_entries([&](const Entry& entry) {
    oldest.push(entry);
    for (freed += entry.bytes; freed - oldest.top().bytes >= total - bytes; oldest.pop())
      freed -= oldest.top().bytes;
  });
  for (; !oldest.empty(); oldest.pop())
    unlink(oldest.top().path.c_str());
}

} // namespace tenon::runtime
