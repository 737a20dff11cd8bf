// Times linking again: `build/bench_relink [MODEL...]`.
#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>

#include <fmt/format.h>

#include "formats/edgetpu/request.h"

namespace tenon {
namespace {

using edgetpu::Memory;

// Odd, so that every step changes both halves of an address.
constexpr uint64_t address_step = 0x9E3779B97F4A7C15;

constexpr std::string_view model_row = "{:<24.24}  {:>10}  {:>6}  {:>14}  {:>14}  {:>13}\n";

double thread_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

// Nanoseconds per call, in the fastest of many batches of at least a millisecond.
template <class Action>
double fastest(const Action& action) {
  constexpr int batch_count = 300;
  double best = std::numeric_limits<double>::infinity();
  uint64_t calls = 1;
  uint64_t turn = 0;
  for (int batches = 0; batches < batch_count;) {
    const double start = thread_nanoseconds();
    for (uint64_t call = 0; call < calls; ++call) {
      action(turn++);
      asm volatile("" ::: "memory"); // Every store must really happen.
    }
    const double elapsed = thread_nanoseconds() - start;
    if (elapsed < 1e6) {
      calls *= 2;
    } else {
      best = std::min(best, elapsed / static_cast<double>(calls));
      ++batches;
    }
  }
  return best;
}

// One symbol changes, and the rest do not. Each has two fields, placed as in Edge TPU code.
void time_unchanged_symbols() {
  fmt::print("{:>9}  {:>22}  {:>26}\n", "symbols", "one changes: ns a link",
             "all change: ns a field");
  for (const uint32_t count : {1U, 10U, 1'000U, 100'000U}) {
    std::vector<std::string> names;
    std::vector<link::Relocation> fields;
    for (uint32_t symbol = 0; symbol < count; ++symbol) {
      names.push_back(fmt::format("symbol{}", symbol));
      for (const link::Part part : {link::Part::Low, link::Part::High})
        fields.push_back({symbol, 0, 0, fields.size() * 128 + 70, 32, part});
    }
    Bytes code(fields.size() * 16);
    link::Linker linker(
        std::make_shared<const link::PatchPlan>(names, std::vector<uint64_t>{code.size()}, fields),
        std::array{std::span(code)});

    uint64_t address = 0;
    const double all = fastest([&](uint64_t) {
      for (link::SymbolId symbol = 0; symbol < count; ++symbol)
        linker.bind(symbol, address += address_step);
      linker.require_all_bound();
    });
    const double one = fastest([&](uint64_t) {
      linker.bind(count / 2, address += address_step);
      linker.require_all_bound();
    });
    fmt::print("{:>9}  {:>22.1f}  {:>26.2f}\n", count, one,
               all / static_cast<double>(fields.size()));
  }
}

// One call for each of the parameters, the scratch, the inputs and the outputs.
void bind_by_port(edgetpu::Request& request, std::span<const edgetpu::Port> ports,
                  std::span<const uint64_t> addresses, uint32_t batch_size) {
  request.bind_parameters(addresses[0]);
  request.bind_scratch(addresses[1]);
  for (size_t index = 0; index < ports.size(); ++index)
    request.bind(ports[index], addresses.subspan(2 + index * batch_size, batch_size));
}

void use(const edgetpu::Request& request) {
  asm volatile("" : : "r"(request.chunks().data()) : "memory");
}

// The model's executable with the most code.
void time_model(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw std::runtime_error(fmt::format("cannot read {}", path.string()));
  const Bytes file(std::istreambuf_iterator<char>(stream), {});

  edgetpu::ExecutableRef largest;
  size_t bytes = 0;
  size_t fields = 0;
  for (const edgetpu::Operator& op : edgetpu::read_model(file).operators) {
    for (const edgetpu::ExecutableRef& executable : op.executables) {
      std::pair<size_t, size_t> total;
      for (const edgetpu::Chunk& chunk : executable->chunks)
        total = {total.first + chunk.code.size(), total.second + chunk.fields.size()};
      if (!largest || total.first > bytes) {
        largest = executable;
        std::tie(bytes, fields) = total;
      }
    }
  }

  std::vector<edgetpu::Port> ports;
  for (const Memory memory : {Memory::Input, Memory::Output})
    for (uint32_t layer = 0; layer < largest->layers_in(memory).size(); ++layer)
      ports.push_back({memory, layer});

  // Two sets that share no address take turns, so every field is written every time.
  std::array<std::vector<uint64_t>, 2> sets;
  uint64_t address = 0;
  for (std::vector<uint64_t>& set : sets)
    while (set.size() < largest->address_count())
      set.push_back(address += address_step);

  edgetpu::Request request(largest);
  const double at_once = fastest([&](uint64_t turn) {
    request.bind_all(sets[turn % 2]);
    use(request);
  });
  const double by_port = fastest([&](uint64_t turn) {
    bind_by_port(request, ports, sets[turn % 2], largest->batch_size);
    use(request);
  });
  const double fresh = fastest([&](uint64_t) {
    edgetpu::Request copy(largest);
    copy.bind_all(sets[0]);
    use(copy);
  });
  const auto per_field = [&](double time) {
    return fmt::format("{:.1f} ({:.2f})", time, time / static_cast<double>(fields));
  };
  fmt::print(model_row, path.stem().string(), bytes, fields, per_field(at_once), per_field(by_port),
             std::llround(fresh));
}

} // namespace
} // namespace tenon

int main(int argc, char** argv) try {
  tenon::time_unchanged_symbols();
  if (argc > 1)
    fmt::print("\nns a link (and a field), with every address changed\n{}",
               fmt::format(tenon::model_row, "model", "code bytes", "fields", "bind_all",
                           "port by port", "copy and link"));
  for (const char* path : std::span(argv + 1, argv + argc))
    tenon::time_model(path);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_relink: {}\n", error.what());
  return 1;
}
