#include "cli/explain.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/files.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

// Without its indentation; empty if the source is not at hand.
std::string source_line(const formats::Remark& remark) {
  static std::map<std::string, std::vector<std::string>> files;
  const auto [file, is_new] = files.try_emplace(remark.file);
  if (std::error_code ignored; is_new && std::filesystem::is_regular_file(remark.file, ignored)) {
    const std::string text(as_text(read_file(remark.file)));
    constexpr std::string_view order_mark = "\xEF\xBB\xBF";
    file->second = split(text.substr(text.starts_with(order_mark) ? order_mark.size() : 0), '\n');
  }
  if (remark.line > file->second.size())
    return {};
  std::string line = file->second[remark.line - 1];
  std::ranges::replace_if(line, [](char letter) { return letter == '\t' || letter == '\r'; }, ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return printable(line.erase(0, line.find_first_not_of(' ')));
}

std::string summary(const formats::GenerateRequest& request, const formats::GenerateReply& reply) {
  if (std::holds_alternative<formats::VisaTarget>(request.target))
    return fmt::format("SIMD{}", reply.footprint.width);
  if (!std::holds_alternative<formats::CpuTarget>(request.target))
    return fmt::format("{} work-items a thread",
                       fmt::join(reply.gpu_footprint.items_per_thread, " x "));
  if (reply.footprint.width == 1)
    return "width 1";
  return fmt::format("width {}, along dimension {}", reply.footprint.width,
                     reply.footprint.lane_dimension);
}

} // namespace

void print_explanation(const formats::GenerateRequest& request, formats::GenerateReply reply) {
  fmt::print("kernel {}: {}\n", printable(request.kernel.name), summary(request, reply));
  std::ranges::sort(reply.remarks);
  const formats::Remark* previous = nullptr;
  for (const formats::Remark& remark : reply.remarks) {
    const bool is_new_line =
        previous == nullptr || previous->file != remark.file || previous->line != remark.line;
    if (remark.line != 0 && is_new_line)
      fmt::print("  {}:{}: {}\n", printable(remark.file), remark.line, source_line(remark));
    if (is_new_line || previous->kind != remark.kind || previous->text != remark.text) {
      fmt::print("    {}: {}\n", remark.kind, printable(remark.text));
      if (!remark.hint.empty())
        fmt::print("      hint: {}\n", printable(remark.hint));
    }
    previous = &remark;
  }
}

} // namespace tenon::cli
