// What formats can hold, and how `write` tells of the rest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "voxmill/core/error.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io {

struct Format;

/// How much geometry other programs find in a file. Each has all that those before it have.
enum class Placement : std::uint8_t {
  none,
  spacing,  ///< Of a grid whose axes are the world's.
  rigid,    ///< An origin and any orthogonal directions.
  affine
};

struct Holds {
  /// Whether it takes this type and shape. Null if it takes all.
  bool (*samples)(const ImageInfo& info) = nullptr;
  Placement placement = Placement::affine;
  /// Whether Voxmill reads back the rest of the geometry, and the axes, from a note of its own.
  bool has_note = true;
  /// Whether labels are written as uint16 where they fit.
  bool narrow_labels = false;
  bool is_lossy = false;
  /// Without a note, whether it still tells time and channels from space, and has a time step.
  bool has_axes = false;
};

/// Whether two axes that are longer than 1 do not meet at a right angle.
bool is_sheared(const ImageInfo& info);

/// The extensions of the other formats that hold all of the image, as in ".nii, .nrrd or .zarr".
std::string holders(const ImageInfo& info, const Format* refusing);

std::string cannot_hold_text(const ImageInfo& info, const std::filesystem::path& path,
                             std::string_view what, std::string_view remedy);

/// Throws "write: `path` cannot hold `what`", then the formats that hold all of the image, and then
/// any other `remedy`, such as "use astype".
template <class Fault = ValueError>
[[noreturn]] void refuse_to_hold(const ImageInfo& info, const std::filesystem::path& path,
                                 std::string_view what, std::string_view remedy = {}) {
  throw Fault(cannot_hold_text(info, path, what, remedy));
}

/// Refuses a shear where other programs would take wrong measurements. Warns of whatever else they
/// will not see, or the file will not have.
void check_losses(const Format& format, const ImageInfo& info, const std::filesystem::path& path);

/// Gives one line to the handler of warnings.
void warn(const std::string& message);

}  // namespace voxmill::io
