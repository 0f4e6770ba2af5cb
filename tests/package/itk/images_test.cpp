#include <itkRGBPixel.h>
#include <itkVectorImage.h>

#include "samples.hpp"

namespace {

using namespace voxmill;
using Volume = itk::Image<short, 3>;

template <class ItkImage>
void expect_round_trip(const typename ItkImage::SizeType& size, unsigned channels,
                       std::string_view axes, PixelType type) {
  const auto before = sample<ItkImage>(size, channels);
  const Image image = from_itk(before);
  EXPECT_EQ(image.axes().letters(), axes);
  EXPECT_EQ(image.dtype(), type);
  const auto after = to_itk<ItkImage>(image);
  EXPECT_EQ(bytes_of(after.GetPointer()), bytes_of(before.GetPointer()));
  EXPECT_EQ(after->GetNumberOfComponentsPerPixel(), channels);
  expect_same_place(before.GetPointer(), before->GetBufferedRegion().GetUpperIndex(),
                    after.GetPointer(), after->GetBufferedRegion().GetUpperIndex());
}

TEST(Images, GoThereAndBack) {
  using enum PixelType;
  expect_round_trip<Volume>({7, 5, 3}, 1, "zyx", int16);
  expect_round_trip<itk::Image<long long, 2>>({7, 5}, 1, "yx", int64);
  expect_round_trip<itk::Image<double, 4>>({7, 5, 3, 2}, 1, "tzyx", float64);
  expect_round_trip<itk::Image<itk::RGBPixel<unsigned char>, 2>>({7, 5}, 3, "yxc", uint8);
  expect_round_trip<itk::Image<itk::Vector<float, 2>, 3>>({7, 5, 3}, 2, "zyxc", float32);
  expect_round_trip<itk::VectorImage<unsigned short, 3>>({7, 5, 3}, 5, "zyxc", uint16);
  expect_round_trip<itk::VectorImage<float, 2>>({7, 5}, 1, "yxc", float32);
}

TEST(Images, KeepEachVoxelAtItsIndexAndPlace) {
  const auto source = sample<itk::VectorImage<float, 3>>({7, 5, 3}, 4);
  const auto index = source->GetBufferedRegion().GetIndex() + itk::Offset<3>{6, 1, 2};
  const Image voxel = select(from_itk(source), {.z = 2, .y = 1, .x = 6, .c = 3});
  EXPECT_EQ(to_number(voxel), source->GetPixel(index)[3]);
  itk::Point<double, 3> place;
  source->TransformIndexToPhysicalPoint(index, place);
  for (int d = 0; d < 3; ++d) EXPECT_NEAR(voxel.geometry().affine[d][3], place[d], 1e-12);
}

TEST(Images, AreSnapshotsUnlessBorrowed) {
  auto source = sample<Volume>({7, 5, 3});
  source->FillBuffer(1);
  const Image snapshot = from_itk(source);
  source->FillBuffer(2);
  const Image borrowed = from_itk(source, Copy::no);
  EXPECT_EQ(read_pixels(borrowed).data<short>(), source->GetBufferPointer());
  to_itk<Volume>(borrowed)->FillBuffer(3);
  source = nullptr;
  EXPECT_EQ(to_number(statistics(snapshot).max), 1);
  EXPECT_EQ(to_number(statistics(borrowed).max), 2);
}

TEST(Images, ArriveRoundedAndInMillimetres) {
  const std::vector<float> values{-3.F, 1.6F, 2.5F, 300.F};
  const auto result = to_itk<itk::Image<unsigned char, 3>>(asimage(
      {.data = values.data(), .type = PixelType::float32, .shape = {2, 2}}, {.spacing = 250_um}));
  EXPECT_EQ(bytes_of(result.GetPointer()), (std::vector<unsigned char>{0, 2, 2, 255}));
  EXPECT_DOUBLE_EQ(result->GetSpacing()[0], 0.25);
}

TEST(Images, ThatDoNotFitAreRefused) {
  const auto volume = sample<Volume>({7, 5, 3});
  EXPECT_THROW((to_itk<itk::Image<short, 2>>(from_itk(volume))), TypeError);
  EXPECT_THROW((to_itk<itk::Image<itk::Vector<float, 2>, 3>>(from_itk(volume))), TypeError);
  volume->ReleaseData();
  EXPECT_THROW(from_itk(volume), ValueError);

  const auto series = sample<itk::Image<double, 4>>({2, 2, 2, 2});
  auto direction = series->GetDirection();
  direction(0, 3) = 0.5;
  series->SetDirection(direction);
  EXPECT_THROW(from_itk(series), ValueError);
}

}  // namespace
