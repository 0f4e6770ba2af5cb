#include "io/tiff/decode.hpp"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/format.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::tiff {
namespace {

// ISA-L counts in 32 bits.
constexpr std::int64_t kMostInflatedBytes = 1 << 30;

void turn_to(Handle& handle, const Page& page) {
  if (TIFFCurrentDirOffset(handle.get()) == page.directory) return;
  const bool is_read = TIFFSetSubDirectory(handle.get(), page.directory) != 0;
  if (handle.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    TIFFSetField(handle.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  handle.check(is_read, fmt::format("page {}", page.number + 1));
}

/// Each sample is stored as its difference from the one `stride` before it in the row.
template <class T>
void add_up(T* row, std::int64_t count, std::int64_t stride) {
  for (std::int64_t first = 0; first < stride; ++first) {
    T sum = 0;
    for (std::int64_t i = first; i < count; i += stride) row[i] = sum += row[i];
  }
}

void undo_predictor(const Buffer& pixels, int predictor) {
  const std::int64_t count = pixels.shape[kX] * pixels.shape[kC];
  const int size = size_of(pixels.type);
  std::vector<std::uint8_t> planes;
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    auto* const row = pixels.data<std::uint8_t>({0, 0, y, 0, 0});
    if (predictor == PREDICTOR_HORIZONTAL) {
      with_sample(integer_type(size, false), [&]<class T>(T /*zero*/) {
        if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) {
          add_up(reinterpret_cast<T*>(row), count, pixels.shape[kC]);
        }
      });
      continue;
    }
    // The row holds the highest byte of every float, then the next, and so on.
    planes.assign(row, row + count * size);
    add_up(planes.data(), count * size, pixels.shape[kC]);
    for (int byte = 0; byte < size; ++byte) {
      const std::uint8_t* const plane = planes.data() + (size - 1 - byte) * count;
      for (std::int64_t i = 0; i < count; ++i) row[i * size + byte] = plane[i];
    }
  }
}

/// libtiff stops when a block is full, without a look at the checksum, so it gives wrong pixels for
/// much damaged deflate data. All but the rarest kinds are therefore inflated here.
bool is_inflated_here(const Handle& handle, const Page& page, std::int64_t block) {
  const auto compression = handle.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  return (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
         handle.field<std::uint16_t>(TIFFTAG_FILLORDER) != FILLORDER_LSB2MSB &&
         page.bits == 8 * size_of(page.type) &&
         page.block[kY] * page.row_bytes() <= kMostInflatedBytes &&
         TIFFGetStrileByteCount(handle.get(), block) <= UINT32_MAX;
}

Buffer inflate_block(Handle& handle, const Page& page, std::int64_t block) {
  const Buffer packed = allocate_bytes(TIFFGetStrileByteCount(handle.get(), block));
  handle.file().read(TIFFGetStrileOffset(handle.get(), block), bytes_of(packed));
  // Some writers pad the last strip.
  const Buffer room = allocate_host(page.type, page.block);
  Buffer pixels = room.crop({{}, page.stored_shape(block)});
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = packed.data<std::uint8_t>();
  state->avail_in = packed.bytes();
  state->next_out = room.data<std::uint8_t>();
  state->avail_out = room.bytes();
  const int predictor = handle.field<std::uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  if (isal_inflate_stateless(state.get()) != ISAL_DECOMP_OK || state->total_out < pixels.bytes() ||
      predictor < PREDICTOR_NONE || predictor > PREDICTOR_FLOATINGPOINT) {
    handle.check(false, page.block_name(block));
  }
  if (TIFFIsByteSwapped(handle.get()) != 0 && predictor != PREDICTOR_FLOATINGPOINT) {
    swap_bytes(bytes_of(pixels), page.type);
  }
  if (predictor != PREDICTOR_NONE) undo_predictor(pixels, predictor);
  return pixels;
}

/// Widens samples of under 16 bits, which are packed from the highest bit down.
template <class T>
void unpack(const Page& page, const Buffer& packed, const Buffer& pixels) {
  const std::int64_t count = pixels.shape[kX] * pixels.shape[kC];
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    const auto* from = packed.data<std::uint8_t>() + y * page.row_bytes();
    T* const to = pixels.data<T>({0, 0, y, 0, 0});
    std::uint32_t held = 0;
    int held_bits = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      for (; held_bits < page.bits; held_bits += 8) held = held << 8 | *from++;
      held_bits -= page.bits;
      to[i] = held >> held_bits & ((1U << page.bits) - 1);
    }
  }
}

}  // namespace

Buffer decode_block(Handle& handle, const Page& page, std::int64_t block) {
  turn_to(handle, page);
  const bool is_left_out = TIFFGetStrileByteCount(handle.get(), block) == 0;
  handle.check(true, {});
  if (!is_left_out && is_inflated_here(handle, page, block)) {
    return inflate_block(handle, page, block);
  }
  Buffer pixels = allocate_host(page.type, page.stored_shape(block));
  if (is_left_out) {
    std::memset(pixels.address(), 0, pixels.bytes());
    return pixels;
  }
  const bool is_packed = page.bits != 8 * size_of(page.type);
  const Buffer decoded = is_packed ? allocate_bytes(pixels.shape[kY] * page.row_bytes()) : pixels;
  // A codec that ends early must not show what the memory held before.
  std::memset(decoded.address(), 0, decoded.bytes());
  const auto decode = page.is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const tmsize_t count = decode(handle.get(), block, decoded.address(), decoded.bytes());
  handle.check(count == decoded.bytes() && !handle.has_complaint(), page.block_name(block));
  if (is_packed) {
    (page.bits < 8 ? unpack<std::uint8_t> : unpack<std::uint16_t>)(page, decoded, pixels);
  }
  return pixels;
}

}  // namespace voxmill::io::tiff
