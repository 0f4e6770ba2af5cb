#include "io/tiff/sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/grid.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/options.hpp"
#include "io/order.hpp"
#include "io/tiff/directories.hpp"
#include "io/tiff/stack.hpp"
#include "io/zarr/codecs.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kStripBytes = 1 << 18;
// Of a row, which is the least that a compressed strip holds.
constexpr std::int64_t kMostCodedBytes = 1 << 30;

Buffer compress(const Buffer& pixels, Compression compression) {
  if (compression == Compression::deflate) return deflate_piece(bytes_of(pixels), Framing::zlib);
  const Shape row{1, 1, 1, pixels.bytes(), 1};
  const Buffer bytes{
      {pixels.memory, pixels.address()}, {}, PixelType::uint8, row, dense_strides(row)};
  return zarr::encode(std::array{zarr::Codec::zstd}, bytes, 1);
}

/// Uncompressed planes follow each other without a gap, as ImageJ expects. Compressed strips go
/// where there is room when they are ready. The directories come last.
class Sink final : public graph::Sink {
 public:
  Sink(const ImageInfo& info, const fs::path& path, Layout layout)
      : file_(path),
        layout_(std::move(layout)),
        order_(layout_.page[kC] > 1 ? kAllAxes : Order{kT, kZ, kC, kY, kX}),
        shape_(info.shape),
        samples_left_(sample_count(info.shape)) {
    const std::int64_t pages = sample_count(shape_) / sample_count(layout_.page);
    layout_.strips.resize(pages * strips_per_page());
    if (layout_.compression != Compression::none) return;
    const std::int64_t bytes = checked_bytes(info.type, layout_.page);
    for (Strip& strip : layout_.strips) strip = {end_.fetch_add(bytes), bytes};
  }

  std::optional<Shape> chunk() const override {
    if (layout_.compression == Compression::none) return std::nullopt;
    return Shape{1, 1, layout_.strip_rows, shape_[kX], layout_.page[kC]};
  }

  void write(const Box& box, const Buffer& pixels) override {
    if (layout_.compression == Compression::none) {
      write_raw(
          in_order(shape_, order_), in_order(box, order_), in_order(pixels, order_),
          [&](std::int64_t offset, auto bytes) { file_.write(kHeaderBytes + offset, bytes); });
    } else {
      write_strip(box.start, make_dense(pixels));
    }
    if ((samples_left_ -= sample_count(box.shape)) == 0) write_directories(file_, layout_, end_);
  }

  void finish() override { file_.commit(); }

 private:
  std::int64_t strips_per_page() const { return divide_up(shape_[kY], layout_.strip_rows); }

  void write_strip(const Index& at, const Buffer& pixels) {
    const Buffer packed = compress(pixels, layout_.compression);
    const std::int64_t page =
        ((at[kT] * shape_[kZ] + at[kZ]) * shape_[kC] + at[kC]) / layout_.page[kC];
    Strip& strip = layout_.strips[page * strips_per_page() + at[kY] / layout_.strip_rows];
    strip = {end_.fetch_add(packed.bytes()), packed.bytes()};
    file_.write(strip.offset, bytes_of(packed));
  }

  os::OutputFile file_;
  Layout layout_;
  Order order_;
  Shape shape_;
  std::atomic<std::int64_t> samples_left_;
  std::atomic<std::int64_t> end_ = kHeaderBytes;
};

/// The image in a unit in which TIFF's fractions can tell the size of its pixels.
ImageInfo in_fitting_unit(ImageInfo info) {
  Geometry& geometry = info.geometry;
  if (!geometry.calibrated() || std::min(geometry.spacing(kY), geometry.spacing(kX)) >= 1e-6) {
    return info;
  }
  for (int i = 0; i < 12; ++i) geometry.affine[i / 4][i % 4] *= unit_ratio(geometry.unit, Unit::nm);
  geometry.unit = Unit::nm;
  return info;
}

}  // namespace

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  const Shape& shape = info.shape;
  const bool is_colour = info.type == PixelType::uint8 && shape[kC] == 3 && !info.labels;
  Layout layout{.type = info.type, .page = {1, 1, shape[kY], shape[kX], is_colour ? 3 : 1}};
  layout.compression = choose_compression(
      options, path, {Compression::none, Compression::deflate, Compression::zstd});
  const bool is_plain = layout.compression == Compression::none;

  const std::int64_t row_bytes = shape[kX] * layout.page[kC] * size_of(info.type);
  if (sample_count(shape) / sample_count(layout.page) > kMostPages ||
      std::max(shape[kY], shape[kX]) > INT32_MAX || (!is_plain && row_bytes > kMostCodedBytes)) {
    throw ValueError(fmt::format(
        "write: {} cannot hold {} ({}), only {} planes with sides below 2^31 and, if compressed, "
        "rows of 1 GB; write NIfTI or OME-Zarr",
        os::in_quotes(path), to_text(shape, info.axes), info.axes.letters(), kMostPages));
  }
  const bool is_ome = has_extension(path.stem(), ".ome");
  if (is_ome && size_of(info.type) == 8 && !is_float(info.type)) {
    throw TypeError(fmt::format("write: {} cannot hold {}; use astype, or write a plain .tif",
                                os::in_quotes(path), name_of(info.type)));
  }

  layout.strip_rows =
      is_plain ? shape[kY] : std::clamp<std::int64_t>(kStripBytes / row_bytes, 1, shape[kY]);
  layout.is_big = !has_extension(path, ".tif") && !has_extension(path, ".tiff");
  const ImageInfo shown = in_fitting_unit(info);
  layout.resolution = {1 / shown.geometry.spacing(kY), 1 / shown.geometry.spacing(kX)};
  layout.description = (is_ome ? ome_description : imagej_description)(shown, layout.page[kC]);
  layout.software = make_note(info);
  return std::make_shared<Sink>(info, path, std::move(layout));
}

}  // namespace voxmill::io::tiff
