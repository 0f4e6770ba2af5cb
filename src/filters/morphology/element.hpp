// A flat structuring element, and the extremes over it.
#pragma once

#include <optional>
#include <vector>

#include "filters/ball.hpp"
#include "voxmill/filters/morphology.hpp"
#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill::morphology {

/// Whether a window is taken as it is, or turned about its voxel.
enum class Facing : std::uint8_t { given, mirrored };

/// It serves images of the shape and type that it was made for.
class Element {
 public:
  Element(std::string_view step, const Image& image, const MorphologyOptions& options);

  /// The last value of each window in `order`.
  Image extreme(const Image& image, expr::Order order, Facing facing) const;
  Image dilate(const Image& image) const {
    return extreme(image, expr::Order::ascending, Facing::mirrored);
  }
  Image erode(const Image& image) const {
    return extreme(image, expr::Order::descending, Facing::given);
  }
  /// The largest key of each window. A constant border holds `outside`.
  Image largest(const Image& keys, Facing facing, std::uint64_t outside, bool is_binary) const;

  /// Without the offsets that could meet nothing new.
  const Reach& reach() const { return window_; }
  /// Of an array, or of a ball that is off centre; else null.
  const Offsets* offsets() const { return window_.is_box() ? nullptr : &window_; }
  bool is_ball() const { return is_ball_; }
  /// Only where `is_ball()`.
  const Ball& ball() const { return *ball_; }
  /// The length along `axis`, in voxels, that counts as one unit of distance.
  double unit(Axis axis) const { return ball_ ? ball_->radius(axis) : 1; }
  /// The border that patterns apply, and what it holds if the caller asked for a constant.
  Border border() const { return border_; }
  std::optional<double> cval() const { return cval_; }

 private:
  void choose_border(const std::optional<Border>& mode);
  Image over_box(const Image& keys, Facing facing, std::uint64_t outside) const;
  Image by_distance(const Image& keys, std::uint64_t outside) const;
  std::vector<pattern::Chord> chords(Facing facing) const;

  Scope scope_;
  Lengths radius_;
  /// Of a centred ball it has only the box.
  Offsets window_;
  std::optional<Ball> ball_;
  bool is_ball_ = false;
  Border border_ = Border::nearest;
  std::optional<double> cval_;
};

/// Applies `pattern::Envelope` to an image of its type.
Image envelope(const Image& image, std::vector<pattern::Envelope::Tap> taps, Border border,
               std::uint64_t outside);

/// `a - b`, or zero where that is less. For masks and labels it is `a` where `b` is zero.
Image excess(const Image& a, const Image& b);

}  // namespace voxmill::morphology
