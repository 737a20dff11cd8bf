#include "compiler/frontend/source_files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Errc.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

// From headers.S.
// NOLINTNEXTLINE(*-c-arrays)
extern "C" const char tenon_opencl_c_base_h[], tenon_prelude_h[], tenon_rare_builtins_h[];

namespace tenon::compiler {
namespace {

using namespace llvm;

class LoadedFile final : public vfs::File {
public:
  LoadedFile(vfs::Status status, MemoryBufferRef contents)
      : status_(std::move(status)), contents_(contents) {}

  ErrorOr<vfs::Status> status() override { return status_; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine&, int64_t, bool, bool) override {
    return MemoryBuffer::getMemBuffer(contents_);
  }
  std::error_code close() override { return {}; }

private:
  vfs::Status status_;
  MemoryBufferRef contents_;
};

} // namespace

RecordingDisk::RecordingDisk(std::string working_folder)
    : ProxyFileSystem(vfs::getRealFileSystem()), working_folder_(std::move(working_folder)) {
  if (!sys::path::is_absolute(working_folder_))
    working_folder_ = "/";
}

RecordingDisk::Entry& RecordingDisk::look_up(const Twine& path) {
  SmallString<256> absolute;
  path.toVector(absolute);
  sys::path::make_absolute(working_folder_, absolute);
  sys::path::remove_dots(absolute);
  std::string key(absolute);
  if (const auto known = entries_.find(key); known != entries_.end())
    return known->second;

  Entry entry{ProxyFileSystem::status(key), nullptr};
  if (entry.status && entry.status->isRegularFile()) {
    auto contents = MemoryBuffer::getFile(key, false, true, /*IsVolatile=*/true);
    if (contents) {
      entry.contents = std::move(*contents);
      entry.status = vfs::Status::copyWithNewSize(*entry.status, entry.contents->getBufferSize());
    } else {
      entry.status = contents.getError();
    }
  } else if (entry.status && !entry.status->isDirectory()) {
    entry.status = make_error_code(errc::not_supported); // A pipe or a device may never end.
  }
  return entries_.emplace(std::move(key), std::move(entry)).first->second;
}

ErrorOr<vfs::Status> RecordingDisk::status(const Twine& path) {
  const Entry& entry = look_up(path);
  if (!entry.status)
    return entry.status.getError();
  return vfs::Status::copyWithNewName(*entry.status, path);
}

bool RecordingDisk::exists(const Twine& path) {
  return static_cast<bool>(look_up(path).status);
}

ErrorOr<std::unique_ptr<vfs::File>> RecordingDisk::openFileForRead(const Twine& path) {
  Entry& entry = look_up(path);
  entry.was_opened = true;
  if (!entry.contents)
    return entry.status ? make_error_code(errc::is_a_directory) : entry.status.getError();
  return std::make_unique<LoadedFile>(*status(path), *entry.contents);
}

std::vector<formats::Dependency> RecordingDisk::dependencies() const {
  std::vector<formats::Dependency> dependencies;
  for (const auto& [path, entry] : entries_) {
    if (entry.contents) {
      const XXH128_hash_t hash = xxh3_128bits(arrayRefFromStringRef(entry.contents->getBuffer()));
      dependencies.push_back({path, true, hash.low64, hash.high64});
    } else if (!entry.status && !StringRef(path).starts_with("/<")) {
      dependencies.push_back({path});
    } else if (entry.status && entry.was_opened) {
      dependencies.push_back({path, true}); // A folder, where a header might have been.
    }
  }
  return dependencies;
}

IntrusiveRefCntPtr<vfs::FileSystem>
make_file_system(const formats::SourceFile& source, const std::vector<formats::SourceFile>& headers,
                 const IntrusiveRefCntPtr<RecordingDisk>& disk) {
  auto memory = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  auto overlay = makeIntrusiveRefCnt<vfs::OverlayFileSystem>(disk);
  overlay->pushOverlay(memory); // Which takes the disk's working folder.
  const auto add = [&](const Twine& path, StringRef text) {
    return memory->addFile(path, 0, MemoryBuffer::getMemBuffer(text));
  };
  add(sys::path::parent_path(prelude_path) + "/opencl-c-base.h", tenon_opencl_c_base_h);
  add(prelude_path, tenon_prelude_h);
  add(rare_builtins_path, tenon_rare_builtins_h);
  add(source.name, source.text);
  // Of two headers with one name the first counts. It also hides a file of that name beside the
  // source, where Clang looks first.
  for (const formats::SourceFile& header : headers) {
    const std::string path = input_headers_folder + ("/" + header.name);
    if (!header.name.empty() && add(path, header.text))
      memory->addHardLink(header.name, path);
  }
  return overlay;
}

} // namespace tenon::compiler
