// Images to and from `itk::Image` and `itk::VectorImage`, of 2 to 4 dimensions. ITK's dimensions
// are x, y, z and t, the components of a pixel are c, and its lengths are millimetres.
#pragma once

#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/asimage.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/itk/layout.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill {

/// An image of the buffered region: a snapshot or, with `Copy::no`, the pixels themselves, which it
/// keeps alive and which must then not be changed or allocated anew. Refuses an image without
/// pixels.
template <class ItkImage>
Image from_itk(const ItkImage* image, Copy copy = Copy::yes) {
  if (image == nullptr) throw ValueError("from_itk: the image is null");
  const Buffer pixels = itk_detail::buffer_of(*image);
  const ImageInfo info = itk_detail::info_of(*image, image->GetBufferedRegion());
  Image borrowed = graph::stored(info, pixels);
  if (copy == Copy::no) return borrowed;
  const Use where_it_lies("cpu");
  return graph::stored(info, copy_pixels(borrowed));
}

template <class ItkImage>
Image from_itk(const itk::SmartPointer<ItkImage>& image, Copy copy = Copy::yes) {
  return from_itk(image.GetPointer(), copy);
}

namespace itk_detail {

/// Computes `image` as the pixels of `region` of `target`.
template <class ItkImage>
void fill(ItkImage& target, const typename ItkImage::RegionType& region, const Image& image) {
  constexpr PixelType kType = Layout<ItkImage>::kType;
  Buffer pixels = copy_pixels(image.dtype() == kType ? image : astype(image, kType));
  target.SetBufferedRegion(region);
  target.SetPixelContainer(Container<ItkImage>::adopt(std::move(pixels)));
}

}  // namespace itk_detail

/// Computes the image, converted as by `astype`, straight into the result's memory. Refuses one
/// whose axes or channels the type has no room for.
template <class ItkImage>
typename ItkImage::Pointer to_itk(const Image& image) {
  auto result = ItkImage::New();
  itk_detail::set_information(*result, image.info());
  result->SetRequestedRegionToLargestPossibleRegion();
  itk_detail::fill(*result, result->GetLargestPossibleRegion(), image);
  return result;
}

}  // namespace voxmill
