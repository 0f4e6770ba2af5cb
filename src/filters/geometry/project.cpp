#include <fmt/format.h>

#include "filters/geometry/blocks.hpp"
#include "filters/geometry/regrid.hpp"
#include "graph/node.hpp"

namespace voxmill {
namespace {

const Declaration kProject(
    "project", "Geometry",
    "Reduces along one axis, time and channels included, and drops it.\n"
    "NaN spreads as in NumPy. The argmax along c is marked as labels.",
    &project, {input("image", "What to project.")},
    {option("method", &ProjectOptions::method, "How the values along the axis become one.")
         .unnamed(),
     option("axis", &ProjectOptions::axis, "The axis to reduce; z if not given."),
     option("dtype", &ProjectOptions::dtype,
            "The result's type; if not given, the image's for max, min and a sum of floats, 64 "
            "bits for a sum of integers, a float type for mean and int32 for argmax.")});

// Where `image` is a resampling that is still to be done, one that keeps only its argmax.
std::optional<Image> resampled_argmax(const Image& image, ImageInfo info) {
  const Node& node = *image.node();
  const auto* apply = std::get_if<Apply>(&node.recipe);
  const auto* resample =
      apply != nullptr
          ? dynamic_cast<const pattern::Resample*>(pattern::operator_of(apply->pattern))
          : nullptr;
  Node::State state = node.state();
  // float32 holds the numbers of so many channels.
  if (resample == nullptr || state.inputs.empty() || !is_float(resample->type) ||
      resample->argmax || resample->long_axis() || resample->channels > 1 << 24) {
    return std::nullopt;
  }
  auto fused = std::make_shared<pattern::Resample>(*resample);
  fused->argmax = true;
  fused->outside = 0;
  info.type = fused->type;
  return Image(std::make_shared<const Node>(
      std::move(info), Apply{std::move(fused), apply->program, apply->domain}, std::move(state)));
}

}  // namespace

Image project(const Image& image, const ProjectOptions& options) {
  kProject.check(options);
  ImageInfo info = image.info();
  const Axes named = options.axis.value_or(Axes{kZ});
  if (named.list().size() != 1 || (named & info.axes).empty()) {
    refuse(kProject.name(), "axis", fmt::format("\"{}\"", named.letters()),
           fmt::format("one of the image's, \"{}\"", info.axes.letters()));
  }
  const Axis axis = named.list()[0];
  if (info.shape[axis] == 0 && options.method != Projection::sum) {
    refuse(kProject.name(), "method", name_of(options.method),
           fmt::format("sum, as the image is empty along {}", kAxisLetters[axis]));
  }
  Shape block = kOneSample;
  std::swap(block[axis], info.shape[axis]);
  info.axes.set(axis, false);
  if (axis == kT) info.geometry.time_step = 0;

  if (options.method == Projection::argmax && axis == kC) {
    info.labels = true;
    if (const std::optional<Image> numbers = resampled_argmax(image, info))
      return converted(*numbers, options.dtype.value_or(PixelType::int32));
  }
  return reduce_blocks(image, std::move(info), block, options.method, options.dtype);
}

}  // namespace voxmill
