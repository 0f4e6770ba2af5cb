// Axes and geometry as text, for formats that have no field for all of it.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "voxmill/core/geometry.hpp"

namespace voxmill::io {

/// By `Frame`.
inline constexpr std::array<std::string_view, 5> kFrameNames{"scanner", "aligned", "talairach",
                                                             "mni", "template"};

/// The axes among `letters`. None if they leave out one that is longer than 1: another program has
/// then copied the note to an image of another shape.
std::optional<Axes> noted_axes(std::string_view letters, const Shape& shape);

/// The unit, the number of the frame and the first three rows of a calibrated geometry's affine.
std::string geometry_to_text(const Geometry& geometry);

/// Throws `FileError` for the file at `path` if the text is invalid.
Geometry geometry_from_text(const std::string& text, const std::filesystem::path& path);

}  // namespace voxmill::io
