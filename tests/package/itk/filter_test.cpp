#include <itkImageAlgorithm.h>
#include <itkMedianImageFilter.h>
#include <itkStreamingImageFilter.h>
#include <itkVectorImage.h>

#include "samples.hpp"

namespace {

using namespace voxmill;
using Volume = itk::Image<float, 3>;
using Function = std::function<Image(const Image&)>;

/// Gives exactly what it is asked for, and notes that.
class Recorder : public itk::ImageToImageFilter<Volume, Volume> {
 public:
  using Self = Recorder;
  using Pointer = itk::SmartPointer<Self>;
  itkFactorylessNewMacro(Self);

  std::vector<std::size_t> depths;

 private:
  void GenerateData() override {
    AllocateOutputs();
    const auto region = GetOutput()->GetRequestedRegion();
    depths.push_back(region.GetSize(2));
    itk::ImageAlgorithm::Copy(GetInput(), GetOutput(), region, region);
  }
};

/// A volume of 20 slices through a recorder and the filter, in four pieces.
struct Streamed {
  explicit Streamed(const Function& function) {
    recorder->SetInput(source);
    filter->SetInput(recorder->GetOutput());
    filter->SetPipeline(function);
    streamer->SetInput(filter->GetOutput());
    streamer->SetNumberOfStreamDivisions(4);
    streamer->Update();
    EXPECT_EQ(bytes_of(streamer->GetOutput()),
              bytes_of(to_itk<Volume>(function(from_itk(source))).GetPointer()));
  }

  Volume::Pointer source = sample<Volume>({33, 26, 20});
  Recorder::Pointer recorder = Recorder::New();
  ItkFilter<Volume>::Pointer filter = ItkFilter<Volume>::New();
  itk::StreamingImageFilter<Volume, Volume>::Pointer streamer =
      itk::StreamingImageFilter<Volume, Volume>::New();
};

using Depths = std::vector<std::size_t>;

TEST(Filter, EqualsItksMedianAndKeepsTheGrid) {
  const Streamed run([](const Image& image) { return median(image); });
  const auto peer = itk::MedianImageFilter<Volume, Volume>::New();
  peer->SetInput(run.source);
  peer->Update();
  const Volume* result = run.streamer->GetOutput();
  EXPECT_EQ(bytes_of(result), bytes_of(peer->GetOutput()));
  EXPECT_EQ(result->GetLargestPossibleRegion(), run.source->GetLargestPossibleRegion());
  EXPECT_EQ(result->GetOrigin(), run.source->GetOrigin());
  EXPECT_EQ(result->GetDirection(), run.source->GetDirection());
}

TEST(Filter, AsksForThePieceAndItsHalo) {
  const Function chain = [](const Image& image) { return mean(median(image), {.radius = 2}); };
  EXPECT_EQ(Streamed(chain).recorder->depths, (Depths{8, 11, 11, 8}));
  const Use tiles({.memory = 20'000});
  EXPECT_EQ(Streamed(chain).recorder->depths, (Depths{8, 11, 11, 8}));
}

TEST(Filter, AsksForAllWhereABorderWraps) {
  const Streamed run([](const Image& image) { return mean(image, {.mode = Border::wrap}); });
  EXPECT_EQ(run.recorder->depths, Depths{20});
}

TEST(Filter, RunsAReductionOnce) {
  const Streamed run([](const Image& image) { return image - statistics(image).max; });
  EXPECT_EQ(run.recorder->depths, Depths{20});
  run.source->FillBuffer(500);
  run.source->Modified();
  const std::int64_t before = counters().samples;
  run.streamer->Update();
  EXPECT_LT(counters().samples - before, 3 * 33 * 26 * 20);
  EXPECT_EQ(run.streamer->GetOutput()->GetBufferPointer()[0], 0);
}

TEST(Filter, LetsThePipelineLookAtPixels) {
  Streamed([](const Image& image) { return image > to_number(otsu(image)); });
  Streamed([](const Image& image) { return mean(compute(median(image))); });
}

TEST(Filter, FollowsAChangeOfGrid) {
  const Streamed run([](const Image& image) {
    return slice(mean(image), {Range{.step = -1}, Range{.start = 3, .step = 2}});
  });
  EXPECT_EQ(run.recorder->depths, (Depths{6, 7, 7, 6}));
  expect_same_place(run.streamer->GetOutput(), {0, 1, 2}, run.source.GetPointer(),
                    run.source->GetBufferedRegion().GetIndex() + itk::Offset<3>{0, 5, 17});
}

TEST(Filter, TakesSeveralInputsAndChangesTypeAndRank) {
  using Vectors = itk::VectorImage<short, 3>;
  const auto source = sample<Vectors>({9, 8, 7}, 2);
  const auto filter = ItkFilter<Vectors, itk::VectorImage<double, 2>>::New();
  filter->SetInput(0, source);
  filter->SetInput(1, source);
  filter->SetPipeline(
      [](const std::vector<Image>& inputs) { return select(inputs[0] * inputs[1], {.z = 3}); });
  filter->Update();
  const auto pixel =
      source->GetPixel(source->GetBufferedRegion().GetIndex() + itk::Offset<3>{5, 4, 3});
  EXPECT_EQ(filter->GetOutput()->GetPixel({5, 4})[1], pixel[1] * pixel[1]);
}

TEST(Filter, ReportsProgressAndCanBeAborted) {
  const auto filter = ItkFilter<Volume>::New();
  filter->SetInput(sample<Volume>({9, 8, 7}));
  filter->SetPipeline([](const Image& image) { return mean(image); });
  filter->AddObserver(itk::ProgressEvent(), [&](const itk::EventObject& /*event*/) {
    if (filter->GetProgress() > 0) filter->AbortGenerateDataOn();
  });
  EXPECT_THROW(filter->Update(), itk::ProcessAborted);
}

TEST(Filter, ReportsFaultsAndRecovers) {
  const auto filter = ItkFilter<Volume>::New();
  filter->SetInput(sample<Volume>({9, 8, 7}));
  EXPECT_THROW(filter->Update(), itk::ExceptionObject);
  filter->SetPipeline([](const Image& image) { return gaussian(image, {.sigma = -1}); });
  EXPECT_THROW(filter->Update(), ValueError);
  filter->SetPipeline([](const Image& image) { return image * 0 + 4; });
  filter->Update();
  EXPECT_EQ(filter->GetOutput()->GetBufferPointer()[0], 4);
}

}  // namespace
