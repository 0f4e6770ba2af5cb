#include "voxmill/filters/asimage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "filters/declare.hpp"
#include "runtime/choice.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill {
namespace {

double column_length(const Affine& affine, int column) {
  return std::hypot(affine[0][column], affine[1][column], affine[2][column]);
}

void check_affine(std::string_view step, const Affine& a) {
  const auto fail = [&](std::string_view requirement) {
    refuse(step, "affine", fmt::format("{}", a), requirement);
  };
  for (const auto& row : a) {
    if (!std::ranges::all_of(row, [](double entry) { return std::isfinite(entry); })) {
      fail("finite");
    }
  }
  if (a[3] != kIdentity[3]) fail("a matrix whose last row is 0, 0, 0, 1");
  double volume = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    volume += a[0][i] * (a[1][j] * a[2][k] - a[1][k] * a[2][j]);
  }
  // Relative to the voxel's sides, so that the unit does not matter.
  const double upright = column_length(a, 0) * column_length(a, 1) * column_length(a, 2);
  if (std::abs(volume) <= 1e-9 * upright) fail("invertible");
}

/// Scales the affine's columns, which keeps their directions and the origin.
void set_spacing(std::string_view step, const Lengths& spacing, ImageInfo& info) {
  const Axes spatial = info.axes & kSpatialAxes;
  const std::vector<Axis> axes = spatial.list();
  const auto fail = [&](std::string_view requirement) {
    refuse(step, "spacing", to_text(Converter<Lengths>::to_argument(spacing)), requirement);
  };
  if (spacing.values.size() != 1 && spacing.values.size() != axes.size()) {
    fail(fmt::format("one length, or one for each of \"{}\"", spatial.letters()));
  }
  Geometry& geometry = info.geometry;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Length& given = spacing.values[spacing.values.size() == 1 ? 0 : i];
    const double length =
        given.value * (given.unit == Unit::none ? 1 : unit_ratio(given.unit, geometry.unit));
    if (!std::isfinite(length) || length <= 0) fail("positive and finite");
    const int column = column_of(axes[i]);
    const double before = column_length(geometry.affine, column);
    for (int row = 0; row < 3; ++row) {
      geometry.affine[row][column] = geometry.affine[row][column] / before * length;
    }
  }
}

/// The unit for an image that had none: that of the first physical spacing, else millimetres.
Unit first_unit(const std::optional<Lengths>& spacing) {
  if (spacing) {
    for (const Length& length : spacing->values) {
      if (length.unit != Unit::none) return length.unit;
    }
  }
  return Unit::mm;
}

void take_geometry(std::string_view step, const ImageInfo& model, ImageInfo& info) {
  for (const Axis axis : kSpatialAxes.list()) {
    if (model.shape[axis] == info.shape[axis]) continue;
    refuse(step, "like", "an image of " + to_text(model.shape, model.axes & kSpatialAxes),
           "one of " + to_text(info.shape, info.axes & kSpatialAxes));
  }
  const double own_time_step = info.geometry.time_step;
  info.geometry = model.geometry;
  if (!model.axes.has(kT)) info.geometry.time_step = own_time_step;
}

void apply(std::string_view step, const Description& description, ImageInfo& info) {
  Geometry& geometry = info.geometry;
  if (description.like) take_geometry(step, description.like->info(), info);
  if (description.affine) {
    check_affine(step, *description.affine);
    geometry.affine = *description.affine;
  }
  if (description.unit) geometry.unit = *description.unit;
  if (!geometry.calibrated() && (description.spacing || description.affine)) {
    geometry.unit = first_unit(description.spacing);
  }
  if (description.spacing) set_spacing(step, *description.spacing, info);
  info.labels = description.labels.value_or(info.labels);
}

std::vector<Axis> name_axes(std::string_view step, std::string_view letters, std::size_t rank) {
  try {
    if (letters.size() == rank) return parse_axes(letters);
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): refused below, with the step.
  }
  refuse(step, "axes", fmt::format("\"{}\"", letters),
         fmt::format("{} different letters of \"{}\", one for each axis", rank, kAxisLetters));
}

