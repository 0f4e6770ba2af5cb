// Geometry as text, for formats that have no field for all of it.
#pragma once

#include <filesystem>
#include <string>

#include "voxmill/core/geometry.hpp"

namespace voxmill::io {

/// The unit, the number of the frame and the first three rows of a calibrated geometry's affine.
std::string geometry_to_text(const Geometry& geometry);

/// Throws `FileError` for the file at `path` if the text is invalid.
Geometry geometry_from_text(const std::string& text, const std::filesystem::path& path);

}  // namespace voxmill::io
