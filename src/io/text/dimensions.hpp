// Between the dimensions of a file and the axes and geometry of an image.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/order.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io::text {

using Vector = std::array<double, 3>;

/// In the order of an affine's columns.
inline constexpr std::array<Axis, 3> kColumnAxes{kX, kY, kZ};

inline Vector column_at(const Affine& affine, int column) {
  return {affine[0][column], affine[1][column], affine[2][column]};
}

/// The order of a file that has these axes, fastest first.
Order order_of(const std::vector<Axis>& dimensions);

/// Completes an affine from the steps along x, y and z that the file at `path` gives, where it has
/// `world_rank` coordinates. A step of zero is one that it does not give. Refuses a flat grid.
Affine complete_affine(std::array<Vector, 3> steps, const Vector& origin, int world_rank,
                       const std::filesystem::path& path);

/// How many spatial dimensions a file needs for the voxels to keep their places: a picture that is
/// tilted out of the plane z = 0 needs three. Time is always the fourth.
int spatial_rank(const ImageInfo& info);

/// The key of a note, which holds what only Voxmill reads.
inline constexpr std::string_view kNoteKey = "Voxmill";

/// For a file of `rank` spatial dimensions; empty if its fields say all.
std::string make_note(const ImageInfo& info, int rank);

/// Other programs may copy a note to another image, so what does not fit is passed over.
void apply_note(std::string_view note, ImageInfo& info);

}  // namespace voxmill::io::text
