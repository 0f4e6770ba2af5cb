// How ITK's pixels, regions and geometry correspond to Voxmill's.
#pragma once

#include <itkImage.h>
#include <itkNumericTraits.h>

#include <array>
#include <cmath>
#include <memory>
#include <string>
#include <type_traits>

#include "voxmill/core/buffer.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::itk_detail {

/// The axis of each of ITK's dimensions.
inline constexpr std::array<Axis, 4> kAxisOf{kX, kY, kZ, kT};

template <class ItkImage>
struct Layout {
  using Pixel = typename ItkImage::PixelType;
  using Element = typename ItkImage::InternalPixelType;
  using Sample = typename itk::NumericTraits<Pixel>::ValueType;

  static constexpr unsigned kRank = ItkImage::ImageDimension;
  static constexpr bool kHasChannels = !std::is_same_v<Pixel, Sample>;
  /// True of `itk::VectorImage`.
  static constexpr bool kIsVariable = !std::is_same_v<Pixel, Element>;
  static constexpr auto kElementSamples = std::int64_t{sizeof(Element)} / int{sizeof(Sample)};
  static constexpr PixelType kType = std::is_same_v<Sample, bool>    ? PixelType::boolean
                                     : std::is_same_v<Sample, float> ? PixelType::float32
                                     : std::is_same_v<Sample, double>
                                         ? PixelType::float64
                                         : integer_type(sizeof(Sample), std::is_signed_v<Sample>);

  static_assert(kRank >= 2 && kRank <= 4, "the image must have 2 to 4 dimensions");
  static_assert(std::is_arithmetic_v<Sample> && sizeof(Sample) <= 8,
                "a pixel must be a number of at most 64 bits, or a flat vector of them");

  static std::int64_t channels(const ItkImage& image) {
    return kIsVariable ? image.GetNumberOfComponentsPerPixel() : kElementSamples;
  }
};

/// `region`, with positions counted from the first of `whole`.
template <unsigned rank>
Box box_of(const itk::ImageRegion<rank>& region, const itk::ImageRegion<rank>& whole,
           std::int64_t channels) {
  Box box{.start = {}, .shape = {1, 1, 1, 1, channels}};
  for (unsigned d = 0; d < rank; ++d) {
    box.start[kAxisOf[d]] = region.GetIndex(d) - whole.GetIndex(d);
    box.shape[kAxisOf[d]] = static_cast<std::int64_t>(region.GetSize(d));
  }
  return box;
}

template <unsigned rank>
itk::ImageRegion<rank> region_of(const Box& box, const itk::ImageRegion<rank>& whole) {
  itk::ImageRegion<rank> region;
  for (unsigned d = 0; d < rank; ++d) {
    region.SetIndex(d, whole.GetIndex(d) + box.start[kAxisOf[d]]);
    region.SetSize(d, box.shape[kAxisOf[d]]);
  }
  return region;
}

/// Describes `region` of the image, whose first voxel becomes position zero.
template <class ItkImage>
ImageInfo info_of(const ItkImage& image, const typename ItkImage::RegionType& region) {
  using L = Layout<ItkImage>;
  ImageInfo info;
  info.type = L::kType;
  info.shape = box_of(region, region, L::channels(image)).shape;
  info.axes.set(kC, L::kHasChannels);
  info.geometry.unit = Unit::mm;
  typename ItkImage::PointType origin;
  image.TransformIndexToPhysicalPoint(region.GetIndex(), origin);
  for (unsigned row = 0; row < L::kRank; ++row) {
    info.axes.set(kAxisOf[row], true);
    for (unsigned column = 0; column < L::kRank; ++column) {
      const double step = image.GetDirection()(row, column) * image.GetSpacing()[column];
      if (row < 3 && column < 3) {
        info.geometry.affine[row][column] = step;
      } else if (row == column ? step > 0 : step == 0) {
        info.geometry.time_step += step;
      } else {
        throw ValueError(
            "from_itk: the direction mixes the fourth dimension with the others or "
            "reverses it, but that dimension must be time");
      }
    }
    if (row < 3) info.geometry.affine[row][3] = origin[row];
  }
  return info;
}

