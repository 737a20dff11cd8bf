// The files that Clang sees: the request's own, the embedded headers, and the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <llvm/Support/VirtualFileSystem.h>

#include "formats/messages.h"

namespace tenon::compiler {

// These exist only in memory.
inline constexpr const char* prelude_path = "/<tenon>/prelude.h";
inline constexpr const char* rare_builtins_path = "/<tenon>/rare_builtins.h";
inline constexpr const char* input_headers_folder = "/<headers>";

// Reads each file once, so that a dependency's hash is that of the text that was compiled.
class RecordingDisk final : public llvm::vfs::ProxyFileSystem {
public:
  explicit RecordingDisk(std::string working_folder);

  std::vector<formats::Dependency> dependencies() const;

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  bool exists(const llvm::Twine& path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override;
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return working_folder_; }

private:
  struct Entry {
    llvm::ErrorOr<llvm::vfs::Status> status;
    std::unique_ptr<llvm::MemoryBuffer> contents; // Of a regular file.
    bool was_opened = false;
  };

  Entry& look_up(const llvm::Twine& path);

  std::string working_folder_;
  std::map<std::string, Entry> entries_;
};

// The source, under its own name, and the headers, in front of the disk. They must outlive it.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>
make_file_system(const formats::SourceFile& source, const std::vector<formats::SourceFile>& headers,
                 const llvm::IntrusiveRefCntPtr<RecordingDisk>& disk);

} // namespace tenon::compiler
