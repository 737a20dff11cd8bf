#include <cstdlib>
#include <ctime>

#include "driver.h"
#include "scenarios.h"

using namespace tenon::stress;

int main(int count, char** words) {
  const auto number = [&](int place) -> uint64_t {
    expect(place < count, "the scenario is given its numbers");
    return std::stoull(words[place]);
  };
  const std::map<std::string, std::function<void()>> scenarios{
      {"fuzz", [&] { fuzz_calls({number(2), number(3)}, number(4)); }},
      {"threads", [&] { share_among_threads({number(2), number(3)}); }},
      {"launches", [&] { watch_launches(number(2)); }},
      {"builds", [&] { watch_builds(number(2)); }},
      {"fork", [&] { fork_under_load(number(2)); }},
      {"exit", [&] { exit_with_work_pending(number(2)); }},
      {"dlclose", [&] { close_with_work_pending(number(2)); }},
      {"outlive", [&] { outlive_compilers(number(2)); }},
      {"programs", [&] { run_programs(number(2)); }},
  };
  expect(count > 1 && scenarios.contains(words[1]), "the first argument names a scenario");
  scenarios.at(words[1])();
  report("CPU ms", std::clock() / (CLOCKS_PER_SEC / 1000));
  return EXIT_SUCCESS;
}
