#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>
#include <voxmill/itk.hpp>

/// Noise on an oblique, anisotropic grid whose indices do not begin at zero.
template <class ItkImage>
typename ItkImage::Pointer sample(const typename ItkImage::SizeType& size, unsigned channels = 1) {
  auto image = ItkImage::New();
  typename ItkImage::IndexType start;
  typename ItkImage::SpacingType spacing;
  typename ItkImage::PointType origin;
  typename ItkImage::DirectionType direction;
  direction.SetIdentity();
  direction(0, 0) = direction(1, 1) = std::cos(0.3);
  direction(0, 1) = -(direction(1, 0) = std::sin(0.3));
  for (unsigned d = 0; d < ItkImage::ImageDimension; ++d) {
    start[d] = d < 3 ? 4 - 3 * static_cast<int>(d) : 0;
    spacing[d] = 0.5 + 0.3 * d;
    origin[d] = d < 3 ? 10.1 * (d + 1) : 0;
  }
  image->SetRegions({start, size});
  image->SetSpacing(spacing);
  image->SetOrigin(origin);
  image->SetDirection(direction);
  image->SetNumberOfComponentsPerPixel(channels);
  image->Allocate();
  using Sample = typename itk::NumericTraits<typename ItkImage::PixelType>::ValueType;
  auto* samples = reinterpret_cast<Sample*>(image->GetBufferPointer());
  std::mt19937 random;
  for (std::size_t i = 0; i < image->GetBufferedRegion().GetNumberOfPixels() * channels; ++i)
    samples[i] = static_cast<Sample>(random() % 100);
  return image;
}

template <class ItkImage>
std::vector<unsigned char> bytes_of(const ItkImage* image) {
  const auto* first = image->GetBufferPointer();
  return {reinterpret_cast<const unsigned char*>(first),
          reinterpret_cast<const unsigned char*>(first + image->GetPixelContainer()->Size())};
}

/// Expects the two voxels to lie at one place.
template <class A, class B>
void expect_same_place(const A* a, const typename A::IndexType& in_a, const B* b,
                       const typename B::IndexType& in_b) {
  typename A::PointType first;
  typename B::PointType second;
  a->TransformIndexToPhysicalPoint(in_a, first);
  b->TransformIndexToPhysicalPoint(in_b, second);
  for (unsigned d = 0; d < std::min(A::ImageDimension, B::ImageDimension); ++d)
    EXPECT_NEAR(first[d], second[d], 1e-12) << d;
}
