#include "voxmill/io/preview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/file.hpp"
#include "filters/declare.hpp"
#include "io/draw.hpp"
#include "io/format.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/io/batch.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

using io::Panel;
using io::Side;

const Declaration kPreview(
    "preview", "Files",
    "Draws three orthogonal slices, or a 2-D image, into a PNG file.\n"
    "The axial, coronal and sagittal slices are true to spacing and upright, with the patient's "
    "left on the right. They go through the middle of the image, or through the most of the "
    "overlay, at the first time point.",
    &preview, {input("image", "What to draw."), input("path", "The PNG file.")},
    {option("overlay", &PreviewOptions::overlay, "A mask or labels to draw over it in colour."),
     option("low", &PreviewOptions::low, "The value drawn black; by default the 0.5th percentile."),
     option("high", &PreviewOptions::high, "The value drawn white; by default the 99.5th."),
     option("size", &PreviewOptions::size, "Pixels along the longest side.").between(16, 4096)});

constexpr std::array<Axis, 3> kSpace{kX, kY, kZ};

/// The axes of the image that run most nearly to the left, to the back and to the feet.
std::array<Side, 3> anatomical_sides(const ImageInfo& info, int size) {
  const Geometry& geometry = info.geometry;
  const auto along = [&](int world, Axis axis) { return geometry.affine[world][column_of(axis)]; };
  const auto fit = [&](const std::array<Axis, 3>& axes) {
    return std::abs(along(0, axes[0]) * along(1, axes[1]) * along(2, axes[2]));
  };
  std::array<Axis, 3> best = kSpace;
  for (auto axes = kSpace; std::ranges::prev_permutation(axes).found;) {
    if (fit(axes) > fit(best)) best = axes;
  }

  const auto extent = [&](Axis axis) {
    return info.shape[axis] > 1 ? static_cast<double>(info.shape[axis]) * geometry.spacing(axis)
                                : 0;
  };
  const double longest = std::max({extent(kX), extent(kY), extent(kZ)});
  std::array<Side, 3> sides{};
  for (int world = 0; world < 3; ++world) {
    const Axis axis = best[world];
    // A line is drawn as a band.
    const double pixels = extent(axis) > 0 ? size * (extent(axis) / longest) : size / 16.0;
    sides[world] = {axis, (along(world, axis) < 0) != (world == 2), std::lround(fmax(pixels, 1))};
  }
  return sides;
}

std::vector<Panel> lay_out(const ImageInfo& info, int size) {
  const auto [left, back, feet] = anatomical_sides(info, size);
  const Panel axial{back, left};
  const Panel coronal{feet, left};
  const Panel sagittal{feet, back};
  if (info.shape[feet.axis] == 1) return {axial};
  if (info.shape[back.axis] == 1) return {coronal};
  if (info.shape[left.axis] == 1) return {sagittal};
  return {axial, coronal, sagittal};
}

Image crop(const Image& image, const Box& box) {
  ImageInfo info = image.info();
  info.shape = box.shape;
  return graph::viewed(std::move(info), image, {.start = box.start});
}

/// The first time point, with the channels that are drawn.
Image shown_part(const Image& image, bool may_be_colour) {
  Box box{.shape = image.info().shape};
  box.shape[kT] = 1;
  box.shape[kC] = may_be_colour && (box.shape[kC] == 3 || box.shape[kC] == 4) ? 3 : 1;
  return crop(image, box);
}

/// The slice across `axis` that holds the most of the overlay; of several such, the middle one.
std::int64_t fullest_slice(const Image& overlay, Axis axis) {
  const ImageInfo& info = overlay.info();
  const expr::Value is_set = expr::convert(expr::input(0, info.type), PixelType::boolean);
  const Buffer table = make_dense(read_pixels(
      graph::histogram(info.shape, {overlay}, expr::select(is_set, expr::index(axis), -1),
                       {.over = kSpatialAxes, .bins = info.shape[axis]})));
  const std::span counts(table.data<std::int64_t>(), info.shape[axis]);
  const std::int64_t most = std::ranges::max(counts);
  std::vector<std::int64_t> fullest;
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) {
    if (counts[i] == most) fullest.push_back(i);
  }
  return fullest[fullest.size() / 2];
}

/// `images` are the image and perhaps an overlay.
void fetch_slices(std::span<Panel> panels, std::span<const Image> images) {
  std::vector<Image> slices;
  for (const Panel& panel : panels) {
    const auto cut = static_cast<Axis>(kX + kY + kZ - panel.down.axis - panel.across.axis);
    const std::int64_t length = images[0].info().shape[cut];
    Box box;
    box.start[cut] = images.size() > 1 && length > 1 ? fullest_slice(images[1], cut) : length / 2;
    for (const Image& image : images) {
      box.shape = image.info().shape;
      box.shape[cut] = 1;
      slices.push_back(crop(image, box));
    }
  }
  const std::vector<Image> computed = compute(slices);
  auto next = computed.begin();
  for (Panel& panel : panels) {
    panel.values = read_pixels(*next++);
    if (images.size() > 1) panel.overlay = read_pixels(*next++);
  }
}

io::Window choose_window(std::span<const Panel> panels, const PreviewOptions& options) {
  const Buffer& values = panels[0].values;
  const bool is_photograph = values.type == PixelType::uint8 && values.shape[kC] == 3;
  const io::Window usual = is_photograph ? io::Window{0, 255} : io::usual_window(panels);
  // An end that was given wins over the other, should they cross.
  const double low = options.low.value_or(std::min(usual.low, options.high.value_or(usual.low)));
  return {low, options.high.value_or(std::max(usual.high, low))};
}

void check(const Image& image, const std::filesystem::path& path, const PreviewOptions& options) {
  kPreview.check(options);
  if (!io::has_extension(path, ".png")) {
    refuse("preview", "path", os::in_quotes(path), "a name that ends in .png");
  }
  if (!std::isfinite(options.low.value_or(0))) {
    refuse("preview", "low", fmt::to_string(*options.low), "finite");
  }
  if (options.high && !(std::isfinite(*options.high) && options.high > options.low)) {
    refuse("preview", "high", fmt::to_string(*options.high), "finite and greater than low");
  }
  for (const Image& part : {image, options.overlay.value_or(image)}) {
    const ImageInfo& info = part.info();
    if ((info.axes & kSpatialAxes).empty() || sample_count(info.shape) == 0) {
      throw ValueError(fmt::format("preview: there is nothing to draw in an image of shape {}",
                                   to_text(info.shape, info.axes)));
    }
  }
}

}  // namespace

void preview(const Image& image, const std::filesystem::path& path, const PreviewOptions& options) {
  check(image, path, options);
  const bool is_own_overlay = image.info().labels && !options.overlay;
  std::vector<Image> images{shown_part(image, !is_own_overlay)};
  if (is_own_overlay || options.overlay) {
    images.push_back(shown_part(options.overlay.value_or(image), false));
  }
  const std::vector<Panel> layout = lay_out(graph::common_grid("preview", images), options.size);
  const ImageInfo picture{.shape = io::picture_shape(layout), .axes = {kY, kX, kC}};
  const auto draw = [=] {
    std::vector<Panel> panels = layout;
    // An overlay is searched before it is sliced, and must not be computed twice.
    fetch_slices(panels, images.size() > 1 ? std::vector{images[0], compute(images[1])} : images);
    return graph::stored(
        picture, io::draw(panels, choose_window(panels, options), is_own_overlay ? 1 : 0.25));
  };
  WriteBatch::submit(
      {path, io::create("preview", *io::find_format(path), picture, path), images[0], draw});
}

}  // namespace voxmill
