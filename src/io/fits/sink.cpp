// An image is the primary HDU, or in a .fz file a table of compressed tiles after an empty one.
#include "io/fits/sink.hpp"

#include <fmt/format.h>

#include <mutex>

#include "core/grid.hpp"
#include "io/fits/module/table.hpp"
#include "io/fits/wcs.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/module.hpp"
#include "io/options.hpp"
#include "io/samples.hpp"

namespace voxmill::io::fits {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kTileSamples = 1 << 16;

FileAxes axes_for(const ImageInfo& info) {
  FileAxes axes;
  std::ranges::copy_if(kUsualAxes, std::back_inserter(axes),
                       [&](Axis axis) { return info.axes.has(axis); });
  return axes.empty() ? FileAxes{kX} : axes;
}

bool is_offset(PixelType type) {
  return type != PixelType::boolean && type != stored_type(bitpix_of(type));
}

/// `prefix` is Z for a compressed image.
void add_shape(Cards& cards, std::string_view prefix, const ImageInfo& info, const FileAxes& axes) {
  cards.add(fmt::format("{}BITPIX", prefix), bitpix_of(info.type));
  cards.add(fmt::format("{}NAXIS", prefix), std::ssize(axes));
  for (const Axis axis : axes) {
    cards.add(fmt::format("{}NAXIS{}", prefix, number_of(axis, axes)), info.shape[axis]);
  }
}

/// All but the cards that give the HDU its structure.
Cards description(const ImageInfo& info, const FileAxes& axes) {
  Cards cards;
  if (is_offset(info.type)) {
    cards.add("BSCALE", 1);
    cards.add_bare("BZERO", fmt::format("{:.0f}", other_zero(bitpix_of(info.type))));
  }
  if (!std::equal(axes.begin(), axes.end(), kUsualAxes.begin())) {
    std::string letters;
    for (const Axis axis : axes) letters.insert(0, 1, kAxisLetters[axis]);
    cards.add_text(kAxesCard, letters, "the axes, slowest first");
  }
  if (info.labels) cards.add_bare(kLabelsCard, "T", "the values name objects");

  Cards carried;
  if (info.header && info.header->format == kName) {
    carried = Cards(info.header->text);
    move_wcs(carried, info.header->tracks, info.shape, axes);
    if (info.labels || info.type == PixelType::boolean) carried.erase("BUNIT");
  }
  put_geometry(carried, info, axes);
  cards.append(carried);
  return cards;
}

/// Nothing is lost: floats are not quantised, as fpack's are.
class TiledSink final : public graph::Sink {
 public:
  TiledSink(const ImageInfo& info, const fs::path& path, bool is_rice)
      : file_(path),
        info_(info),
        axes_(axes_for(info)),
        order_(order_of(axes_)),
        description_(description(info, axes_)),
        is_rice_(is_rice),
        tile_(in_order(leading_part(in_order(info.shape, order_), kTileSamples), inverse(order_))),
        // Rice's code is less than twice as long as the samples.
        is_wide_(checked_bytes(info.type, info.shape) >= 1 << 30),
        places_(2 * Grid({{}, info.shape}, tile_).count()),
        heap_start_(std::ssize(headers()) + table_bytes()) {}

  std::optional<Shape> chunk() const override { return tile_; }

  void write(const Box& box, const Buffer& pixels) override {
    const Buffer code = encode(in_order(pixels, order_));
    const std::int64_t row =
        row_of(in_order(box.start, order_), in_order(tile_, order_), in_order(info_.shape, order_));
    const std::lock_guard lock(mutex_);
    file_.write(heap_start_ + heap_bytes_, bytes_of(code));
    places_[2 * row] = code.bytes();
    places_[2 * row + 1] = std::exchange(heap_bytes_, heap_bytes_ + code.bytes());
    longest_ = std::max(longest_, code.bytes());
  }

  void finish() override {
    std::string front = headers();
    for (const std::int64_t number : places_) {
      for (int shift = is_wide_ ? 56 : 24; shift >= 0; shift -= 8) {
        front += static_cast<char>(number >> shift);
      }
    }
    file_.write(0, std::as_bytes(std::span(front)));
    const std::int64_t end = heap_start_ + heap_bytes_;
    file_.write(end, std::vector<std::byte>(padding_after(end)));
    file_.commit();
  }

 private:
  std::int64_t table_bytes() const { return std::ssize(places_) * (is_wide_ ? 8 : 4); }

