#include "io/tiff/sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/grid.hpp"
#include "io/codecs.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/options.hpp"
#include "io/order.hpp"
#include "io/pyramid.hpp"
#include "io/tiff/directories.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kStripBytes = 1 << 18;
constexpr int kTileSide = 512;
// TIFF wants a tile's sides to be multiples of this.
constexpr int kTileStep = 16;
// Of a tile, and of a row, which is the least that a compressed strip holds.
constexpr std::int64_t kMostCodedBytes = 1 << 30;

Buffer compress(const Buffer& pixels, Compression compression) {
  if (compression == Compression::none) return pixels;
  if (compression == Compression::deflate) return deflate_piece(bytes_of(pixels), Framing::zlib);
  return pack_zstd(bytes_of(pixels));
}

/// Blocks go where there is room when they are ready. The directories come last.
struct Output {
  Output(const fs::path& path, Layout plan) : file(path), layout(std::move(plan)) {
    for (const Level& level : layout.levels)
      samples_left += layout.pages * sample_count(level.page);
  }

  os::OutputFile file;
  Layout layout;
  std::atomic<std::int64_t> samples_left = 0;
  std::atomic<std::int64_t> end = kHeaderBytes;
};

class LevelSink final : public graph::Sink {
 public:
  LevelSink(std::shared_ptr<Output> output, std::size_t number, const Shape& shape)
      : output_(std::move(output)),
        layout_(output_->layout),
        level_(output_->layout.levels[number]),
        shape_(shape),
        is_finest_(number == 0) {
    level_.blocks.resize(layout_.pages * Grid({{}, level_.page}, level_.block).count());
    if (!is_plain()) return;
    const std::int64_t bytes = checked_bytes(layout_.type, level_.page);
    for (Extent& plane : level_.blocks) plane = {output_->end.fetch_add(bytes), bytes};
  }

  std::optional<Shape> chunk() const override {
    if (is_plain()) return std::nullopt;
    return overlap({{}, level_.block}, {{}, level_.page}).shape;
  }

  void write(const Box& box, const Buffer& pixels) override {
    is_plain() ? write_rows(box, pixels) : write_block(box.start, pixels);
    if ((output_->samples_left -= sample_count(box.shape)) == 0) {
      write_directories(output_->file, layout_, output_->end);
    }
  }

  void finish() override {
    if (is_finest_) output_->file.commit();
  }

 private:
  /// Such planes follow each other without a gap, as ImageJ expects.
  bool is_plain() const { return layout_.compression == Compression::none && !layout_.is_tiled; }

  void write_rows(const Box& box, const Buffer& pixels) {
    const Order order = level_.page[kC] > 1 ? kAllAxes : Order{kT, kZ, kC, kY, kX};
    write_raw(in_order(shape_, order), in_order(box, order), in_order(pixels, order),
              [&](std::int64_t at, auto bytes) { output_->file.write(kHeaderBytes + at, bytes); });
  }

  Buffer whole_block(const Buffer& pixels) const {
    if (!layout_.is_tiled || pixels.shape == level_.block) return make_dense(pixels);
    Buffer tile = allocate_host(pixels.type, level_.block);
    std::memset(tile.address(), 0, tile.bytes());
    copy_samples_serially(pixels, tile.crop({{}, pixels.shape}));
    return tile;
  }

  void write_block(const Index& at, const Buffer& pixels) {
    const Buffer packed = compress(whole_block(pixels), layout_.compression);
    std::int64_t number = 0;
    for (const Axis axis : {kT, kZ, kC, kY, kX}) {
      number = number * divide_up(shape_[axis], level_.block[axis]) + at[axis] / level_.block[axis];
    }
    Extent& block = level_.blocks[number];
    block = {output_->end.fetch_add(packed.bytes()), packed.bytes()};
    output_->file.write(block.offset, bytes_of(packed));
  }

