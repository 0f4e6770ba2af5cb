// From a stencil's function to its formulas, and from those to nodes.
#include "voxmill/filters/tracing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/steps.hpp"
#include "core/key.hpp"
#include "filters/stencil/symbols.hpp"
#include "filters/windows.hpp"
#include "graph/node.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/slice.hpp"

namespace voxmill {

struct TracedStencil::Output {
  tracing::Formula formula;
  Border border = Border::nearest;
  /// Unset for a result without the axis c.
  std::optional<std::int64_t> channels;
  bool labels = false;
};

namespace {

using Output = TracedStencil::Output;
using tracing::Field;
using tracing::Setting;

constexpr std::int64_t kMostSteps = 1'000'000;
// How far the steps of one node reach together. A job under a budget is cut between nodes, and
// fusion divides a node's steps into the passes that suit a device.
constexpr std::int64_t kNodeReach = 12;

/// Images may differ in their channels; the grid has none.
ImageInfo grid_of(const std::string& name, std::span<const Image> images) {
  std::vector<Image> planes;
  for (const Image& image : images)
    planes.push_back(image.axes().has(kC) ? select(image, {.c = 0}) : image);
  return graph::common_grid(name, planes);
}

Image value_of(const TracedPixel& pixel, const std::shared_ptr<const Setting>& setting) {
  const auto as_image = [](const Operand& operand) {
    const auto* image = std::get_if<Image>(&operand.value);
    return image != nullptr ? *image : where(true, operand, operand);
  };
  if (const auto* single = std::get_if<Operand>(&pixel)) return as_image(*single);
  const auto& channels = std::get<std::vector<Operand>>(pixel);
  if (channels.empty()) refuse(setting->options.name, "a list of channels", "empty", "longer");
  const Image channel = tracing::position(setting, kC);
  Operand value = channels.back();
  for (auto c = std::ssize(channels) - 1; c-- > 0;) value = where(channel == c, channels[c], value);
  return as_image(value);
}

/// A result has the channels that it lists, and those of each image that it reads whole.
void find_channels(Output& output, const Setting& setting) {
  for (const auto& input : output.formula.inputs) {
    const auto* field = std::get_if<Field>(&input);
    if (field == nullptr || field->channel || !setting.images[field->image].axes.has(kC)) continue;
    const std::int64_t count = setting.images[field->image].shape[kC];
    if (output.channels.value_or(count) != count) {
      throw ValueError(fmt::format(
          "{}: a result has {} channels and reads an image of {}; choose among that one's channels",
          setting.options.name, *output.channels, count));
    }
    output.channels = count;
  }
}

ImageInfo info_of(const Output& output, ImageInfo grid) {
  grid.type = output.formula.program.type();
  grid.labels = output.labels;
  grid.axes.set(kC, output.channels.has_value());
  grid.shape[kC] = output.channels.value_or(1);
  return grid;
}

void fit(Output& output, const ImageInfo& replaced, const Setting& setting) {
  if (!output.channels && replaced.axes.has(kC)) output.channels = replaced.shape[kC];
  output.labels = replaced.labels;
  const ImageInfo info = info_of(output, setting.grid);
  if (info.shape == replaced.shape && info.axes == replaced.axes) return;
  throw ValueError(fmt::format(
      "iterate: {} gives an image of shape {} ({}), but must give that of the one it replaces, {} "
      "({})",
      setting.options.name, to_text(info.shape, info.axes), info.axes.letters(),
      to_text(replaced.shape, replaced.axes), replaced.axes.letters()));
}

Node::Inputs inputs_of(const Output& output, std::span<const Image> images) {
  Node::Inputs nodes;
  for (const auto& input : output.formula.inputs) {
    const auto* field = std::get_if<Field>(&input);
    const Image& image = field != nullptr ? images[field->image] : std::get<Image>(input);
    const bool is_part = field != nullptr && field->channel;
    nodes.push_back((is_part ? select(image, {.c = field->channel}) : image).node());
  }
  return nodes;
}

Image make_node(const Output& output, const ImageInfo& grid, Node::Inputs inputs, int steps = 1) {
  const ImageInfo info = info_of(output, grid);
  return Image(std::make_shared<const Node>(
      info, Apply{pattern::Stencil{output.border, steps}, output.formula.program, info.shape},
      Node::State{.inputs = std::move(inputs)}));
}

/// How many steps of a lone field one node can take, within what `pattern::Stencil` allows.
std::int64_t steps_in_a_node(const Output& output) {
  const auto& [program, inputs] = output.formula;
  const auto reads_state = [](const auto& input) {
    return std::holds_alternative<Field>(input) && std::get<Field>(input).image == 0;
  };
  const Index reach = program.reach();
  if (std::ranges::count_if(inputs, reads_state) != 1 || !reads_state(inputs[0]) ||
      std::get<Field>(inputs[0]).channel || reach[kT] > 0 ||
      (output.border == Border::wrap && program.uses(expr::Op::index))) {
    return 1;
  }
  // A tile gets the far side of the image only from a store, so each pass must be a node.
  if (output.border == Border::wrap) {
    return std::min(steps_in_a_pass(program, Hardware::Kind::cpu),
                    steps_in_a_pass(program, Hardware::Kind::gpu));
  }
  return std::max<std::int64_t>(kNodeReach / std::max<std::int64_t>(std::ranges::max(reach), 1), 1);
}

}  // namespace

TracedStencil::TracedStencil(const Body& body, std::span<const Image> images,
                             const StencilOptions& options, bool iterates)
    : name_(options.name) {
  const auto setting = std::make_shared<Setting>(Setting{options, {}, grid_of(name_, images)});
  setting->axes = Scope(name_, graph::stored(setting->grid, {}), options.axes).axes();
  std::vector<Neighbourhood> inputs;
  for (const Image& image : images) {
    inputs.emplace_back(setting, static_cast<int>(inputs.size()));
    setting->images.push_back(image.info());
  }
  const std::vector<TracedPixel> pixels = body(inputs);
  if (pixels.empty())
    throw ValueError(name_ + ": the function gives nothing, but must give a value");
  if (iterates && pixels.size() > images.size()) {
    throw ValueError(
        fmt::format("iterate: {} gives {} images, but may replace only the {} it takes", name_,
                    pixels.size(), images.size()));
  }
  for (const TracedPixel& pixel : pixels) {
    const std::size_t number = outputs_.size();
    Image value = value_of(pixel, setting);
    if (iterates) value = astype(value, images[number].dtype());
    Output output{.formula = tracing::flatten(value, *setting), .labels = value.info().labels};
    if (options.mode != Border::constant && output.formula.program.reach() != Index{})
      output.border = options.mode;
    if (const auto* channels = std::get_if<std::vector<Operand>>(&pixel))
      output.channels = std::ssize(*channels);
    find_channels(output, *setting);
    if (iterates) fit(output, images[number].info(), *setting);
    outputs_.push_back(std::make_shared<const Output>(std::move(output)));
  }
}

std::string TracedStencil::key(std::span<const Image> images) {
  std::string key;
  for (const Image& image : images) {
    const ImageInfo& info = image.info();
    append_bytes(key, info.type, info.axes, info.shape, info.labels, info.geometry.unit);
    for (const Axis axis : {kZ, kY, kX}) append_bytes(key, info.geometry.spacing(axis));
  }
  return key;
}

std::vector<Image> TracedStencil::apply(std::span<const Image> images) const {
  const ImageInfo grid = grid_of(name_, images);
  std::vector<Image> results;
  results.reserve(outputs_.size());
  for (const auto& output : outputs_)
    results.push_back(make_node(*output, grid, inputs_of(*output, images)));
  return results;
}

std::vector<Image> TracedStencil::iterate(std::span<const Image> images, std::int64_t steps) const {
  if (steps < 0 || steps > kMostSteps)
    refuse("iterate", "steps", std::to_string(steps), fmt::format("from 0 to {}", kMostSteps));
  const ImageInfo grid = grid_of(name_, images);
  const auto count = std::ssize(outputs_);
  const std::int64_t most = count == 1 ? steps_in_a_node(*outputs_[0]) : 1;
  std::vector<Image> current(images.begin(), images.end());
  std::vector<Image> fields(images.begin(), images.begin() + count);
  for (std::int64_t batch = 1; steps > 0; steps -= batch) {
    for (std::int64_t k = 0; k < count; ++k) {
      Node::Inputs inputs = inputs_of(*outputs_[k], current);
      // A field that is also one of the constant images must part from it first.
      batch = std::ranges::count(inputs, current[0].node()) == 1 ? std::min(most, steps) : 1;
      // Even a field that is not read is linked, or it would fall behind and all the steps of
      // the others would be kept for it.
      for (const Image& field : std::span(current).first(count)) {
        if (field.info().shape == current[k].info().shape &&
            std::ranges::count(inputs, field.node()) == 0)
          inputs.push_back(field.node());
      }
      fields[k] = make_node(*outputs_[k], grid, std::move(inputs), static_cast<int>(batch));
    }
    std::ranges::copy(fields, current.begin());
  }
  return fields;
}

}  // namespace voxmill
