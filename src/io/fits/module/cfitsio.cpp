#include <fmt/format.h>

#include <algorithm>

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

void read_lengths(const Reader& reader, const os::InputFile& file, Hdu& hdu) {
  std::array<LONGLONG, kMostAxes> lengths{};
  int count = 0;
  int status = 0;
  reader.check(
      fits_get_img_paramll(reader.get(), kMostAxes, &hdu.bitpix, &count, lengths.data(), &status));
  hdu.lengths.assign(lengths.begin(), lengths.begin() + std::clamp(count, 0, kMostAxes));
  if (std::ranges::any_of(hdu.lengths, [](auto length) { return length < 1; })) hdu.lengths.clear();
  if (fits_is_compressed_image(reader.get(), &status) == 0) return;
  if (std::ranges::count(std::array{8, 16, 32, 64, -32, -64}, hdu.bitpix) == 0) {
    bad_file(file.path(), fmt::format("is damaged: ZBITPIX is {}", hdu.bitpix));
  }
  const FITSfile& table = *reader.get()->Fptr;
  for (const tcolumn& column : std::span(table.tableptr, table.tfield)) {
    hdu.column_offsets.push_back(column.tbcol);
  }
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
    hdu.data_start = data_start;
    if (kind == IMAGE_HDU) read_lengths(reader, file, hdu);
    if (!visit(std::move(hdu))) return;
    if (end < data_start || (!is_gzip(file) && end - kBlockBytes >= file.size())) {
      bad_file(file.path(), fmt::format("is truncated or damaged: it ends within HDU {}", number));
    }
  }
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

/// The decoders read past the end of a damaged code. Ones make them stop soonest.
std::vector<unsigned char> padded(const Buffer& code, std::int64_t size) {
  std::vector<unsigned char> bytes(std::max(code.bytes(), size), 0xff);
  std::copy_n(code.data<unsigned char>(), code.bytes(), bytes.begin());
  return bytes;
}

Buffer decode_rice(const Buffer& code, std::int64_t count, int size, int block) {
  block = static_cast<int>(std::min<std::int64_t>(block, count));
  if ((size != 1 && size != 2 && size != 4) || block < 1 || code.bytes() > INT32_MAX) return {};
  // They look for the end after each block.
  std::vector<unsigned char> bytes = padded(code, code.bytes() + 5 * std::int64_t{block} + 16);
  const Buffer samples = allocate_host(stored_type(8 * size), {1, 1, 1, count, 1});
  const auto with = [&]<class T>(int (*decode)(unsigned char*, int, T*, int, int)) {
    const auto lock = lock_library();
    return decode(bytes.data(), static_cast<int>(code.bytes()), samples.data<T>(),
                  static_cast<int>(count), block);
  };
  const int status = size == 1   ? with(fits_rdecomp_byte)
                     : size == 2 ? with(fits_rdecomp_short)
                                 : with(fits_rdecomp);
  return status == 0 ? samples : Buffer();
}

Buffer decode_hcompress(const Buffer& code, std::int64_t count, bool smooths) {
  constexpr std::int64_t kHeaderBytes = 25;
  if (code.bytes() < kHeaderBytes) return {};
  const auto* const header = code.data<unsigned char>();
  const auto side = [&](int at) {
    return header[at] << 24 | header[at + 1] << 16 | header[at + 2] << 8 | header[at + 3];
  };
  int rows = side(2);
  int columns = side(6);
  const int planes = std::max({header[22], header[23], header[24]});
  if (std::min(rows, columns) < 2 || std::int64_t{rows} * columns != count || planes > 63)
    return {};
  // A plane of bits is a tree with up to 6 bits for a node. The signs follow.
  std::vector<unsigned char> bytes =
      padded(code, kHeaderBytes + (planes + 1) * (count / 4 + 2 * (rows + columns) + 128));
  // It works on 64 bits, and leaves 32 at the start.
  Buffer samples = allocate_host(PixelType::int32, {1, 1, 1, 2 * count, 1});
  int scale = 0;
  int status = 0;
  const auto lock = lock_library();
  [&](auto* to) {
    // Later versions of CFITSIO are also told the count.
    if constexpr (requires { fits_hdecompress64(nullptr, 0, to, &rows, &rows, &rows, &rows); }) {
      fits_hdecompress64(bytes.data(), smooths, to, &columns, &rows, &scale, &status);
    } else {
      fits_hdecompress64(bytes.data(), smooths, to, count, &columns, &rows, &scale, &status);
    }
  }(samples.data<LONGLONG>());
  samples.shape[kX] = count;
  return status == 0 ? samples : Buffer();
}

}  // namespace

extern "C" const Cfitsio voxmill_module{each_hdu, rice, decode_rice, decode_hcompress};

}  // namespace voxmill::io::fits
