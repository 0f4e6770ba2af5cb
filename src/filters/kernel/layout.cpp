#include "filters/kernel/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "backends/kernel_launch.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::raw {
namespace {

using Role = KernelParameter::Role;

constexpr std::int64_t kMostBlocks = std::numeric_limits<std::int32_t>::max();

ImageInfo without_channels(ImageInfo info) {
  info.shape[kC] = 1;
  info.axes.set(kC, false);
  return info;
}

// An output of a local kernel has the grid's axes, and may have channels after them.
ImageInfo shaped(const KernelCode& code, const std::string& name,
                 std::span<const std::int64_t> lengths, const ImageInfo* local_grid) {
  constexpr std::array<std::string_view, 6> kAxesByRank{"", "x", "yx", "zyx", "zyxc", "tzyxc"};
  ImageInfo info = local_grid != nullptr ? without_channels(*local_grid) : ImageInfo{};
  const std::vector<Axis> axes =
      local_grid != nullptr ? (info.axes | Axes{kC}).list()
                            : parse_axes(kAxesByRank[std::min<std::size_t>(lengths.size(), 5)]);
  if (lengths.size() > axes.size() ||
      std::ranges::any_of(lengths, [](std::int64_t length) { return length < 0; })) {
    throw ValueError(fmt::format("{}: the shape of {} is ({}), but must be up to {} lengths",
                                 code.name, name, fmt::join(lengths, ", "), axes.size()));
  }
  info.shape = kOneSample;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    info.axes.set(axes[k], true);
    info.shape[axes[k]] = lengths[k];
  }
  return info;
}

// Tiles cut all of a local kernel's images alike.
void check_grid(const KernelCode& code, const std::string& name, const ImageInfo& info,
                const ImageInfo& grid) {
  const ImageInfo own = without_channels(info);
  const ImageInfo first = without_channels(grid);
  if (own.shape != first.shape) {
    throw ValueError(fmt::format(
        "{}: {} has shape {}, but with a halo it must be {}, channels aside; a TABLE may have any",
        code.name, name, to_text(info.shape, info.axes), to_text(first.shape, first.axes)));
  }
  if (own.geometry.calibrated() && first.geometry.calibrated())
    graph::common_grid(code.name, std::array{graph::stored(first, {}), graph::stored(own, {})});
}

void check_output_name(const KernelCode& code, const std::string& name) {
  const auto named = std::ranges::find(code.parameters, name, &KernelParameter::name);
  if (named == code.parameters.end() || !named->is_output() || named->is_input())
    throw TypeError(fmt::format("{}: there is no OUT or RAW_OUT named {}", code.name, name));
}

Index halo_for(const KernelCode& code, std::span<const std::int64_t> radii, const ImageInfo& grid) {
  std::vector<Axis> axes = (grid.axes & kSpatialAxes).list();
  const std::size_t spatial = axes.size();
  if (radii.size() > std::max<std::size_t>(spatial, 1) && grid.axes.has(kT))
    axes.insert(axes.begin(), kT);
  if (radii.size() != 1 && radii.size() != axes.size()) {
    throw ValueError(fmt::format("{}: halo has {} radii, but the image has the axes {}", code.name,
                                 radii.size(), grid.axes.letters()));
  }
  Index halo{};
  for (std::size_t k = 0; k < axes.size(); ++k)
    halo[axes[k]] = std::min(radii[radii.size() == 1 ? 0 : k], grid.shape[axes[k]]);
  return halo;
}

void count_items(KernelCall& call, const LaunchOptions& launch) {
  const KernelCode& code = *call.code;
  if (launch.items || launch.blocks) {
    if ((launch.items && launch.blocks) || call.halo || code.block != Shape{}) {
      throw ValueError(fmt::format(
          "{}: give only one of items and blocks, and neither with a halo or a block shape",
          code.name));
    }
    const std::int64_t count = launch.items.value_or(launch.blocks.value_or(0));
    const std::int64_t most = launch.items ? kMostBlocks * code.threads : kMostBlocks;
    if (count < 0 || count > most) {
      throw ValueError(fmt::format("{}: {} is {}, but must be from 0 to {}", code.name,
                                   launch.items ? "items" : "blocks", count, most));
    }
    call.items = launch.items ? count : count * code.threads;
  }
  const Shape& shape = call.outputs[0].shape;
  const std::int64_t blocks = count_blocks(code, call.items.value_or(sample_count(shape)), shape);
  if (blocks > kMostBlocks && !call.halo) {
    throw ValueError(fmt::format("{}: the output needs {} blocks, but a launch has at most {}",
                                 code.name, blocks, kMostBlocks));
  }
}

}  // namespace

void check_halo(std::string_view kernel, std::span<const std::int64_t> radii) {
  if (radii.size() > 4 || std::ranges::any_of(radii, [](std::int64_t r) { return r < 0; })) {
    throw ValueError(fmt::format("{}: halo is ({}), but must be up to 4 radii of 0 or more", kernel,
                                 fmt::join(radii, ", ")));
  }
}

void lay_out(KernelCall& call, std::span<const Image> inputs, std::span<const std::int64_t> halo,
             const LaunchOptions& launch) {
  const KernelCode& code = *call.code;
  const ImageInfo* grid = nullptr;
  auto input = inputs.begin();
  for (const KernelParameter& parameter : code.parameters) {
    if (!parameter.is_input()) continue;
    const ImageInfo& info = input++->info();
    if (parameter.role == Role::table) continue;
    if (grid == nullptr) grid = &info;
    if (grid != &info && !halo.empty()) check_grid(code, parameter.name, info, *grid);
  }
  for (const auto& entry : launch.shapes) check_output_name(code, entry.first);
  for (const auto& entry : launch.like) check_output_name(code, entry.first);

  input = inputs.begin();
  for (const KernelParameter& parameter : code.parameters) {
    const ImageInfo* own = parameter.is_input() ? &input++->info() : nullptr;
    if (!parameter.is_output()) continue;
    ImageInfo& info = call.outputs.emplace_back();
    if (const auto shape = launch.shapes.find(parameter.name); shape != launch.shapes.end()) {
      info = shaped(code, parameter.name, shape->second, halo.empty() ? nullptr : grid);
    } else if (const auto like = launch.like.find(parameter.name); like != launch.like.end()) {
      info = like->second.info();
    } else if (grid != nullptr) {
      info = own != nullptr ? *own : *grid;
    } else {
      throw TypeError(fmt::format("{}: {} needs a shape, as there is no IN to take it from",
                                  code.name, parameter.name));
    }
    info.type = parameter.type;
    info.labels &= own != nullptr;
    checked_bytes(info.type, info.shape);
    if (!halo.empty())
      check_grid(code, parameter.name, info, grid != nullptr ? *grid : call.outputs[0]);
  }
  if (!halo.empty()) call.halo = halo_for(code, halo, call.outputs[0]);
  count_items(call, launch);
}

}  // namespace voxmill::raw
