#include "io/fits/tiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/copy.hpp"
#include "io/fits/tile_codecs.hpp"
#include "io/format.hpp"
#include "io/module.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::fits {
namespace {

// CFITSIO counts a tile's bytes in an int, with up to 8 for a sample.
constexpr double kMostTileSamples = 1 << 27;
constexpr std::int64_t kChunkSamples = 1 << 19;
// What stands for an exact zero in SUBTRACTIVE_DITHER_2.
constexpr double kQuantisedZero = -2147483646;

struct Column {
  std::size_t offset;
  /// Of its numbers, or of those in the heap that it points to.
  PixelType type;
  /// 0 unless it has a count and a place in the heap, each of so many bytes.
  std::size_t pointer_bytes;
};

using Columns = std::map<std::string, Column, std::less<>>;

Columns columns_of(const Hdu& hdu) {
  constexpr std::string_view kLetters = "BIJKED";
  constexpr std::array kBitpix{8, 16, 32, 64, -32, -64};
  Columns columns;
  for (std::size_t k = 0; k < hdu.column_offsets.size(); ++k) {
    const std::string form = hdu.cards.value(fmt::format("TFORM{}", k + 1));
    const std::size_t letter = form.find_first_of(kLetters);
    if (letter == std::string::npos) continue;
    const char before = letter > 0 ? form[letter - 1] : ' ';
    columns.emplace(hdu.cards.value(fmt::format("TTYPE{}", k + 1)),
                    Column{hdu.column_offsets[k], stored_type(kBitpix[kLetters.find(form[letter])]),
                           before == 'P'   ? 4U
                           : before == 'Q' ? 8U
                                           : 0U});
  }
  return columns;
}

/// Shapes have the file's order of axes.
class Tiles final : public graph::Source {
 public:
  Tiles(std::shared_ptr<const os::InputFile> file, const Hdu& hdu, const FileAxes& axes)
      : file_(std::move(file)),
        order_(order_of(axes)),
        type_(stored_type(hdu.bitpix)),
        columns_(columns_of(hdu)),
        codec_(hdu.cards.value("ZCMPTYPE")),
        quantisation_(hdu.cards.value("ZQUANTIZ")),
        start_(hdu.data_start),
        row_bytes_(hdu.cards.integer("NAXIS1").value_or(0)) {
    const Cards& cards = hdu.cards;
    double samples = 1;
    double rows = 1;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const std::size_t axis = kAxisCount - 1 - k;
      shape_[axis] = hdu.lengths[k];
      tile_[axis] = std::clamp<std::int64_t>(hdu.tile[k], 1, shape_[axis]);
      samples *= static_cast<double>(tile_[axis]);
      rows *= std::ceil(static_cast<double>(shape_[axis]) / static_cast<double>(tile_[axis]));
    }
    if (samples > kMostTileSamples) {
      bad_file(file_->path(), fmt::format("has tiles of {} samples, but they may have 1 to 2^27",
                                          fmt::join(hdu.tile, "x")));
    }
    const double table = static_cast<double>(row_bytes_) * rows;
    const double heap = cards.number("THEAP", table);
    const double end = table + cards.number("PCOUNT", 0);
    if (row_bytes_ < 1 || rows != cards.number("NAXIS2", 0) || heap < table || heap > end ||
        end > static_cast<double>(file_->size() - start_)) {
      bad_file(file_->path(), fmt::format("is truncated or damaged within HDU {}", hdu.number));
    }
    heap_ = start_ + static_cast<std::int64_t>(heap);

