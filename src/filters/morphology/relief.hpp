// A structuring element that is not flat.
#pragma once

#include "filters/morphology/element.hpp"

namespace voxmill {

VOXMILL_CONVERTER(Heights);

namespace morphology {

class Relief {
 public:
  Relief(std::string_view step, const Image& image, const MorphologyOptions& options);

  /// The image in the float type that the others take and give.
  Image convert(const Image& image) const;
  Image dilate(const Image& image) const;
  Image erode(const Image& image) const;

 private:
  Image raise(const Image& image, Facing facing, double outside) const;

  PixelType type_;
  std::vector<pattern::Envelope::Tap> taps_;
  std::optional<Border> mode_;
  double cval_;
};

}  // namespace morphology
}  // namespace voxmill
