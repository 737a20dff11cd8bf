#include "abi/shader_entry.h"

#include <cstring>

namespace tenon::abi {
namespace {

// Groups of one size, along one dimension.
struct Stretch {
  uint64_t first = 0;
  uint32_t count = 0;
  uint32_t size = 0;
};

void set_constants(const ShaderAbi& shader, const std::array<uint32_t, 3>& size,
                   ShaderDispatch& dispatch) {
  const std::array<uint32_t, 3> flat{size[0] * size[1] * size[2], 1, 1};
  std::ranges::copy(shader.sub_group_size != 0 ? flat : size,
                    &dispatch.constants[shader_constant::workgroup_size]);
  std::ranges::copy(size, &dispatch.constants[shader_constant::local_size]);
}

} // namespace

void for_each_dispatch(const ShaderAbi& shader, const ShaderLaunch& launch,
                       const Extent& max_counts,
                       const std::function<void(const ShaderDispatch&)>& start) {
  const GpuFootprint& footprint = shader.footprint;
  const Extent& block = footprint.block[0] != 0 ? footprint.block : launch.group;
  ShaderDispatch dispatch;
  ShaderRange& range = dispatch.range;
  range.range = {launch.global_size, launch.global_offset, {}, launch.dimensions};
  range.constant_data = launch.constant_data;
  if (shader.has_local_arguments)
    dispatch.constants[shader_constant::local_bytes] = static_cast<uint32_t>(launch.local_bytes);

  Extent tile{};
  for (size_t d = 0; d < 3; ++d) {
    tile[d] = block[d] * footprint.items_per_thread[d];
    range.range.block_count[d] = divide_up(launch.global_size[d], tile[d]);
    range.enqueued_size[d] = static_cast<uint32_t>(tile[d]);
  }
  const auto for_each_stretch = [&](size_t d, const auto& use) {
    // A kernel that cannot observe groups tests for the range's end itself.
    const uint64_t rest = shader.uses_groups ? launch.global_size[d] % tile[d] : 0;
    const uint64_t whole = range.range.block_count[d] - (rest != 0 ? 1 : 0);
    for (uint64_t first = 0; first < whole; first += max_counts[d])
      use(Stretch{first, static_cast<uint32_t>(std::min(max_counts[d], whole - first)),
                  static_cast<uint32_t>(block[d])});
    if (rest != 0)
      use(Stretch{whole, 1, static_cast<uint32_t>(rest)});
  };
  for_each_stretch(2, [&](const Stretch& z) {
    for_each_stretch(1, [&](const Stretch& y) {
      for_each_stretch(0, [&](const Stretch& x) {
        range.first_group = {x.first, y.first, z.first};
        dispatch.counts = {x.count, y.count, z.count};
        set_constants(shader, {x.size, y.size, z.size}, dispatch);
        start(dispatch);
      });
    });
  });
}

Bytes pack_parameters(const ShaderAbi& shader, const ShaderRange& range, ByteView argument_block) {
  Bytes packed(shader.parameter_bytes);
  for (const ShaderParameter& run : shader.parameters) {
    const ByteView source =
        run.source == ShaderParameter::Source::Block ? argument_block : object_bytes(range);
    std::memcpy(packed.data() + run.to, source.data() + run.from, run.size);
  }
  return packed;
}

} // namespace tenon::abi
