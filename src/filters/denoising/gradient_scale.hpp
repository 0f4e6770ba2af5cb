// The root mean square gradient of a field that changes from step to step.
#pragma once

#include "filters/denoising/differences.hpp"

namespace voxmill::denoising {

/// It has a value for each part of the image that is filtered apart, though y and x are always
/// taken together. Differences that are not finite count as 0.
class GradientScale {
 public:
  /// No later field may range much further than `image` does.
  GradientScale(const Image& image, const Scope& scope, const Spacing& spacing, PixelType work);

  /// `numerator` over that of `field`, in the work type; 0 for a flat field.
  Image into(double numerator, const Image& field) const;
  /// The one other image that those results read.
  const Image& unit() const { return scale_; }

 private:
  Axes axes_;
  Spacing spacing_;
  PixelType work_;
  /// A power of two that brings differences to where their squares can be summed in fixed point.
  Image scale_;
};

}  // namespace voxmill::denoising
