// OME-Zarr and plain Zarr: from a path to the array that it means, and the image around that.
#include <fmt/format.h>

#include <algorithm>

#include "filters/declare.hpp"
#include "io/zarr/level.hpp"
#include "io/zarr/series.hpp"
#include "io/zarr/sink.hpp"
#include "io/zarr/source.hpp"

namespace voxmill::io::zarr {
namespace {

struct Choice {
  fs::path array;
  /// None for a plain array.
  std::optional<Multiscale> image;
  std::size_t level = 0;
};

/// With the image that has the array as a level, if any.
Choice choice_of_array(const Store& store, const fs::path& folder) {
  for (const Node& group : store.groups_around(folder)) {
    for (Multiscale image{group}; image.number < multiscale_count(group); ++image.number) {
      const std::vector<fs::path> levels = image.level_paths();
      const auto found = std::ranges::find(levels, folder.lexically_relative(group.folder));
      if (found != levels.end()) return {folder, image, std::size_t(found - levels.begin())};
    }
  }
  return {folder};
}

Choice choose(const Store& store, const ReadOptions& options) {
  const Series series = choose_series(store, store.node(store.entrance()), options.series);
  const auto level = static_cast<std::size_t>(options.level.value_or(0));
  const auto refuse_level = [&](const std::string& allowed) {
    refuse("read", "level", std::to_string(level),
           fmt::format(fmt::runtime(allowed), os::in_quotes(series.folder)));
  };
  if (series.is_array) {
    Choice choice = choice_of_array(store, series.folder);
    if (options.level && level != choice.level) refuse_level("left out for {}, which is one array");
    return choice;
  }
  const Multiscale image{store.node(series.folder), series.number};
  const std::vector<fs::path> levels = image.level_paths();
  if (level >= levels.size()) refuse_level(fmt::format("at most {} for {{}}", levels.size() - 1));
  return {series.folder / levels[level], image, level};
}

Image open(const fs::path& path, const ReadOptions& options) {
  Store store(path, options.allow_outside);
  Choice choice = choose(store, options);
  // The metadata is read once more, since only from now on would it show if it were replaced.
  os::FolderWatch watch(store.node(choice.array).file);
  if (choice.image) choice.image->group = store.node(choice.image->group.folder);
  Level level = choice.image ? open_level(store, *choice.image, choice.level, options)
                             : open_array(store.node(choice.array), options);
  level.info.name = without_slash(path).string();
  return from_file(std::move(level.info),
                   array_source(std::move(store), std::move(watch), std::move(level.layout),
                                std::move(level.axes)));
}

Contents contents(const fs::path& path, const ReadOptions& options) {
  const Store store(path, options.allow_outside);
  const Node node = store.node(store.entrance());
  const std::vector<Series> all = series_in(store, node);
  Contents contents;
  for (const Series& series : all) contents.series.push_back({series.name, series.title});
  if (options.series || all.size() == 1 || multiscale_count(node) > 0) {
    const Series chosen = choose_series(store, node, options.series);
    if (chosen.is_array) return contents;
    const Multiscale image{store.node(chosen.folder), chosen.number};
    contents.levels = static_cast<int>(image.level_paths().size());
  }
  return contents;
}

bool recognises(const fs::path& path) {
  return node_file(is_metadata(path.filename().native()) ? path.parent_path() : path).has_value();
}

const Registered kZarr({.name = kFormatName,
                        .extensions = {".zarr", ".ome.zarr"},
                        .open = &open,
                        .create = &create_store,
                        .options = {"series", "level", "version", "chunks", "shards", "levels",
                                    "blend"},
                        .recognises = &recognises,
                        .is_folder = true,
                        .contents = &contents});

}  // namespace
}  // namespace voxmill::io::zarr
