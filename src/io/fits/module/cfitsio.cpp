#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/grid.hpp"
#include "io/fits/module/reader.hpp"
#include "io/fits/module/table.hpp"
#include "io/format.hpp"

extern "C" {
#include <fitsio2.h>
}

namespace voxmill::io::fits {
namespace {

constexpr int kMostCards = 100'000;
constexpr int kMostAxes = 99;
// CFITSIO counts a tile's bytes in an int, with up to 8 for a sample.
constexpr double kMostTileSamples = 1 << 27;
// Enough to repay parsing the header again.
constexpr std::int64_t kChunkSamples = 1 << 19;

using Position = std::array<long, MAX_COMPRESS_DIM>;  // NOLINT(google-runtime-int)

Cards read_cards(const Reader& reader, const os::InputFile& file) {
  int count = 0;
  int status = 0;
  reader.check(fits_get_hdrspace(reader.get(), &count, nullptr, &status));
  if (count > kMostCards) bad_file(file.path(), "is damaged: a header has more than 100,000 cards");
  std::string lines;
  for (int k = 1; k <= count; ++k) {
    std::array<char, FLEN_CARD> card{};
    reader.check(fits_read_record(reader.get(), k, card.data(), &status));
    lines += card.data();
    lines.resize(k * kCardBytes, ' ');
  }
  return Cards(lines);
}

void read_lengths(const Reader& reader, Hdu& hdu) {
  std::array<LONGLONG, kMostAxes> lengths{};
  int count = 0;
  int status = 0;
  reader.check(
      fits_get_img_paramll(reader.get(), kMostAxes, &hdu.bitpix, &count, lengths.data(), &status));
  hdu.lengths.assign(lengths.begin(), lengths.begin() + std::clamp(count, 0, kMostAxes));
  if (std::ranges::any_of(hdu.lengths, [](auto length) { return length < 1; })) hdu.lengths.clear();
  if (fits_is_compressed_image(reader.get(), &status) == 0) return;
  for (std::size_t k = 0; k < hdu.lengths.size(); ++k) {
    const std::int64_t usual = k == 0 ? hdu.lengths[0] : 1;
    hdu.tile.push_back(hdu.cards.integer(fmt::format("ZTILE{}", k + 1)).value_or(usual));
  }
}

void each_hdu(const os::InputFile& file, const std::function<bool(Hdu)>& visit) {
  Reader reader(file);
  for (int number = 0;; ++number) {
    reader.allow(kHeaderAllowance);
    int kind = 0;
    int status = 0;
    fits_movabs_hdu(reader.get(), number + 1, &kind, &status);
    // The standard lets records of any other kind follow the last HDU.
    if (status == END_OF_FILE || status == UNKNOWN_REC) return reader.check(0);
    LONGLONG start = 0;
    LONGLONG data_start = 0;
    LONGLONG end = 0;
    reader.check(fits_get_hduaddrll(reader.get(), &start, &data_start, &end, &status));
    Hdu hdu{number, read_cards(reader, file)};
    hdu.start = start;
    hdu.data_start = data_start;
    if (kind == IMAGE_HDU) read_lengths(reader, hdu);
    if (!visit(std::move(hdu))) return;
    if (end < data_start || (!is_gzip(file) && end - kBlockBytes >= file.size())) {
      bad_file(file.path(), fmt::format("is truncated or damaged: it ends within HDU {}", number));
    }
  }
}

class Tiles final : public graph::Source {
 public:
  Tiles(std::shared_ptr<const os::InputFile> file, const Hdu& hdu, FileAxes axes)
      : file_(std::move(file)), axes_(std::move(axes)), start_(hdu.start), bitpix_(hdu.bitpix) {
    check_sizes(hdu);
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      chunk_[axes_[k]] = std::min(hdu.tile[k], hdu.lengths[k]);
    }
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      const auto tiles = std::max<std::int64_t>(kChunkSamples / sample_count(chunk_), 1);
      chunk_[axes_[k]] = std::min(chunk_[axes_[k]] * tiles, hdu.lengths[k]);
    }
    const auto names_scale = [](const Card& card) {
      return card.keyword() == "ZSCALE" ||
             (is_one_of(card.keyword(), "TTYPE#") && card.value() == "ZSCALE");
    };
    is_quantised_ = bitpix_ < 0 && hdu.cards.value("ZQUANTIZ") != "NONE" &&
                    std::ranges::any_of(hdu.cards.all, names_scale);
  }

