#include "runtime/command.h"

#include <algorithm>

namespace tenon::runtime {
namespace {

// Moving this much takes about as long as waking a thread.
constexpr uint64_t brief_bytes = uint64_t{128} << 10;

class Copy final : public Command {
public:
  Copy(const Device& device, Place to, Place from, const abi::Extent& size)
      : device_(device.root()), to_(std::move(to)), from_(std::move(from)), size_(size) {}

  bool is_brief() const override { return abi::product(size_) <= brief_bytes; }
  bool is_recordable() const override { return true; }
  Work work() const override { return {.size = abi::product(size_)}; }

  void gather(Stream& stream) const override {
    from_.use.gather(stream, device_);
    to_.use.gather(stream, device_);
  }

  void run(Stream& stream) const override {
    if (abi::product(size_) != 0)
      stream.copy(to_.box, from_.box, size_);
  }

private:
  const Device& device_;
  Place to_;
  Place from_;
  abi::Extent size_;
};

class Fill final : public Command {
public:
  Fill(const Device& device, Place to, const abi::Extent& size, ByteView pattern)
      : device_(device.root()), to_(std::move(to)), size_(size),
        pattern_(pattern.begin(), pattern.end()) {}

  bool is_brief() const override { return abi::product(size_) <= brief_bytes; }
  bool is_recordable() const override { return true; }
  Work work() const override { return {.size = abi::product(size_)}; }
  void gather(Stream& stream) const override { to_.use.gather(stream, device_); }

  // It fills as much as has no gaps, and then doubles that with copies, along y and then z.
  void run(Stream& stream) const override {
    if (abi::product(size_) == 0)
      return;
    const Box& box = to_.box;
    const abi::Extent steps{1, box.row_pitch, box.slice_pitch};
    abi::Extent done{size_[0], 1, 1};
    for (size_t d = 1; d < 3 && (size_[d] == 1 || steps[d] == abi::product(done)); ++d)
      done[d] = size_[d];
    stream.fill(box.first, abi::product(done), pattern_);
    for (size_t d = 1; d < 3; ++d) {
      while (done[d] < size_[d]) {
        abi::Extent more = done;
        more[d] = std::min(done[d], size_[d] - done[d]);
        stream.copy({box.first + done[d] * steps[d], box.row_pitch, box.slice_pitch}, box, more);
        done[d] += more[d];
      }
    }
  }

private:
  const Device& device_;
  Place to_;
  abi::Extent size_;
  Bytes pattern_;
};

// Where nothing can move, it only keeps its buffers alive until its turn.
class Migration final : public Command {
public:
  Migration(const Device& device, Move move, std::vector<Use> uses)
      : device_(device.root()), move_(move), uses_(std::move(uses)) {}

  bool is_brief() const override {
    return std::ranges::none_of(uses_, [](const Use& use) { return use.buffer->may_move(); });
  }

  void run(Stream& stream) const override {
    for (const auto& [buffer, stretch] : uses_) {
      if (move_ == Move::ToDevice)
        buffer->gather(stream, device_, stretch);
      else if (move_ == Move::ToHost)
        buffer->gather_on_host(stream, device_, stretch);
      else
        unmap(stream, *buffer, stretch);
    }
  }

private:
  void unmap(Stream& stream, const Buffer& buffer, const Stretch& mapped) const {
    const auto [offset, size, access] = mapped;
    if (access != Access::Read)
      buffer.gather_on_host(stream, device_, {offset, size, Access::Overwrite});
    // Programs often fail to declare the shared memory that their kernels reach through pointers.
    // A buffer that the device has never used is likely to be the host's staging area, and stays.
    if (buffer.is_svm())
      buffer.gather(stream, device_, {offset, size, Access::Write});
    else if (access != Access::Read && buffer.has_copy_on(device_))
      buffer.gather(stream, device_, {offset, size, Access::Read});
  }

  const Device& device_;
  Move move_;
  std::vector<Use> uses_;
};

} // namespace

std::unique_ptr<Command> copy_command(const Device& device, Place to, Place from,
                                      const abi::Extent& size) {
  return std::make_unique<Copy>(device, std::move(to), std::move(from), size);
}

std::unique_ptr<Command> fill_command(const Device& device, Place to, const abi::Extent& size,
                                      ByteView pattern) {
  return std::make_unique<Fill>(device, std::move(to), size, pattern);
}

std::unique_ptr<Command> move_command(const Device& device, Move move, std::vector<Use> uses) {
  return std::make_unique<Migration>(device, move, std::move(uses));
}

} // namespace tenon::runtime
