// Second derivatives of a smoothed image. The image is smoothed once with all but a little of the
// Gaussian; the rest is in short weights, which give every derivative in one more pass.
#pragma once

#include "filters/derivatives.hpp"

namespace voxmill {

class ScaleSpace {
 public:
  /// `widest` is the largest sigma that will be asked for, in voxels.
  ScaleSpace(const Scope& scope, const Image& image, PixelType work, double widest, Border mode,
             double cval);

  /// The upper triangle of the Hessian per `step`, row by row.
  std::vector<Image> hessian(const AxisValues& sigma, const AxisValues& step) const;

  PixelType work() const { return work_; }
  /// The order of the error in a derivative per sigma, relative to the samples.
  double rounding() const;

  /// The image with the margin that its derivatives have.
  const Image& padded() const { return padded_; }
  /// A view, so what reads it does not draw a map away from the pass of the derivatives.
  Image without_margin(const Image& image) const;

 private:
  const Scope& scope_;
  ImageInfo info_;
  PixelType work_;
  double widest_;
  Border mode_;
  double cval_;
  Index margin_{};
  Image padded_;
};

}  // namespace voxmill