    is_quantised_ = is_float(type_) && quantisation_ != "NONE" &&
                    (columns_.contains("ZSCALE") || cards.find("ZSCALE") != nullptr);
    scale_ = cards.number("ZSCALE", 1);
    // PLIO has no negative numbers, so unsigned samples go into it without their offset.
    const bool lacks_offset =
        codec_ == "PLIO_1" && hdu.bitpix == 16 && cards.number("BZERO", 0) == other_zero(16);
    zero_ = lacks_offset ? -other_zero(16) : cards.number("ZZERO", 0);
    blank_ = cards.number("ZBLANK", cards.number("BLANK", NAN));
    const auto setting = [&](std::string_view keyword, double otherwise) {
      return static_cast<int>(std::clamp(cards.number(keyword, otherwise), 0.0, 1e9));
    };
    dither_ = std::max(setting("ZDITHER0", 1), 1) - 1;
    block_ = setting("ZVAL1", kRiceBlock);
    second_setting_ = setting("ZVAL2", codec_.starts_with("RICE") ? 4 : 0);
    if (codec_.starts_with("RICE") && second_setting_ > 8) std::swap(block_, second_setting_);
  }

  std::optional<Shape> chunk() const override {
    Shape chunk = tile_;
    for (int axis = kAxisCount - 1; axis >= 0; --axis) {
      const auto tiles = std::max<std::int64_t>(kChunkSamples / sample_count(chunk), 1);
      chunk[axis] = std::min(chunk[axis] * tiles, shape_[axis]);
    }
    return in_order(chunk, inverse(order_));
  }

  Buffer read(const Box& box) const override {
    const Grid tiles(in_order(box, order_), tile_);
    const Buffer pixels = allocate_host(type_, tiles.box().shape);
    file_->read_many([&](const ReadBytes& read) {
      for (std::int64_t k = 0; k < tiles.count(); ++k) {
        const Box tile = tiles[k];
        Row row{*this, read, row_of(tile.start, tile_, shape_), allocate_bytes(row_bytes_)};
        read(start_ + row.number * row_bytes_, bytes_of(row.bytes));
        Buffer samples = samples_in(row, sample_count(tile.shape));
        samples.shape = tile.shape;
        samples.strides = dense_strides(tile.shape);
        copy_samples_serially(samples, pixels.crop(relative(tile, tiles.box().start)));
      }
    });
    return in_order(pixels, inverse(order_));
  }

 private:
  struct Row {
    [[noreturn]] void damaged() const {
      bad_file(table.file_->path(),
               fmt::format("is damaged: tile {} cannot be decoded", number + 1));
    }
    double at(std::size_t offset, PixelType type) const {
      if (offset + size_of(type) > bytes_of(bytes).size()) damaged();
      return with_sample(type, [&](auto value) {
        std::ranges::reverse_copy(bytes_of(bytes).subspan(offset, sizeof value),
                                  reinterpret_cast<std::byte*>(&value));
        return static_cast<double>(value);
      });
    }
    double value(std::string_view name, double otherwise) const {
      const auto found = table.columns_.find(name);
      return found == table.columns_.end() ? otherwise
                                           : at(found->second.offset, found->second.type);
    }
    /// The bytes that a column points to, if any.
    std::optional<Buffer> array(std::string_view name) const {
      const auto found = table.columns_.find(name);
      if (found == table.columns_.end()) return std::nullopt;
      const Column& column = found->second;
      if (column.pointer_bytes == 0) damaged();
      const PixelType type = integer_type(static_cast<int>(column.pointer_bytes), false);
      const double size = at(column.offset, type) * size_of(column.type);
      const double start = at(column.offset + column.pointer_bytes, type);
      if (size == 0) return std::nullopt;
      if (start + size > static_cast<double>(table.file_->size() - table.heap_)) damaged();
      Buffer code = allocate_bytes(static_cast<std::int64_t>(size));
      read(table.heap_ + static_cast<std::int64_t>(start), bytes_of(code));
      return code;
    }

    const Tiles& table;
    const ReadBytes& read;
    std::int64_t number;
    Buffer bytes;
  };

