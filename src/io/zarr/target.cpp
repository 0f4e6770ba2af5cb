#include "io/zarr/target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/folder.hpp"
#include "io/zarr/level.hpp"

namespace voxmill::io::zarr {
namespace {

[[noreturn]] void protect(const fs::path& target, std::string_view reason,
                          std::string_view remedy = "") {
  bad_file(target, fmt::format("{}, so it is not replaced; {}remove it or choose another name",
                               reason, remedy));
}

bool is_chunk(std::string_view name) {
  if (name == "c") return true;
  if (name.starts_with("c.")) name.remove_prefix(2);
  return name.find_first_not_of("0123456789.") == std::string_view::npos;
}

/// Whether the entry is a level, or a group with nothing but levels in it.
bool is_of_levels(const fs::path& group, const fs::path& entry,
                  const std::vector<fs::path>& levels) {
  if (std::ranges::count(levels, entry) > 0) return true;
  const auto lies_within = [&](const fs::path& level) {
    return level.generic_string().starts_with(entry.generic_string() + "/");
  };
  if (!std::ranges::any_of(levels, lies_within)) return false;
  return std::ranges::all_of(os::names_in(group / entry), [&](const std::string& name) {
    return is_metadata(name) || is_of_levels(group, entry / name, levels);
  });
}

}  // namespace

std::vector<std::string> entries_to_keep(const fs::path& target, const ImageInfo& info,
                                         std::size_t level_count, OmeVersion version) {
  std::error_code ignored;
  if (!fs::exists(target, ignored)) return {};
  std::vector<std::string> names = os::names_in(target);
  if (names.empty()) return {};
  if (!node_file(target)) protect(target, "is a folder but not a Zarr store");

  const Node old = read_node(target);
  if (multiscale_count(old) > 1) protect(target, "holds several images");
  const std::vector<fs::path> levels =
      multiscale_count(old) == 1 ? Multiscale{old}.level_paths() : std::vector<fs::path>();
  std::erase_if(names, [&](const std::string& name) {
    return is_metadata(name) ||
           (old.is_array ? is_chunk(name) : is_of_levels(target, name, levels));
  });
  for (const std::string& name : names) {
    const std::string holds = "holds " + os::in_quotes(name);
    for (std::size_t k = 0; k < level_count; ++k) {
      if (name == std::to_string(k)) protect(target, holds + ", which is not a level of one image");
    }
    if (!node_file(target / name)) continue;
    if (levels.empty()) protect(target, holds + " and is not one image");
    const ImageInfo before = open_level(Store(target, true), {old}, 0, {}).info;
    if (!has_same_voxels(before.shape, info.shape)) {
      protect(target, holds + " for an image of another shape");
    }
    if (!has_same_grid(before, info)) {
      protect(target, holds + " for an image of another spacing or position");
    }
    if ((old.format == 2) != (version == OmeVersion::v0_4)) {
      protect(target, fmt::format("{} in Zarr v{}", holds, old.format),
              fmt::format("give version {}, ", old.format == 2 ? "0.4" : "0.5"));
    }
  }
  return names;
}

bool has_same_voxels(const Shape& a, const Shape& b) {
  return a[kZ] == b[kZ] && a[kY] == b[kY] && a[kX] == b[kX];
}

bool has_same_grid(const ImageInfo& a, const ImageInfo& b) {
  if (a.geometry.calibrated() != b.geometry.calibrated()) return false;
  return !a.geometry.calibrated() || grid_distance(a.geometry, b.geometry, a.shape) <= 1e-3;
}

}  // namespace voxmill::io::zarr