  std::optional<Shape> chunk() const override { return chunk_; }

  Buffer read(const Box& box) const override {
    Position first;
    first.fill(1);
    Position last = first;
    Position steps = first;
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      first[k] = box.start[axes_[k]] + 1;
      last[k] = box.end(axes_[k]);
    }
    const Order order = order_of(axes_);
    const Buffer pixels = allocate_host(stored_type(bitpix_), in_order(box.shape, order));
    // Given a value for null pixels, CFITSIO would also replace the infinities of exact floats.
    float nan32 = std::numeric_limits<float>::quiet_NaN();
    double nan64 = std::numeric_limits<double>::quiet_NaN();
    void* const nan = bitpix_ == FLOAT_IMG ? static_cast<void*>(&nan32) : &nan64;

    Reader reader(*file_, start_);
    int status = 0;
    int has_null = 0;
    fits_movabs_hdu(reader.get(), 2, nullptr, &status);
    reader.allow(std::numeric_limits<std::int64_t>::max());
    fits_set_bscale(reader.get(), 1, 0, &status);
    reader.check(fits_read_subset(reader.get(), datatype(), first.data(), last.data(), steps.data(),
                                  is_quantised_ ? nan : nullptr, pixels.address(), &has_null,
                                  &status));
    return in_order(pixels, inverse(order));
  }

 private:
  void check_sizes(const Hdu& hdu) const {
    const Cards& cards = hdu.cards;
    const double table = cards.number("NAXIS1", 0) * cards.number("NAXIS2", 0);
    if (table + cards.number("PCOUNT", 0) > static_cast<double>(file_->size() - hdu.data_start)) {
      bad_file(file_->path(), fmt::format("is truncated: it ends within HDU {}", hdu.number));
    }
    if (bitpix_ == LONGLONG_IMG) {
      bad_file(file_->path(), "has tiles of 64-bit integers, which CFITSIO cannot decode");
    }
    double samples = 1;
    for (const std::int64_t length : hdu.tile) samples *= static_cast<double>(length);
    if (std::ranges::min(hdu.tile) < 1 || samples > kMostTileSamples) {
      bad_file(file_->path(), fmt::format("has tiles of {} samples, but they may have 1 to 2^27",
                                          fmt::join(hdu.tile, "x")));
    }
  }

  int datatype() const {
    if (bitpix_ < 0) return bitpix_ == FLOAT_IMG ? TFLOAT : TDOUBLE;
    if (bitpix_ == BYTE_IMG) return TBYTE;
    return bitpix_ == SHORT_IMG ? TSHORT : TINT;
  }

  std::shared_ptr<const os::InputFile> file_;
  FileAxes axes_;
  std::int64_t start_;
  int bitpix_;
  bool is_quantised_ = false;
  Shape chunk_ = kOneSample;
};

std::shared_ptr<graph::Source> tiles(std::shared_ptr<const os::InputFile> file, const Hdu& hdu,
                                     const FileAxes& axes) {
  return std::make_shared<Tiles>(std::move(file), hdu, axes);
}

Buffer rice(const Buffer& samples) {
  // No block grows to twice its size.
  Buffer code = allocate_bytes(2 * samples.bytes() + 64);
  const auto count = static_cast<int>(sample_count(samples.shape));
  const auto room = static_cast<int>(code.bytes());
  auto* const to = code.data<unsigned char>();
  const int size = size_of(samples.type);
  code.shape[kX] =
      size == 1   ? fits_rcomp_byte(samples.data<signed char>(), count, to, room, kRiceBlock)
      : size == 2 ? fits_rcomp_short(samples.data<std::int16_t>(), count, to, room, kRiceBlock)
                  : fits_rcomp(samples.data<int>(), count, to, room, kRiceBlock);
  if (code.shape[kX] < 0) throw Error("write: compression failed");
  return code;
}

}  // namespace

extern "C" const Cfitsio voxmill_module{each_hdu, tiles, rice};

}  // namespace voxmill::io::fits
