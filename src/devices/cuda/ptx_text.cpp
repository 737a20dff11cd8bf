#include "devices/cuda/ptx_text.h"

#include <algorithm>

namespace tenon::devices::cuda {

// No two kernels have a symbol in common. Their headers differ at most in the version's digits.
std::string join_ptx(std::span<const Bytes> kernels) {
  std::string_view newest_header;
  std::string bodies;
  for (const Bytes& kernel : kernels) {
    const std::string_view text = as_text(kernel);
    const size_t end = text.find('\n', text.find(".address_size"));
    newest_header = std::max(newest_header, text.substr(0, end));
    bodies += text.substr(end);
  }
  return std::string(newest_header) + bodies;
}

} // namespace tenon::devices::cuda