/// The buffered region's own samples, which stay alive with the result.
template <class ItkImage>
Buffer buffer_of(const ItkImage& image) {
  using L = Layout<ItkImage>;
  const typename ItkImage::PixelContainer::ConstPointer container = image.GetPixelContainer();
  const auto& region = image.GetBufferedRegion();
  Buffer buffer;
  buffer.type = L::kType;
  buffer.shape = box_of(region, region, L::channels(image)).shape;
  buffer.strides = dense_strides(buffer.shape);
  const auto held = static_cast<std::int64_t>(container ? container->Size() : 0);
  if (held == 0 || held * L::kElementSamples < sample_count(buffer.shape))
    throw ValueError("from_itk: the image has no pixels; Update or Allocate it first");
  buffer.memory = {const_cast<typename L::Element*>(image.GetBufferPointer()),
                   [container](void* /*samples*/) {}};
  return buffer;
}

/// Refuses an image whose axes or channels the type has no room for.
template <class ItkImage>
void check_fit(const ImageInfo& info) {
  using L = Layout<ItkImage>;
  const std::string shape = "to_itk: the image is " + to_text(info.shape, info.axes) + " along \"" +
                            info.axes.letters() + "\", but the ITK type has ";
  for (unsigned d = L::kRank; d < kAxisOf.size(); ++d) {
    if (info.shape[kAxisOf[d]] != 1)
      throw TypeError(shape + std::to_string(L::kRank) + " dimensions, which take x, y, z, then t");
  }
  if (!L::kIsVariable && info.shape[kC] != L::kElementSamples)
    throw TypeError(shape + std::to_string(L::kElementSamples) + " in a pixel");
  const Affine& affine = info.geometry.affine;
  if (L::kRank == 2 && (affine[2][0] != 0 || affine[2][1] != 0))
    throw TypeError("to_itk: the slice leans out of the xy plane, which takes 3 dimensions, not 2");
}

/// Gives `image` the size, channels and geometry in `info`.
template <class ItkImage>
void set_information(ItkImage& image, const ImageInfo& info) {
  constexpr unsigned kRank = Layout<ItkImage>::kRank;
  check_fit<ItkImage>(info);
  const Geometry& geometry = info.geometry;
  const double scale = geometry.calibrated() ? unit_ratio(geometry.unit, Unit::mm) : 1;
  typename ItkImage::SpacingType spacing;
  typename ItkImage::PointType origin;
  typename ItkImage::DirectionType direction;
  direction.SetIdentity();
  for (unsigned column = 0; column < kRank; ++column) {
    const double step = geometry.spacing(kAxisOf[column]);
    const bool is_spatial = column < 3;
    spacing[column] = is_spatial ? step * scale : step;
    origin[column] = is_spatial ? geometry.affine[column][3] * scale : 0;
    for (unsigned row = 0; is_spatial && row < kRank && row < 3; ++row)
      direction(row, column) = geometry.affine[row][column] / step;
  }
  image.SetSpacing(spacing);
  image.SetOrigin(origin);
  image.SetDirection(direction);
  image.SetLargestPossibleRegion(
      region_of({.start = {}, .shape = info.shape}, typename ItkImage::RegionType()));
  image.SetNumberOfComponentsPerPixel(static_cast<unsigned>(info.shape[kC]));
}

/// ITK's container of pixels, around a buffer of ours.
template <class ItkImage>
class Container : public ItkImage::PixelContainer {
 public:
  using Self = Container;
  using Pointer = itk::SmartPointer<Self>;
  itkFactorylessNewMacro(Self);

  /// `pixels` are dense, and nobody else's.
  static Pointer adopt(Buffer pixels) {
    using L = Layout<ItkImage>;
    const Pointer container = New();
    container->SetImportPointer(pixels.data<typename L::Element>(),
                                sample_count(pixels.shape) / L::kElementSamples, false);
    container->pixels_ = std::move(pixels);
    return container;
  }

 private:
  Buffer pixels_;
};

}  // namespace voxmill::itk_detail
