#include "runtime/command.h"

namespace tenon::runtime {
namespace {

// Moving this much takes about as long as waking a thread.
constexpr uint64_t brief_bytes = uint64_t{128} << 10;

class Copy final : public Command {
public:
  Copy(Place to, Place from, const abi::Extent& size)
      : to_(std::move(to)), from_(std::move(from)), size_(size) {}

  bool is_brief() const override { return size_[0] * size_[1] * size_[2] <= brief_bytes; }

  void run() const override {
    (to_.buffer ? to_ : from_).buffer->context().device().copy(to_.box, from_.box, size_);
  }

private:
  Place to_;
  Place from_;
  abi::Extent size_;
};

class Fill final : public Command {
public:
  Fill(Buffer& buffer, uint64_t offset, uint64_t size, ByteView pattern)
      : buffer_(buffer.shared_from_this()), offset_(offset), size_(size),
        pattern_(pattern.begin(), pattern.end()) {}

  bool is_brief() const override { return size_ <= brief_bytes; }

  void run() const override {
    buffer_->context().device().fill(buffer_->data() + offset_, size_, pattern_);
  }

private:
  std::shared_ptr<Buffer> buffer_;
  uint64_t offset_;
  uint64_t size_;
  Bytes pattern_;
};

class Hold final : public Command {
public:
  explicit Hold(Buffer& buffer) : buffer_(buffer.shared_from_this()) {}

  bool is_brief() const override { return true; }
  void run() const override {}

private:
  std::shared_ptr<Buffer> buffer_;
};

} // namespace

std::unique_ptr<Command> copy_command(Place to, Place from, const abi::Extent& size) {
  return std::make_unique<Copy>(std::move(to), std::move(from), size);
}

std::unique_ptr<Command> fill_command(Buffer& buffer, uint64_t offset, uint64_t size,
                                      ByteView pattern) {
  return std::make_unique<Fill>(buffer, offset, size, pattern);
}

std::unique_ptr<Command> hold_command(Buffer& buffer) {
  return std::make_unique<Hold>(buffer);
}

} // namespace tenon::runtime
