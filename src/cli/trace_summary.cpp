#include "cli/trace_summary.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "cli/failure.h"
#include "cli/table.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::json;

constexpr size_t most_rows = 20;
constexpr size_t most_api_rows = 8;

// Times are in microseconds.
struct Total {
  std::string name;
  std::string place; // A command's device, or the stage of a build.
  uint64_t count = 0;
  uint64_t cached = 0;
  uint64_t failed = 0;
  double time = 0;
  double shortest = 0;
  double longest = 0;
  double bytes = 0;
};

std::string time_text(double microseconds) {
  if (microseconds < 1e3)
    return fmt::format("{:.1f} us", microseconds);
  return microseconds < 1e6 ? fmt::format("{:.2f} ms", microseconds / 1e3)
                            : fmt::format("{:.2f} s", microseconds / 1e6);
}

std::string size_text(double bytes) {
  constexpr std::array units = {"B", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < units.size(); ++unit)
    bytes /= 1000;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units.at(unit));
}

struct Column {
  const char* heading;
  std::string (*text)(const Total&);
};

constexpr Column mean{"mean", [](const Total& t) { return time_text(t.time / t.count); }};
constexpr Column shortest{"shortest", [](const Total& t) { return time_text(t.shortest); }};
constexpr Column longest{"longest", [](const Total& t) { return time_text(t.longest); }};
constexpr Column cached{"cached", [](const Total& t) { return std::to_string(t.cached); }};
constexpr Column size{"size", [](const Total& t) { return t.bytes > 0 ? size_text(t.bytes) : ""; }};
constexpr Column rate{"rate", [](const Total& t) {
                        return t.bytes > 0 && t.time > 0 ? size_text(t.bytes / t.time * 1e6) + "/s"
                                                         : "";
                      }};

class Section {
public:
  Section(const char* heading, const char* place, std::vector<Column> columns, size_t rows)
      : heading_(heading), place_(place), columns_(std::move(columns)), rows_(rows) {}

  void add(const Json& event, const std::string& place) {
    const Json& arguments = event.at("args");
    const std::string name = event.at("name");
    const double time = event.at("dur");
    Total& total = totals_.try_emplace({name, place}, Total{name, place}).first->second;
    total.shortest = total.count++ == 0 ? time : std::min(total.shortest, time);
    total.longest = std::max(total.longest, time);
    total.time += time;
    total.bytes += arguments.value("bytes", 0.0);
    total.cached += arguments.value("cached", false) ? 1 : 0;
    total.failed += arguments.contains("error") ? 1 : 0;
  }

  void print(std::FILE* stream) const {
    if (totals_.empty())
      return;
    std::vector<Total> totals;
    double whole = 0;
    for (const auto& [key, total] : totals_) {
      totals.push_back(total);
      whole += total.time;
    }
    std::ranges::sort(totals, std::greater(), &Total::time);
    const auto share = [&](double time) {
      return whole > 0 ? fmt::format("{:.0f}%", 100 * time / whole) : "";
    };

    Table table("lrrr" + std::string(columns_.size(), 'r') + "ll");
    std::vector<std::string> cells{heading_, "count", "time", "share"};
    for (const Column& column : columns_)
      cells.emplace_back(column.heading);
    cells.emplace_back(place_);
    table.add(cells);
    Total rest;
    for (const Total& total : totals) {
      if (table.size() > rows_ && total.failed == 0) {
        rest.count += total.count;
        rest.time += total.time;
        continue;
      }
      cells = {printable(total.name), std::to_string(total.count), time_text(total.time),
               share(total.time)};
      for (const Column& column : columns_)
        cells.push_back(column.text(total));
      cells.push_back(printable(total.place));
      if (total.failed != 0)
        cells.push_back(fmt::format("{} failed", total.failed));
      table.add(cells);
    }
    if (rest.count != 0)
      table.row(fmt::format("({} others)", totals.size() + 1 - table.size()), rest.count,
                time_text(rest.time), share(rest.time));
    table.print(0, stream);
    fmt::print(stream, "\n");
  }

private:
  const char* heading_;
  const char* place_;
  std::vector<Column> columns_;
  size_t rows_;
  std::map<std::pair<std::string, std::string>, Total> totals_;
};

class Summary {
public:
  bool is_ours() const { return is_ours_; }

  void add(const Json& event) {
    if (event.at("ph") != "X") {
      is_ours_ |= event.at("name") == "tenon";
      return;
    }
    const std::string category = event.at("cat");
    if (category == "kernel" || category == "transfer")
      (category == "kernel" ? kernels_ : transfers_).add(event, event.at("args").at("device"));
    else if (category == "build" || category == "generate" || category == "assemble")
      builds_.add(event, category);
    else if (category == "api")
      calls_.add(event, "");
    const double start = event.at("ts");
    first_ = processes_.empty() ? start : std::min(first_, start);
    last_ = std::max(last_, start + event.at("dur").get<double>());
    processes_.insert(event.at("pid").get<double>());
  }

  void print(std::FILE* stream) const {
    for (const Section* section : {&kernels_, &transfers_, &builds_, &calls_})
      section->print(stream);
    if (processes_.empty())
      fmt::print(stream, "No OpenCL call reached Tenon.\n");
    else
      fmt::print(stream, "{} from the first call to the last, in {} {}.\n",
                 time_text(last_ - first_), processes_.size(),
                 processes_.size() == 1 ? "process" : "processes");
  }

private:
  Section kernels_{"Kernel", "device", {mean, shortest, longest}, most_rows};
  Section transfers_{"Transfer", "device", {size, rate}, most_rows};
  Section builds_{"Build", "stage", {cached}, most_rows};
  Section calls_{"API call", "", {mean, longest}, most_api_rows};
  std::set<double> processes_;
  double first_ = 0;
  double last_ = 0;
  bool is_ours_ = false;
};

} // namespace

// A line at a time, since a process that is killed while it writes an event leaves half of one.
void print_trace_summary(const std::string& path, std::FILE* stream) {
  std::ifstream file(path);
  if (!file)
    fail("cannot read {}: {}", path, std::strerror(errno));
  Summary summary;
  uint64_t damaged = 0;
  for (std::string line; std::getline(file, line);) {
    line.erase(line.find_last_not_of(" ,]\r") + 1);
    try {
      if (!line.empty())
        summary.add(Json::parse(line.begin() + (line.starts_with('[') ? 1 : 0), line.end()));
    } catch (const Json::exception&) {
      ++damaged;
    }
    if (!summary.is_ours())
      break;
  }
  if (!summary.is_ours())
    fail("{} is not a trace as Tenon writes it, with one event to a line", path);
  if (damaged != 0)
    tell("tenon profile: left out {} damaged {} of {}\n", damaged, damaged == 1 ? "line" : "lines",
         path);
  summary.print(stream);
}

} // namespace tenon::cli