  Buffer encode(const Buffer& pixels) const {
    const Buffer samples = allocate_host(pixels.type, pixels.shape);
    copy_samples_serially(pixels, samples);
    const std::int64_t count = sample_count(samples.shape);
    const int size = size_of(samples.type);
    std::byte* const bytes = samples.address();
    if (is_offset(samples.type)) {
      for (std::int64_t k = 1; k <= count; ++k) bytes[k * size - 1] ^= std::byte{0x80};
    }
    if (is_rice_) return loaded<Cfitsio>().rice(samples);
    // GZIP_2 has the highest bytes of all the samples first, then the next.
    const Buffer planes = allocate_bytes(samples.bytes());
    std::byte* to = planes.address();
    for (int plane = size - 1; plane >= 0; --plane) {
      for (std::int64_t k = 0; k < count; ++k) *to++ = bytes[k * size + plane];
    }
    return deflate_piece(bytes_of(planes), Framing::gzip);
  }

  std::string headers() const {
    Cards primary;
    primary.add_bare("SIMPLE", "T");
    add_shape(primary, "", {}, {});
    primary.add_bare("EXTEND", "T");

    Cards cards;
    cards.add_text("XTENSION", "BINTABLE");
    const std::int64_t rows = std::ssize(places_) / 2;
    add_shape(cards, "", {.shape = {1, 1, rows, table_bytes() / rows, 1}}, {kX, kY});
    cards.add("PCOUNT", heap_bytes_);
    cards.add("GCOUNT", 1);
    cards.add("TFIELDS", 1);
    cards.add_text("TTYPE1", "COMPRESSED_DATA");
    cards.add_text("TFORM1", fmt::format("1{}B({})", is_wide_ ? 'Q' : 'P', longest_));
    cards.add_bare("ZIMAGE", "T");
    cards.add_bare("ZSIMPLE", "T");
    add_shape(cards, "Z", info_, axes_);
    for (const Axis axis : axes_) {
      cards.add(fmt::format("ZTILE{}", number_of(axis, axes_)), tile_[axis]);
    }
    cards.add_text("ZCMPTYPE", is_rice_ ? "RICE_1" : "GZIP_2");
    if (is_rice_) {
      cards.add_text("ZNAME1", "BLOCKSIZE");
      cards.add("ZVAL1", kRiceBlock);
      cards.add_text("ZNAME2", "BYTEPIX");
      cards.add("ZVAL2", size_of(info_.type));
    }
    if (is_float(info_.type)) cards.add_text("ZQUANTIZ", "NONE");
    cards.append(description_);
    return primary.blocks() + cards.blocks();
  }

  os::OutputFile file_;
  ImageInfo info_;
  FileAxes axes_;
  Order order_;
  Cards description_;
  bool is_rice_;
  Shape tile_;
  /// Whether the table's numbers have 64 bits.
  bool is_wide_;
  std::mutex mutex_;
  /// Each tile's length, and its offset in the heap.
  std::vector<std::int64_t> places_;
  std::int64_t heap_bytes_ = 0;
  std::int64_t longest_ = 0;
  std::int64_t heap_start_;
};

}  // namespace

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  if (has_extension(path, ".fz")) {
    choose_compression(options, path, {Compression::deflate});
    if (bitpix_of(info.type) == 64) {
      refuse_to_hold<TypeError>(info, path, fmt::format("{} in tiles", name_of(info.type)),
                                "write .fits.gz");
    }
    const bool is_rice = !options.compression && !is_float(info.type);
    return std::make_shared<TiledSink>(info, path, is_rice);
  }
  const bool is_packed = has_extension(path, ".gz");
  choose_compression(options, path, {is_packed ? Compression::deflate : Compression::none});
  const FileAxes axes = axes_for(info);
  Cards cards;
  cards.add_bare("SIMPLE", "T");
  add_shape(cards, "", info, axes);
  cards.append(description(info, axes));
  const std::string padding(padding_after(checked_bytes(info.type, info.shape)), '\0');
  return write_samples(info,
                       {.order = order_of(axes),
                        .byte_order = ByteOrder::big,
                        .packing = is_packed ? Packing::gzip : Packing::none,
                        .flips_top_bit = is_offset(info.type)},
                       path, {.lead = cards.blocks(), .tail = padding});
}

}  // namespace voxmill::io::fits
