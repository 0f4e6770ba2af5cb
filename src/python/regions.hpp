// Python's array-likes as sources of pixels. `voxmill._regions` does the slicing.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "python/arrays.hpp"
#include "python/gil.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::python {

/// A `Regions` object, for use on any thread. It is made with the GIL.
class Regions {
 public:
  explicit Regions(nb::handle object);

  nb::handle object() const { return object_.get(); }
  /// The object that is sliced. Needs the GIL.
  nb::object data() const { return nb::handle(object_.get()).attr("data"); }
  /// The blocks that it codes whole, if `axes` are its axes.
  std::optional<Shape> blocks(const std::vector<Axis>& axes) const;
  bool is_read_by_block() const { return is_read_by_block_; }
  /// A buffer for a region, laid out as the object is.
  Buffer allocate(PixelType type, const Shape& shape, const std::vector<Axis>& axes) const;

  /// Fills `pixels` from `box`, or with `Access::read` the box from them. It goes in pieces, so
  /// that the job can stop and the library's own buffers stay small.
  void transfer(const Box& box, const Buffer& pixels, const std::vector<Axis>& axes,
                Access access) const;

 private:
  Shape piece_shape(const Box& box, PixelType type, const std::vector<Axis>& axes) const;

  Shared object_;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> blocks_;
  std::vector<std::size_t> fastest_first_;
  bool is_mapped_;
  bool is_read_by_block_;
  /// Null if the library is thread-safe.
  std::recursive_timed_mutex* turn_ = nullptr;
};

class RegionSource final : public graph::Source {
 public:
  RegionSource(std::shared_ptr<const Regions> regions, PixelType type, std::vector<Axis> axes)
      : regions_(std::move(regions)), type_(type), axes_(std::move(axes)) {}

  std::optional<Shape> chunk() const override;
  Buffer read(const Box& box) const override;

  const Regions& regions() const { return *regions_; }
  const std::vector<Axis>& axes() const { return axes_; }

 private:
  std::shared_ptr<const Regions> regions_;
  PixelType type_;
  std::vector<Axis> axes_;
};

/// As `asimage`, but an array-like is never copied. Needs no GIL.
Image to_image(const Borrowed& borrowed, const Description& description, Copy copy);

/// A copy that no longer depends on the image's inputs: on disk if the budget has no room.
Image detached(const Image& image);

}  // namespace voxmill::python
