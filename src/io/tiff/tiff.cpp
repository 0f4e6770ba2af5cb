// TIFF and BigTIFF: from the pages of a series to an image.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/grid.hpp"
#include "filters/declare.hpp"
#include "io/format.hpp"
#include "io/samples.hpp"
#include "io/slices/depth.hpp"
#include "io/tiff/sink.hpp"
#include "io/tiff/source.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLeastStreamBytes = 8 << 20;

void check_pages(const Stack& stack) {
  const Page& first = *stack.pages[0];
  const fs::path& path = first.file->path();
  for (const auto& page : stack.pages) {
    prepare(*page);
    if (page->is_like(first)) continue;
    const std::string other =
        page->file == first.file ? "" : " of " + os::in_quotes(page->file->path());
    bad_file(path,
             fmt::format("is not one stack: page {} is {}, but page {}{} is {}", first.number + 1,
                         first.summary(), page->number + 1, other, page->summary()));
  }

  const std::int64_t planes = stack.plane_count();
  if (std::ssize(stack.pages) == planes) return;
  if (stack.pages.size() != 1 || !stack.may_lack_directories || !first.is_contiguous()) {
    bad_file(path,
             fmt::format("has {} pages, but its description says {}", stack.pages.size(), planes));
  }
  const std::int64_t present = (first.file->size() - first.offsets[0]) / first.bytes();
  if (present < planes) {
    bad_file(path, fmt::format("is truncated: it holds {} of its {} planes", present, planes));
  }
}

Shape shape_of(const Stack& stack) {
  Shape shape = stack.pages[0]->shape;
  for (const Axis axis : kAllAxes) shape[axis] *= stack.counts[axis];
  return shape;
}

ImageInfo describe(const Stack& stack, const fs::path& path) {
  ImageInfo info{stack.pages[0]->type,
                 in_order(shape_of(stack), stack.order),
                 stack.axes,
                 stack.geometry,
                 false,
                 path.string()};
  for (const Axis axis : kAllAxes) {
    if (info.shape[axis] > 1) info.axes.set(axis, true);
  }
  if (!info.axes.has(kT)) info.geometry.time_step = 0;
  return info;
}

void descend(int level, const fs::path& path, Stack& stack) {
  for (auto& page : stack.pages) {
    const Pages levels = levels_below(*page);
    if (level > std::ssize(levels)) {
      refuse("read", "level", std::to_string(level),
             fmt::format("at most {} for {}", levels.size(), os::in_quotes(path)));
    }
    page = levels[level - 1];
  }
}

/// Files do not say by how much a level is reduced. It is a whole factor if one explains its shape.
double factor_along(Axis axis, const Shape& whole, const Shape& reduced) {
  const auto explains = [&](Axis along, std::int64_t factor) {
    return reduced[along] == divide_up(whole[along], factor) ||
           reduced[along] == whole[along] / factor;
  };
  const Axis longer = whole[kY] > whole[kX] ? kY : kX;
  std::vector<std::int64_t> factors;
  for (std::int64_t power = 1; power < 2 * whole[longer]; power *= 2) factors.push_back(power);
  factors.push_back(std::llround(static_cast<double>(whole[longer]) / reduced[longer]));
  // The longer side tells best, but a short one may have been spared.
  for (const Axis also : {longer, axis}) {
    for (const std::int64_t factor : factors) {
      if (explains(axis, factor) && explains(also, factor)) return static_cast<double>(factor);
    }
  }
  return static_cast<double>(whole[axis]) / reduced[axis];
}

void coarsen(const Shape& shape, bool picks, ImageInfo& info) {
  const Shape whole = std::exchange(info.shape, shape);
  if (!info.geometry.calibrated()) return;
  for (const Axis axis : {kY, kX}) {
    const double factor = factor_along(axis, whole, shape);
    for (int row = 0; row < 3; ++row) {
      double& step = info.geometry.affine[row][column_of(axis)];
      if (!picks) info.geometry.affine[row][3] += step * (factor - 1) / 2;
      step *= factor;
    }
  }
}

/// One large deflated strip is decoded like a gzip file: on several cores, and within the budget.
bool is_one_stream(const Stack& stack) {
  const Page& page = *stack.pages[0];
  return stack.plane_count() == 1 && !page.is_tiled && page.block == page.shape &&
         page.is_deflated() && page.predictor == PREDICTOR_NONE && page.has_final_samples() &&
         !page.is_bit_reversed && page.bytes() >= kLeastStreamBytes;
}

Image image_of(const ImageInfo& info, Stack stack) {
  if (!is_one_stream(stack)) return from_file(info, std::make_shared<Source>(std::move(stack)));
  const Page& page = *stack.pages[0];
  const ByteOrder order = page.is_swapped ? ByteOrder::big : ByteOrder::little;
  return read_samples(info, {.byte_order = order, .packing = Packing::zlib},
                      {{page.file, static_cast<std::int64_t>(page.offsets[0])}});
}

Image open(const fs::path& path, const ReadOptions& options) {
  File file(path);
  Stack stack = find_stack(file, {options});
  ImageInfo info = describe(stack, path);
  const std::optional<Note> note = apply_note({file, *file.images[0]}, info);
  const int level = options.level.value_or(0);
  if (level > 0) descend(level, path, stack);
  check_pages(stack);
  const Order order = stack.order;
  if (level > 0) coarsen(in_order(shape_of(stack), order), note && note->picks, info);
  if (stack.lacks_depth && !note) warn_of_depth(info, options);

  if (order == kAllAxes) return image_of(info, std::move(stack));
  const ImageInfo stored{info.type, shape_of(stack), {kT, kZ, kY, kX, kC}};
  return graph::viewed(std::move(info), image_of(stored, std::move(stack)), {.from = order});
}

Contents survey(const fs::path& path, const ReadOptions& options) {
  File file(path);
  Contents contents;
  contents.levels += levels_below(*find_stack(file, {options, &contents}).pages[0]).size();
  return contents;
}

const Registered kTiff(
    {.name = "TIFF",
     .extensions = {".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".svs", ".qptiff"},
     .open = &open,
     .create = &create_file,
     .options = {"series", "level", "chunks", "levels", "blend"},
     .holds = {.samples = &fits, .placement = Placement::spacing, .narrow_labels = true},
     .contents = &survey});

}  // namespace
}  // namespace voxmill::io::tiff