  Buffer decode(const Buffer& code, std::int64_t count) const {
    const bool are_floats = is_float(type_) && !is_quantised_;
    if (codec_ == "NOCOMPRESS") return decode_plain(code, count, are_floats, false);
    if (codec_.starts_with("GZIP")) return decode_gzip(code, count, are_floats, codec_ == "GZIP_2");
    if (codec_ == "PLIO_1") return decode_plio(code, count);
    if (codec_ == "HCOMPRESS_1") {
      return loaded<Cfitsio>().decode_hcompress(code, count, second_setting_ != 0);
    }
    return loaded<Cfitsio>().decode_rice(code, count, second_setting_, block_);
  }

  Buffer samples_in(const Row& row, std::int64_t count) const {
    Buffer samples;
    if (const auto code = row.array("COMPRESSED_DATA")) {
      samples = decode(*code, count);
    } else if (const auto packed = row.array("GZIP_COMPRESSED_DATA")) {
      // These two hold tiles that could not be quantised.
      samples = decode_gzip(*packed, count, is_float(type_), false);
    } else if (const auto plain = row.array("UNCOMPRESSED_DATA")) {
      samples = decode_plain(*plain, count, is_float(columns_.at("UNCOMPRESSED_DATA").type), false);
    }
    if (!samples.memory) row.damaged();
    const bool is_scaled = !is_float(samples.type);
    const double scale = is_scaled ? row.value("ZSCALE", scale_) : 1;
    const double zero = is_scaled ? row.value("ZZERO", zero_) : 0;
    if (samples.type == type_ && scale == 1 && zero == 0) return samples;

    std::vector<double> values(count);
    with_sample(samples.type,
                [&]<class T>(T) { std::copy_n(samples.data<T>(), count, values.data()); });
    if (is_scaled && is_quantised_) {
      const double blank = row.value("ZBLANK", blank_);
      std::ranges::replace(values, blank, NAN);
      if (quantisation_.starts_with("SUBTRACTIVE_DITHER")) {
        subtract_dither(values.data(), count, row.number + dither_);
      }
    }
    const bool keeps_zeros =
        quantisation_ == "SUBTRACTIVE_DITHER_2" && samples.type == PixelType::int32;
    Buffer result = allocate_host(type_, samples.shape);
    with_sample(type_, [&]<class T>(T) {
      T* const to = result.data<T>();
      const auto* const stored = samples.data<std::int32_t>();
      for (std::int64_t k = 0; k < count; ++k) {
        double value = keeps_zeros && stored[k] == kQuantisedZero ? 0 : values[k] * scale + zero;
        // A lossy code may overshoot. In this order a NaN becomes the least number.
        if constexpr (std::is_integral_v<T>) {
          using Limits = std::numeric_limits<std::conditional_t<sizeof(T) == 8, std::int32_t, T>>;
          value = std::min<double>(std::max<double>(Limits::min(), value), Limits::max());
        }
        to[k] = static_cast<T>(value);
      }
    });
    return result;
  }

  std::shared_ptr<const os::InputFile> file_;
  Order order_;
  PixelType type_;
  Shape shape_ = kOneSample;
  Shape tile_ = kOneSample;
  Columns columns_;
  std::string codec_;
  std::string quantisation_;
  std::int64_t start_;
  std::int64_t row_bytes_;
  std::int64_t heap_ = 0;
  bool is_quantised_ = false;
  /// For tiles that have no values of their own.
  double scale_ = 1;
  double zero_ = 0;
  double blank_ = 0;
  int dither_ = 0;
  int block_ = 0;
  /// The bytes of a sample in Rice's code, and whether to smooth in HCOMPRESS.
  int second_setting_ = 0;
};

}  // namespace

std::shared_ptr<graph::Source> tile_source(std::shared_ptr<const os::InputFile> file,
                                           const Hdu& hdu, const FileAxes& axes) {
  return std::make_shared<Tiles>(std::move(file), hdu, axes);
}

}  // namespace voxmill::io::fits
