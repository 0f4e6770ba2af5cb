// Which files make a stack, and in which order, going by their names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "voxmill/core/shape.hpp"

namespace voxmill::io::slices {

using Paths = std::vector<std::filesystem::path>;

/// Both are false if the system does not tell.
bool exists_at(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
/// Whether it has *, ? or [ in it.
bool is_pattern(const std::filesystem::path& path);

/// What a folder holds or a pattern matches, in natural order: at least one. Hidden files are left
/// out, and so are those of no known format unless they are all `raw`.
Paths find_files(const std::filesystem::path& path, bool raw);

struct Sequence {
  /// With c fastest, then z, then t.
  Paths files;
  /// The files along each axis, if their names tell the axes.
  std::optional<Shape> counts;
  /// Those that are named unlike the others.
  Paths strays;
};

/// Refuses several sequences, and one with a gap. `path` is for messages.
Sequence arrange(const std::filesystem::path& path, const Paths& files);

}  // namespace voxmill::io::slices
