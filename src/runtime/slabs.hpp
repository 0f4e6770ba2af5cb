// Projections that take their axis a slab at a time, so that a file is read once and in order.
#pragma once

#include <optional>
#include <vector>

#include "runtime/regions.hpp"

namespace voxmill::runtime {

/// The axis along which the vertex can go on from earlier totals, if it is such a projection.
std::optional<Axis> slab_axis(const Vertex& vertex);

/// Whether the outline reads a file, and tiles of `region` would each take a strip of every plane
/// along `axis`.
bool cuts_files_up(const Plan& outline, Axis axis, const Shape& region, const Shape& tile);

/// The projection at stage `first`, and the later ones of the same box of the same inputs.
class Slabs {
 public:
  Slabs(const Plan& outline, const Regions& regions, int first, std::int64_t thickness);

  bool has_more() const { return done_ < length_; }
  /// Each one's totals after another slab. The caller puts stored copies in their place.
  std::vector<Image>& next();
  /// The last totals, in place of the projections.
  Substitutes results() const;

 private:
  const Plan& outline_;
  std::vector<int> numbers_;
  std::vector<Image> totals_;
  std::int64_t length_;
  std::int64_t thickness_;
  std::int64_t done_ = 0;
};

}  // namespace voxmill::runtime
