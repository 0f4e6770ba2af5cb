#include <fmt/format.h>

#include "filters/stencil/symbols.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace tracing {

Buffer Symbol::read(const Box& /*box*/) const {
  throw TypeError(fmt::format(
      "{}: a voxel's value is not known while the stencil is traced, so it cannot go into if, and, "
      "or, min, max, float or the math module; use vm.where, &, |, vm.minimum, vm.sqrt and so on",
      setting->options.name));
}

Image position(const std::shared_ptr<const Setting>& setting, Axis axis) {
  const auto symbol = std::make_shared<Symbol>();
  symbol->setting = setting;
  symbol->axis = axis;
  return graph::sourced({.type = PixelType::int64}, symbol);
}

}  // namespace tracing

Image Neighbourhood::at(std::span<const std::int64_t> offsets) const {
  const std::string& name = setting_->options.name;
  const std::vector<Axis>& axes = setting_->axes;
  if (!offsets.empty() && offsets.size() != axes.size()) {
    std::string letters;
    for (const Axis axis : axes) letters += kAxisLetters[axis];
    throw ValueError(fmt::format(
        "{}: the offset is [{}], but must have one number for each of \"{}\"; axes chooses others",
        name, fmt::join(offsets, ", "), letters));
  }
  const auto symbol = std::make_shared<tracing::Symbol>();
  symbol->setting = setting_;
  symbol->field = {image_, channel_};
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    if (offsets[k] < -kLongestRadius || offsets[k] > kLongestRadius) {
      refuse(name, "an offset", std::to_string(offsets[k]),
             fmt::format("at most {} to either side", kLongestRadius));
    }
    symbol->offset[axes[k]] = static_cast<std::int32_t>(offsets[k]);
  }
  const ImageInfo& info = setting_->images[image_];
  return graph::sourced({.type = info.type, .labels = info.labels}, symbol);
}

std::vector<Neighbourhood> Neighbourhood::channels() const {
  const ImageInfo& info = setting_->images[image_];
  if (channel_ || !info.axes.has(kC)) {
    throw ValueError(fmt::format(
        "{}: channels were asked of {}, but need an image with an axis c, as from asimage(array, "
        "axes=\"yxc\")",
        setting_->options.name,
        channel_ ? "a channel" : fmt::format("an image with axes \"{}\"", info.axes.letters())));
  }
  std::vector<Neighbourhood> channels;
  channels.reserve(info.shape[kC]);
  for (int c = 0; c < info.shape[kC]; ++c) channels.emplace_back(setting_, image_, c);
  return channels;
}

std::vector<Image> Neighbourhood::coordinates() const {
  std::vector<Image> positions;
  for (const Axis axis : setting_->axes) positions.push_back(tracing::position(setting_, axis));
  return positions;
}

std::vector<std::int64_t> Neighbourhood::shape() const {
  std::vector<std::int64_t> lengths;
  for (const Axis axis : setting_->axes) lengths.push_back(setting_->grid.shape[axis]);
  return lengths;
}

std::vector<double> Neighbourhood::spacing() const {
  std::vector<double> steps;
  for (const Axis axis : setting_->axes)
    steps.push_back(axis == kT ? 1 : setting_->grid.geometry.spacing(axis));
  return steps;
}

}  // namespace voxmill
