// Any Voxmill pipeline as a filter of ITK.
#pragma once

#include <itkImageToImageFilter.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "voxmill/filters/slice.hpp"
#include "voxmill/itk/images.hpp"
#include "voxmill/runtime/needs.hpp"

namespace voxmill {
namespace itk_detail {

/// Serves what an input of a filter holds at the time.
template <class ItkImage>
class Upstream : public graph::Source {
 public:
  explicit Upstream(ItkImage* image) : image_(image) {}

  Buffer read(const Box& box) const override {
    const std::lock_guard lock(mutex_);
    const auto whole = image_->GetLargestPossibleRegion();
    const auto wanted = region_of(box, whole);
    if (is_building_ && !is_updated_) {
      image_->SetRequestedRegionToLargestPossibleRegion();
      image_->Update();
      is_updated_ = true;
    }
    if (!image_->GetBufferedRegion().IsInside(wanted))
      throw ValueError("ItkFilter: an image of the pipeline was used outside the filter's update");
    Box part = box_of(wanted, image_->GetBufferedRegion(), box.shape[kC]);
    part.start[kC] = box.start[kC];
    return buffer_of(*image_).crop(part);
  }

  /// Until this is called, a read brings the whole input up to date. After it, ITK does so.
  void end_building() {
    const std::lock_guard lock(mutex_);
    is_building_ = false;
  }

 private:
  typename ItkImage::Pointer image_;
  mutable std::mutex mutex_;
  mutable bool is_updated_ = false;
  bool is_building_ = true;
};

}  // namespace itk_detail

/// Computes only the requested region, and asks its inputs only for what that needs, so it streams,
/// with the same result as in one piece. It runs under the settings (`Use`) of the thread that
/// updates it.
///
///   auto filter = voxmill::ItkFilter<Ct, Mask>::New();
///   filter->SetInput(reader->GetOutput());
///   filter->SetPipeline([](const Image& ct) { return gaussian(ct, {.sigma = 1_mm}) > 300; });
template <class Input, class Output = Input>
class ItkFilter : public itk::ImageToImageFilter<Input, Output> {
 public:
  using Self = ItkFilter;
  using Superclass = itk::ImageToImageFilter<Input, Output>;
  using Pointer = itk::SmartPointer<Self>;
  using ConstPointer = itk::SmartPointer<const Self>;
  using Pipeline = std::function<Image(const std::vector<Image>& inputs)>;

  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "VoxmillItkFilter"; }

  /// `pipeline` gets lazy images of the whole inputs, and is called again when they or the filter
  /// are modified. Its result may have any shape and geometry, and is converted as by `to_itk`.
  void SetPipeline(Pipeline pipeline) {
    pipeline_ = std::move(pipeline);
    this->Modified();
  }
  void SetPipeline(std::function<Image(const Image& input)> pipeline) {
    SetPipeline(Pipeline([pipeline = std::move(pipeline)](const std::vector<Image>& inputs) {
      return pipeline(inputs[0]);
    }));
  }

 protected:
  ItkFilter() = default;

  // The steps that combine images check their grids.
  void VerifyInputInformation() const override {}

  void GenerateOutputInformation() override {
    if (!pipeline_) itkExceptionMacro("there is no pipeline; call SetPipeline");
    std::vector<std::shared_ptr<itk_detail::Upstream<Input>>> sources;
    inputs_.clear();
    for (unsigned k = 0; k < this->GetNumberOfIndexedInputs(); ++k) {
      if (input(k) == nullptr) itkExceptionMacro("input " << k << " is not set");
      sources.push_back(std::make_shared<itk_detail::Upstream<Input>>(input(k)));
      inputs_.push_back(graph::sourced(
          itk_detail::info_of(*input(k), input(k)->GetLargestPossibleRegion()), sources.back()));
    }
    result_ = pipeline_(inputs_);
    needed_box(*result_, inputs_[0]);  // Waits for any `compute` in the pipeline.
    for (const auto& source : sources) source->end_building();
    describe_output();
  }

  void GenerateInputRequestedRegion() override {
    const Image part = piece();
    for (unsigned k = 0; k < inputs_.size(); ++k) {
      // ITK has no way to ask for nothing.
      const Box box = needed_box(part, inputs_[k]).value_or(Box{.start = {}, .shape = kOneSample});
      input(k)->SetRequestedRegion(
          itk_detail::region_of(box, input(k)->GetLargestPossibleRegion()));
    }
  }

  void GenerateData() override {
    Settings settings;
    settings.progress = [this](const Progress& progress) {
      if (progress.total > 0)
        this->UpdateProgress(static_cast<float>(progress.done) /
                             static_cast<float>(progress.total));
      if (this->GetAbortGenerateData()) throw itk::ProcessAborted(__FILE__, __LINE__);
    };
    const Use reporting(std::move(settings));
    Output& output = *this->GetOutput();
    itk_detail::fill(output, output.GetRequestedRegion(), piece());
  }

 private:
  Input* input(unsigned k) { return const_cast<Input*>(this->GetInput(k)); }

  void describe_output() {
    Output& output = *this->GetOutput();
    const ImageInfo& info = result_->info();
    itk_detail::set_information(output, info);
    if constexpr (Input::ImageDimension == Output::ImageDimension) {
      // On the input's grid, its indices stay, and its geometry is not rounded on the way.
      const Geometry& before = inputs_[0].geometry();
      const auto whole = input(0)->GetLargestPossibleRegion();
      if (whole.GetSize() != output.GetLargestPossibleRegion().GetSize() ||
          before.affine != info.geometry.affine || before.unit != info.geometry.unit ||
          before.time_step != info.geometry.time_step)
        return;
      output.SetLargestPossibleRegion(whole);
      output.SetSpacing(input(0)->GetSpacing());
      output.SetOrigin(input(0)->GetOrigin());
      output.SetDirection(input(0)->GetDirection());
    }
  }

  /// The requested region of the result.
  Image piece() {
    const Output& output = *this->GetOutput();
    const Box box = itk_detail::box_of(
        output.GetRequestedRegion(), output.GetLargestPossibleRegion(), result_->info().shape[kC]);
    std::vector<Subscript> ranges;
    for (const Axis axis : result_->axes().list())
      ranges.emplace_back(Range{.start = box.start[axis], .stop = box.end(axis), .step = 1});
    return slice(*result_, ranges);
  }

  Pipeline pipeline_;
  std::vector<Image> inputs_;
  /// Lives from piece to piece, so that a reduction in it runs once.
  std::optional<Image> result_;
};

}  // namespace voxmill
