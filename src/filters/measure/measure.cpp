#include "filters/measure/measure.hpp"

#include <algorithm>

#include "filters/declare.hpp"
#include "filters/labels/keys.hpp"
#include "filters/measure/surface.hpp"
#include "filters/objects/objects.hpp"
#include "runtime/listing.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

void Converter<std::vector<std::string>>::describe(Parameter& parameter) {
  parameter.takes = "a name or a list of them";
  parameter.python_type = "str | Sequence[str]";
}

std::vector<std::string> Converter<std::vector<std::string>>::from_argument(const Argument& given) {
  Type names;
  for (const Argument& item : items_of(given))
    names.push_back(Converter<std::string>::from_argument(item));
  if (names.empty()) throw ValueError("there are no names");
  return names;
}

Argument Converter<std::vector<std::string>>::to_argument(const Type& value) {
  Argument::List items;
  for (const std::string& name : value) items.push_back({name});
  return items.empty() ? Argument{} : Argument{std::move(items)};
}

namespace {

using expr::Value;
using measuring::Quantity;

const Declaration kMeasure(
    "measure", kObjectsTopic,
    "Gives a table with a row for each label and time point.\n"
    "Its columns are label, count, volume, centroid_z/y/x, bbox_start_z/y/x, bbox_stop_z/y/x, "
    "world_x/y/z, the lengths and directions of the principal axes, surface_area (in 2-D "
    "perimeter), and with an intensity its mean, std, min, max and sum for each channel. It runs "
    "at once.",
    static_cast<Columns (*)(const Image&, const MeasureOptions&)>(&measure),
    {input("labels", "Each value but zero is an object.")},
    {option("intensity", &MeasureOptions::intensity, "The image whose values are summarised.")
         .unnamed(),
     option("columns", &MeasureOptions::columns,
            "The columns to give beside the label, by name or by first word, such as centroid; "
            "if not given, all."),
     option("axes", &MeasureOptions::axes,
            "The axes that an object extends along; by default the spatial ones.")});

/// The labels, with bits that are equal for equal ones and zero for zero, and along all of space.
Image canonical(const Image& labels, ImageInfo grid) {
  for (const Axis axis : {kT, kC}) grid.shape[axis] = labels.info().shape[axis];
  Value label = expr::input(0, labels.dtype());
  if (is_float(label.type())) {
    label = reinterpret(label_key(label), label.type());
  } else if (grid.shape == labels.info().shape) {
    return labels;
  }
  return graph::map(std::move(grid), {labels}, label);
}

void ask_for(pattern::PerLabel& totals, const measuring::Subject& subject,
             const measuring::Heading& heading) {
  const Axes space = subject.over & kSpatialAxes;
  switch (heading.quantity) {
    case Quantity::centroid:
      return totals.positions.set(heading.axis, true);
    case Quantity::start:
    case Quantity::stop:
      return totals.bounds.set(heading.axis, true);
    case Quantity::length:
    case Quantity::direction:
      totals.products = space;
      [[fallthrough]];
    case Quantity::world:
      totals.positions = totals.positions | space;
      return;
    case Quantity::surface:
      totals.exits = measuring::directions_in(subject.space);
      return;
    case Quantity::std:
    case Quantity::variance:
      totals.squares = true;
      [[fallthrough]];
    case Quantity::mean:
    case Quantity::sum:
      totals.sum = true;
      return;
    case Quantity::min:
    case Quantity::max:
      totals.extremes = true;
      return;
    default:
      return;
  }
}

Image channels_of(const Image& image, std::int64_t first, std::int64_t count) {
  if (count == image.info().shape[kC]) return image;
  ImageInfo info = image.info();
  info.shape[kC] = count;
  return graph::viewed(std::move(info), image, {.start = {0, 0, 0, 0, first}});
}

}  // namespace

Measurement::Measurement(std::string_view step, const Image& labels, const MeasureOptions& options)
    : subject_(step, labels, options),
      headings_(choose_columns(step, subject_, options.columns)),
      reduction_(reduce(step, labels, options.intensity)) {}

Image Measurement::reduce(std::string_view step, const Image& labels,
                          const std::optional<Image>& intensity) {
  std::vector<std::int64_t> channels;
  for (const measuring::Heading& heading : headings_) {
    ask_for(totals_, subject_, heading);
    if (heading.quantity >= Quantity::mean) channels.push_back(heading.number);
  }
  ImageInfo info{
      .type = PixelType::boolean, .shape = subject_.grid.shape, .axes = subject_.grid.axes};
  std::vector<Image> inputs{canonical(labels, info)};
  std::vector<Value> values{expr::input(0, labels.dtype())};
  if (!subject_.frames.has(kC)) {
    first_channel_ = channels.empty() ? 0 : std::ranges::min(channels);
    info.shape[kC] = channels.empty() ? 1 : std::ranges::max(channels) + 1 - first_channel_;
  }
  if (intensity && totals_.has_values()) {
    totals_.value_type = intensity->dtype();
    values.push_back(expr::input(1, intensity->dtype()));
    inputs.push_back(subject_.frames.has(kC)
                         ? *intensity
                         : channels_of(*intensity, first_channel_, info.shape[kC]));
  }
  const std::vector<Image> tables(totals_.exits.empty() ? 0 : 1, inputs[0]);
  totals_.table_shape = inputs[0].info().shape;
  totals_.shape = info.shape;
  totals_.frames = subject_.frames;
  totals_.label_type = labels.dtype();
  if (totals_.frame_count() > pattern::PerLabel::kMostFrames ||
      info.shape[kC] > pattern::PerLabel::kMostChannels) {
    refuse(step, "the shape", to_text(info.shape, info.axes),
           "at most 2^31 frames and 2^24 channels");
  }
  return graph::operate(std::move(info), std::make_shared<pattern::PerLabel>(totals_),
                        totals_.shape, inputs, values, tables);
}

Columns measure_for(std::string_view step, const Image& labels, const MeasureOptions& options) {
  const Measurement measurement(step, labels, options);
  return measurement.finish(runtime::list_rows(measurement.reduction()));
}

Columns measure(const Image& labels, const MeasureOptions& options) {
  return measure_for(kMeasure.name(), labels, options);
}

Columns measure(const Image& labels, const Image& intensity, MeasureOptions options) {
  options.intensity = intensity;
  return measure(labels, options);
}

}  // namespace voxmill
