// Real models, against the digests of what libedgetpu makes of them.
#include <cstdio>
#include <fstream>

#include <nlohmann/json.hpp>

#include "formats/edgetpu/dense.h"
#include "formats/edgetpu/request.h"
#include "synthetic.h"

namespace tenon::edgetpu {
namespace {

using nlohmann::json;

std::string sha256(ByteView bytes) {
  const std::string result = fmt::format("{}tenon-digest-{}", testing::TempDir(), getpid());
  FILE* pipe = popen(fmt::format("sha256sum > '{}'", result).c_str(), "w"); // NOLINT(*-command-*)
  std::fwrite(bytes.data(), 1, bytes.size(), pipe);
  pclose(pipe);
  std::string digest;
  std::ifstream(result) >> digest;
  std::remove(result.c_str());
  return digest;
}

// The addresses that the digests were made with.
void bind_set(Request& request, uint64_t set) {
  const auto address = [&](Memory memory, uint64_t layer = 0, uint64_t batch = 0) {
    return 0x9E3779B97F4A7C15 *
           (1 + 65536 * set + 4096 * static_cast<uint64_t>(memory) + 16 * layer + batch);
  };
  const Executable& executable = request.executable();
  if (set == 1 || !executable.parameters.empty())
    request.bind_parameters(address(Memory::Parameters));
  if (set == 1 || executable.scratch_size != 0)
    request.bind_scratch(address(Memory::Scratch));
  for (const Memory memory : {Memory::Input, Memory::Output})
    for (uint32_t layer = 0; layer < executable.layers_in(memory).size(); ++layer)
      for (uint32_t batch = 0; batch < executable.batch_size; ++batch)
        request.bind({memory, layer}, batch, address(memory, layer, batch));
}

json summary_of(const Layer& layer, bool is_output) {
  json summary = {{"name", layer.name},
                  {"size_bytes", layer.size},
                  {"yxz", {layer.y, layer.x, layer.z}},
                  {"data_type", layer.data_type},
                  {"zero_point", layer.zero_point},
                  {"scale", layer.scale},
                  {"executions", layer.executions}};
  if (is_output) {
    const DensePlan plan(layer);
    Bytes tiled(plan.tiled_size());
    for (uint32_t k = 0; k < tiled.size(); ++k)
      tiled[k] = k * 2654435761U >> 24;
    Bytes dense(plan.dense_size());
    plan.apply(tiled, dense);
    summary["dense_bytes"] = dense.size();
    summary["sha256_dense"] = sha256(dense);
  }
  return summary;
}

json chunks_of(const ExecutableRef& executable) {
  Request request(executable);
  json chunks = json::array();
  bind_set(request, 0);
  for (const Chunk& chunk : executable->chunks) {
    std::array<int, 4> counts{};
    for (const Field& field : chunk.fields)
      ++counts[static_cast<size_t>(field.target.memory)];
    chunks.push_back({{"size", chunk.code.size()},
                      {"fields",
                       {{"output", counts[0]},
                        {"input", counts[1]},
                        {"parameter", counts[2]},
                        {"scratch", counts[3]}}},
                      {"sha256_unlinked", sha256(chunk.code)},
                      {"sha256_a", sha256(request.chunks()[chunks.size()])}});
  }
  bind_set(request, 1);
  for (size_t index = 0; index < chunks.size(); ++index)
    chunks[index]["sha256_b"] = sha256(request.chunks()[index]);
  return chunks;
}

json summary_of(const ExecutableRef& executable) {
  std::array<int, 4> hints{};
  for (const Hint& hint : executable->hints)
    ++hints[hint.action.index()];
  json summary = {{"type", name_of(executable->type)},
                  {"chip", executable->chip},
                  {"batch_size", executable->batch_size},
                  {"scratch_bytes", executable->scratch_size},
                  {"parameter_bytes", executable->parameters.size()},
                  {"caching_token", fmt::format("{:#018x}", executable->caching_token)},
                  {"dma_hints",
                   {{"descriptor", hints[0]},
                    {"instruction", hints[1]},
                    {"interrupt", hints[2]},
                    {"fence", hints[3]}}},
                  {"fully_deterministic", executable->hints_are_complete},
                  {"inputs", json::array()},
                  {"outputs", json::array()},
                  {"chunks", chunks_of(executable)}};
  for (const Layer& layer : executable->inputs)
    summary["inputs"].push_back(summary_of(layer, false));
  for (const Layer& layer : executable->outputs)
    summary["outputs"].push_back(summary_of(layer, true));
  return summary;
}

json summary_of(const Bytes& file) {
  json summary = {{"file_bytes", file.size()}, {"file_sha256", sha256(file)}};
  for (const Operator& op : read_model(file).operators) {
    json executables;
    for (const ExecutableRef& executable : op.executables)
      executables.push_back(summary_of(executable));
    summary["custom_ops"].push_back({{"subgraph", op.subgraph},
                                     {"operator", op.position},
                                     {"min_runtime_version", op.minimum_runtime},
                                     {"compiler_version", op.compiler_version},
                                     {"executables", executables}});
  }
  return summary;
}

class RealModels : public testing::Test {
protected:
  void SetUp() override {
    std::ifstream file(folder() / "expected.json");
    if (!file)
      GTEST_SKIP() << "the real models are not in " << folder();
    expected = json::parse(file).at("models");
    ASSERT_FALSE(expected.empty());
  }

  static std::filesystem::path folder() {
    const char* chosen = std::getenv("EDGETPU_MODELS");
    return chosen != nullptr ? chosen : REAL_MODELS;
  }

  static Bytes contents_of(const std::string& name) {
    std::ifstream file(folder() / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  json expected;
};

TEST_F(RealModels, MatchEveryFactAndDigest) {
  for (const auto& [name, facts] : expected.items())
    EXPECT_EQ(json::diff(summary_of(contents_of(name)), facts).dump(), "[]") << name;
}

// The large models take too long for every run, and wait for --gtest_also_run_disabled_tests.
TEST_F(RealModels, EveryPrefixOfTheSmallOnesIsRefusedOrReadsTheSame) {
  for (const auto& [name, facts] : expected.items())
    if (facts.at("file_bytes") < 60'000)
      EXPECT_LT(check_every_prefix(contents_of(name)), 64U) << name;
}

TEST_F(RealModels, DISABLED_EveryPrefixOfAllIsRefusedOrReadsTheSame) {
  for (const auto& [name, facts] : expected.items())
    EXPECT_LT(check_every_prefix(contents_of(name)), 64U) << name;
}

} // namespace
} // namespace tenon::edgetpu