  std::shared_ptr<Output> output_;
  const Layout& layout_;
  Level& level_;
  Shape shape_;
  bool is_finest_;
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

Shape page_of(const ImageInfo& info) {
  const bool is_colour = info.type == PixelType::uint8 && info.shape[kC] == 3 && !info.labels;
  return {1, 1, info.shape[kY], info.shape[kX], is_colour ? 3 : 1};
}

/// `chunks` may also be given for all the spatial axes or all axes, with 1 for the others.
Shape tile_of(const ImageInfo& info, const WriteOptions& options) {
  Shape tile{1, 1, kTileSide, kTileSide, page_of(info)[kC]};
  if (!options.chunks) {
    for (const Axis axis : {kY, kX}) {
      tile[axis] = std::min(tile[axis], divide_up(info.shape[axis], kTileStep) * kTileStep);
    }
    return tile;
  }
  const std::vector<int>& given = options.chunks->values;
  std::vector<Axis> axes{kY, kX};
  if (given.size() > 2) {
    axes = (given.size() == info.axes.list().size() ? info.axes : info.axes & kSpatialAxes).list();
  }
  bool is_valid = given.size() == 1 || given.size() == axes.size();
  for (std::size_t i = 0; is_valid && i < axes.size(); ++i) {
    const int length = given[std::min(i, given.size() - 1)];
    const bool is_side = axes[i] == kY || axes[i] == kX;
    is_valid = is_side ? length % kTileStep == 0 : length == tile[axes[i]];
    tile[axes[i]] = length;
  }
  if (!is_valid || tile[kY] * tile[kX] > kMostCodedBytes / tile[kC] / size_of(info.type)) {
    refuse("write", "chunks", fmt::format("{}", fmt::join(given, ",")),
           "a tile's sides along y and x, for TIFF: multiples of 16, and at most 1 GB");
  }
  return tile;
}

Level level_of(const ImageInfo& info, const Layout& layout, const WriteOptions& options) {
  Level level{.page = page_of(info), .block = page_of(info)};
  if (layout.is_tiled) {
    level.block = tile_of(info, options);
  } else if (layout.compression != Compression::none) {
    const std::int64_t row_bytes = level.page[kX] * level.page[kC] * size_of(info.type);
    level.block[kY] = std::clamp<std::int64_t>(kStripBytes / row_bytes, 1, level.page[kY]);
  }
  return level;
}

bool has_ome_type(const ImageInfo& info) { return size_of(info.type) < 8 || is_float(info.type); }

void check_holds(const ImageInfo& info, const fs::path& path, const Layout& layout) {
  for (const std::string_view extension : {".lsm", ".stk", ".svs", ".qptiff"}) {
    if (has_extension(path, extension)) {
      refuse_to_hold(info, path, fmt::format("a result, since Voxmill only reads {}", extension),
                     "name it .tif");
    }
  }
  const bool codes_rows = layout.compression != Compression::none && !layout.is_tiled;
  if (!fits(info) ||
      (codes_rows && info.shape[kX] * page_of(info)[kC] * size_of(info.type) > kMostCodedBytes)) {
    refuse_to_hold(info, path,
                   fmt::format("{} ({}), only {} planes with sides below 2^31 and, if compressed, "
                               "rows of 1 GB",
                               to_text(info.shape, info.axes), info.axes.letters(), kMostPages));
  }
  if (has_extension(path.stem(), ".ome") && !has_ome_type(info)) {
    refuse_to_hold<TypeError>(info, path, name_of(info.type), "write a plain .tif, or use astype");
  }
}

}  // namespace

bool fits(const ImageInfo& info) {
  const Shape& shape = info.shape;
  return shape[kT] * shape[kZ] * shape[kC] / page_of(info)[kC] <= kMostPages &&
         std::max(shape[kY], shape[kX]) <= INT32_MAX;
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  // Viewers expect both sides to be halved, whatever the shape of a pixel.
  ImageInfo square = info;
  square.geometry = {};
  const Pyramid pyramid = plan_pyramid(square, options, level_shapes(square, {kY, kX}));
  const Shape page = page_of(info);
  Layout layout{.type = info.type,
                .pages = sample_count(info.shape) / sample_count(page),
                .is_tiled = options.chunks || pyramid.levels.size() > 1,
                .compression = choose_compression(
                    options, path, {Compression::none, Compression::deflate, Compression::zstd}),
                .is_big = !has_extension(path, ".tif") && !has_extension(path, ".tiff")};
  check_holds(info, path, layout);

  // ImageJ opens no tiles, so Fiji leaves them to Bio-Formats.
  const bool is_ome = has_extension(path.stem(), ".ome") || (layout.is_tiled && has_ome_type(info));
  // Its own reader takes int8 for uint8, and refuses the others.
  if (!is_ome && (info.type == PixelType::int8 || size_of(info.type) == 8)) {
    warn(fmt::format("write: ImageJ has no {}; for Fiji {}use astype", name_of(info.type),
                     has_ome_type(info) ? "write .ome.tif, or " : ""));
  }
  const ImageInfo shown = in_fitting_unit(info);
  // Programs that know no description need TIFF's own unit, but ImageJ's readers expect its.
  layout.is_in_centimetres =
      shown.geometry.unit == Unit::cm || (is_ome && shown.geometry.calibrated());
  const Geometry& geometry = shown.geometry;
  const double units = layout.is_in_centimetres ? unit_ratio(Unit::cm, geometry.unit) : 1;
  for (const ImageInfo& level : pyramid.levels) {
    const Index step = pyramid.step(layout.levels.size());
    layout.levels.emplace_back(level_of(level, layout, options)).resolution = {
        units / geometry.spacing(kY) / step[kY], units / geometry.spacing(kX) / step[kX]};
  }
  layout.description = (is_ome ? ome_description : imagej_description)(shown, page[kC]);
  layout.software = make_note(info, {.picks = pyramid.levels.size() > 1 && !pyramid.blends});

  const auto output = std::make_shared<Output>(path, std::move(layout));
  std::vector<std::shared_ptr<graph::Sink>> sinks;
  sinks.reserve(pyramid.levels.size());
  for (const ImageInfo& level : pyramid.levels) {
    sinks.push_back(std::make_shared<LevelSink>(output, sinks.size(), level.shape));
  }
  return pyramid_sink(pyramid, std::move(sinks));
}

}  // namespace voxmill::io::tiff
