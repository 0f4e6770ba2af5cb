#include "voxmill/filters/morphology.hpp"

#include "filters/morphology/labels.hpp"
#include "filters/morphology/relief.hpp"

namespace voxmill {
namespace {

using namespace morphology;

Declaration declare(std::string name, std::string help,
                    Image (*function)(const Image&, const MorphologyOptions&)) {
  std::vector<Field> options = with_common_options<MorphologyOptions>({});
  options.push_back(option("heights", &MorphologyOptions::heights,
                           "An element that is not flat, in place of the window; -inf leaves a "
                           "place out. The result is a float."));
  return {std::move(name),
          "Morphology",
          std::move(help),
          function,
          {input("image", "A grey image, a mask or labels.")},
          std::move(options)};
}

const Declaration kDilate = declare(
    "dilate",
    "Takes the largest value around each voxel, so that a point grows into the window's shape.\n"
    "The type is kept, and a NaN in the window gives NaN. Among labels, background takes the "
    "nearest.",
    &dilate);
const Declaration kErode = declare(
    "erode",
    "Takes the smallest value of the window around each voxel.\n"
    "The type is kept, and a NaN in the window gives NaN. A label stays where it fills the window.",
    &erode);
const Declaration kOpening = declare("opening",
                                     "Removes what is bright and too small to hold the window.\n"
                                     "It erodes and then dilates.",
                                     &opening);
const Declaration kClosing = declare("closing",
                                     "Fills what is dark and too small to hold the window.\n"
                                     "It dilates and then erodes.",
                                     &closing);
const Declaration kTopHat = declare(
    "top_hat",
    "Keeps what is bright and too small to hold the window.\n"
    "It is the image less its opening. Signed integers give the unsigned type of their size.",
    &top_hat);
const Declaration kBlackHat = declare("black_hat",
                                      "Gives what is dark and too small to hold the window.\n"
                                      "It is the closing less the image, typed as for top_hat.",
                                      &black_hat);
const Declaration kGradient = declare("morphological_gradient",
                                      "Outlines edges.\n"
                                      "It is the dilation less the erosion, typed as for top_hat.",
                                      &morphological_gradient);

// A step's image, and the basic operations in the form that suits it and the options.
class Subject {
 public:
  Subject(const Declaration& step, const Image& given, const MorphologyOptions& options)
      : image_(given) {
    step.check(options);
    if (options.heights) {
      image_ = relief_.emplace(step.name(), given, options).convert(given);
    } else {
      element_.emplace(step.name(), given, options);
    }
  }

  const Image& image() const { return image_; }
  Image dilated() const { return are_labels() ? dilate_labels(*element_, image_) : dilate(image_); }
  Image eroded() const { return are_labels() ? erode_labels(*element_, image_) : erode(image_); }
  Image opened() const { return are_labels() ? open_labels(*element_, image_) : dilate(eroded()); }
  Image closed() const { return are_labels() ? close_labels(*element_, image_) : erode(dilated()); }

 private:
  bool are_labels() const { return image_.info().labels && image_.dtype() != PixelType::boolean; }
  Image dilate(const Image& image) const {
    return relief_ ? relief_->dilate(image) : element_->dilate(image);
  }
  Image erode(const Image& image) const {
    return relief_ ? relief_->erode(image) : element_->erode(image);
  }

  Image image_;
  /// One of the two.
  std::optional<Element> element_;
  std::optional<Relief> relief_;
};

}  // namespace

Image dilate(const Image& image, const MorphologyOptions& options) {
  return Subject(kDilate, image, options).dilated();
}

Image erode(const Image& image, const MorphologyOptions& options) {
  return Subject(kErode, image, options).eroded();
}

Image opening(const Image& image, const MorphologyOptions& options) {
  return Subject(kOpening, image, options).opened();
}

Image closing(const Image& image, const MorphologyOptions& options) {
  return Subject(kClosing, image, options).closed();
}

Image top_hat(const Image& image, const MorphologyOptions& options) {
  const Subject subject(kTopHat, image, options);
  return excess(subject.image(), subject.opened());
}

Image black_hat(const Image& image, const MorphologyOptions& options) {
  const Subject subject(kBlackHat, image, options);
  return excess(subject.closed(), subject.image());
}

Image morphological_gradient(const Image& image, const MorphologyOptions& options) {
  const Subject subject(kGradient, image, options);
  return excess(subject.dilated(), subject.eroded());
}

}  // namespace voxmill
