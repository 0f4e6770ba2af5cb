// How an image's axes and types lie in a FITS file.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/grid.hpp"
#include "io/order.hpp"

namespace voxmill::io::fits {

/// What `Header::format` says.
inline constexpr std::string_view kName = "FITS";

/// Cards of Voxmill's own: the axes' letters, slowest first, and the mark of labels.
inline constexpr std::string_view kAxesCard = "VXAXES";
inline constexpr std::string_view kLabelsCard = "VXLABELS";

/// The image's axis for each of the file's, from NAXIS1 on.
using FileAxes = std::vector<Axis>;

inline constexpr std::array<Axis, kAxisCount> kUsualAxes{kX, kY, kZ, kT, kC};

/// Counts from 1, as keywords do; 0 if the file lacks the axis.
inline int number_of(Axis axis, const FileAxes& axes) {
  const auto found = std::ranges::find(axes, axis);
  return found == axes.end() ? 0 : static_cast<int>(found - axes.begin()) + 1;
}

inline Order order_of(const FileAxes& axes) {
  Order order = kAllAxes;
  std::stable_partition(order.begin(), order.end(),
                        [&](Axis axis) { return number_of(axis, axes) == 0; });
  std::copy(axes.begin(), axes.end(), order.rbegin());
  return order;
}

/// The table's row for the tile at `start`, from 0. The axes are in the file's order.
inline std::int64_t row_of(const Index& start, const Shape& tile, const Shape& shape) {
  std::int64_t row = 0;
  for (const Axis axis : kAllAxes) {
    row = row * divide_up(shape[axis], tile[axis]) + start[axis] / tile[axis];
  }
  return row;
}

/// Bytes are unsigned, and other integers signed.
constexpr PixelType stored_type(int bitpix) {
  if (bitpix < 0) return bitpix == -32 ? PixelType::float32 : PixelType::float64;
  return integer_type(bitpix / 8, bitpix > 8);
}

constexpr int bitpix_of(PixelType type) { return (is_float(type) ? -8 : 8) * size_of(type); }

/// The BZERO that makes integers of the other signedness. To add it is to flip their top bit.
constexpr double other_zero(int bitpix) {
  return bitpix == 8 ? -128 : static_cast<double>(std::uint64_t{1} << (bitpix - 1));
}

}  // namespace voxmill::io::fits