/// Calls the image's axes, in order, by the names in `letters`. Voxels keep their world positions.
Image rename_axes(std::string_view step, const Image& image, const std::string& letters) {
  const std::vector<Axis> before = image.axes().list();
  const std::vector<Axis> after = name_axes(step, letters, before.size());
  if (after == before) return image;

  const ImageInfo& old = image.info();
  ImageInfo info = old;
  info.axes = Axes(letters);
  graph::View view;
  std::array<int, 3> columns{0, 1, 2};
  // Swaps keep both tables permutations, so an absent axis is left what nobody else wants.
  for (std::size_t i = 0; i < after.size(); ++i) {
    std::swap(view.from[after[i]], *std::ranges::find(view.from, before[i]));
    if (kSpatialAxes.has(after[i]) && kSpatialAxes.has(before[i])) {
      std::swap(columns[column_of(after[i])], *std::ranges::find(columns, column_of(before[i])));
    }
  }
  for (const Axis axis : kAllAxes) info.shape[axis] = old.shape[view.from[axis]];
  if (view.from[kT] != kT) info.geometry.time_step = 0;
  for (int row = 0; row < 3 && old.geometry.calibrated(); ++row) {
    for (int column = 0; column < 3; ++column) {
      info.geometry.affine[row][column] = old.geometry.affine[row][columns[column]];
    }
  }
  return graph::viewed(std::move(info), image, view);
}

std::vector<Axis> spatial_axes(std::size_t rank) {
  if (rank > 3) {
    throw ValueError(fmt::format(
        "asimage: an array of rank {} needs axes, one letter of \"{}\" for each, such as \"czyx\"",
        rank, kAxisLetters));
  }
  return {kAllAxes.begin() + kC - rank, kAllAxes.begin() + kC};
}

/// The array's own samples, with `axes` as its axes.
Buffer borrow(const Array& array, const std::vector<Axis>& axes) {
  if (!array.strides.empty() && array.strides.size() != axes.size()) {
    refuse("asimage", "strides", fmt::format("{}", array.strides), "one for each axis");
  }
  if (reinterpret_cast<std::uintptr_t>(array.data) % size_of(array.type) != 0) {
    refuse("asimage", "data", fmt::format("{}", array.data), "aligned to the size of a sample");
  }
  Buffer buffer{.memory = {array.owner, const_cast<void*>(array.data)},
                .place = array.place,
                .type = array.type,
                .shape = kOneSample};
  for (std::size_t i = axes.size(); i-- > 0;) {
    if (array.shape[i] < 0) {
      refuse("asimage", "shape", fmt::format("{}", array.shape), "lengths of at least 0");
    }
    const std::int64_t dense = checked_bytes(PixelType::uint8, buffer.shape);
    buffer.strides[axes[i]] = array.strides.empty() ? dense : array.strides[i];
    buffer.shape[axes[i]] = array.shape[i];
  }
  // The stride of an axis of one sample is arbitrary; the dense one lets fast paths see the array.
  const Index dense = dense_strides(buffer.shape);
  for (const Axis axis : kAllAxes) {
    if (buffer.shape[axis] == 1) buffer.strides[axis] = dense[axis];
  }
  return buffer;
}

/// Other programs' bools may be any non-zero byte, such as Pillow's 255, where ours are 0 or 1.
Image image_of(ImageInfo info, Buffer buffer) {
  if (info.type != PixelType::boolean) return graph::stored(std::move(info), std::move(buffer));
  info.type = buffer.type = PixelType::uint8;
  return graph::map(info, {graph::stored(info, std::move(buffer))},
                    convert(expr::input(0, PixelType::uint8), PixelType::boolean));
}

}  // namespace

Image describe(std::string_view step, const Image& image, const Description& description) {
  const Description& d = description;
  Image named = d.axes ? rename_axes(step, image, *d.axes) : image;
  if (!d.spacing && !d.unit && !d.affine && !d.like && !d.labels) return named;
  ImageInfo info = named.info();
  apply(step, description, info);
  // A map that repeats its input fuses away.
  return graph::map(std::move(info), {named}, expr::input(0, named.dtype()));
}

Image asimage(const Array& array, const Description& description, Copy copy) {
  const std::size_t rank = array.shape.size();
  const std::vector<Axis> axes =
      description.axes ? name_axes("asimage", *description.axes, rank) : spatial_axes(rank);
  Buffer buffer = borrow(array, axes);
  ImageInfo info{.type = array.type, .shape = buffer.shape};
  for (const Axis axis : axes) info.axes.set(axis, true);
  apply("asimage", description, info);
  if (copy == Copy::no) return image_of(std::move(info), std::move(buffer));

  const Use where_it_lies(to_text(array.place));
  Buffer snapshot = copy_pixels(image_of(info, std::move(buffer)), array.place);
  // The owner may write to the array next, on a stream that does not wait for ours.
  if (!array.place.is_host()) runtime::device_at(array.place).synchronize();
  return graph::stored(std::move(info), std::move(snapshot));
}

}  // namespace voxmill
