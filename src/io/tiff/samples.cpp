#include "io/tiff/samples.hpp"

#include <algorithm>
#include <vector>

#include "core/grid.hpp"
#include "io/sequence.hpp"
#include "io/short_float.hpp"

namespace voxmill::io::tiff {
namespace {

/// Each sample is stored as its difference from the one `stride` before it in the row.
template <class T>
void add_up(std::span<std::byte> bytes, std::int64_t stride) {
  T* const row = reinterpret_cast<T*>(bytes.data());
  const auto count = static_cast<std::int64_t>(bytes.size() / sizeof(T));
  for (std::int64_t first = 0; first < stride; ++first) {
    T sum = 0;
#pragma GCC unroll 8
    for (std::int64_t i = first; i < count; i += stride) row[i] = sum += row[i];
  }
}

/// `planes` hold the highest byte of every float, then the next, and so on.
template <int size>
void join_planes(std::span<const std::byte> planes, std::byte* __restrict row) {
  const std::int64_t count = std::ssize(planes) / size;
  for (std::int64_t i = 0; i < count; ++i) {
    for (int byte = 0; byte < size; ++byte) {
      row[i * size + byte] = planes[(size - 1 - byte) * count + i];
    }
  }
}

/// Samples of whole bytes are in this machine's order; others are packed from the highest bit down.
template <class T>
void unpack(const Page& page, const std::uint8_t* from, std::span<T> row) {
  const int bits = page.bits;
  if (bits == 16) {
    for (T& sample : row) sample = from[0] | from[1] << 8, from += 2;
  } else if (bits == 24) {
    for (T& sample : row) sample = from[0] | from[1] << 8 | from[2] << 16, from += 3;
  } else {
    std::uint64_t held = 0;
    int held_bits = 0;
    for (T& sample : row) {
      for (; held_bits < bits; held_bits += 8) held = held << 8 | *from++;
      held_bits -= bits;
      sample = held >> held_bits & ((1U << bits) - 1);
    }
  }
  if (is_float(page.type) && bits == 16) {
    for (T& sample : row) sample = as_float32<5, 10>(sample);
  } else if (is_float(page.type)) {
    for (T& sample : row) sample = as_float32<7, 16>(sample);
  } else if (is_signed(page.type)) {
    const std::uint32_t sign = 1U << (bits - 1);
    for (T& sample : row) sample = (sample ^ sign) - sign;
  }
}

template <class T>
void unpack_rows(const Page& page, const std::uint8_t* stored, const Buffer& pixels) {
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    unpack(page, stored + y * page.row_bytes(),
           std::span(pixels.data<T>({0, 0, y, 0, 0}), pixels.shape[kX] * pixels.shape[kC]));
  }
}

}  // namespace

void restore_rows(const Page& page, std::span<std::byte> rows) {
  const int size = page.bits % 8 == 0 ? page.bits / 8 : 1;
  if (page.is_swapped && page.predictor != PREDICTOR_FLOATINGPOINT) {
    if (size != 3) swap_bytes(rows, integer_type(size, false));
    for (std::size_t i = 0; size == 3 && i < rows.size(); i += 3) std::swap(rows[i], rows[i + 2]);
  }
  if (page.predictor == PREDICTOR_NONE) return;
  std::vector<std::byte> planes;
  for (; !rows.empty(); rows = rows.subspan(page.row_bytes())) {
    const std::span<std::byte> row = rows.first(page.row_bytes());
    if (page.predictor == PREDICTOR_HORIZONTAL) {
      (size == 1   ? add_up<std::uint8_t>
       : size == 2 ? add_up<std::uint16_t>
       : size == 4 ? add_up<std::uint32_t>
                   : add_up<std::uint64_t>)(row, page.block[kC]);
      continue;
    }
    planes.assign(row.begin(), row.end());
    add_up<std::uint8_t>(planes, page.block[kC]);
    (size == 2   ? join_planes<2>
     : size == 3 ? join_planes<3>
     : size == 4 ? join_planes<4>
                 : join_planes<8>)(planes, row.data());
  }
}

void widen(const Page& page, const std::uint8_t* stored, const Buffer& pixels) {
  const int size = size_of(page.type);
  (size == 1   ? unpack_rows<std::uint8_t>
   : size == 2 ? unpack_rows<std::uint16_t>
               : unpack_rows<std::uint32_t>)(page, stored, pixels);
}

// The lumas of the pixels that share their chroma come together, and then its two components.
void to_rgb(const YCbCr& coding, const std::uint8_t* stored, const Buffer& pixels) {
  const auto scaled = [&](int component, int code) {
    const double black = coding.range[2 * component];
    return (code - black) * (component == 0 ? 255 : 127) /
           (coding.range[2 * component + 1] - black);
  };
  const auto [of_red, of_green, of_blue] = coding.weights;
  std::array<std::array<float, 256>, 3> values{};
  for (int code = 0; code < 256; ++code) {
    values[0][code] = static_cast<float>(scaled(0, code) + 0.5);
    values[1][code] = static_cast<float>(scaled(1, code) * (2 - 2 * of_blue));
    values[2][code] = static_cast<float>(scaled(2, code) * (2 - 2 * of_red));
  }
  const auto less_blue = static_cast<float>(of_blue / of_green);
  const auto less_red = static_cast<float>(of_red / of_green);
  // In this order a NaN becomes 0.
  const auto byte = [](float value) {
    return static_cast<std::uint8_t>(std::min(255.0F, std::max(0.0F, value)));
  };

  const auto [across, down] = coding.sharing;
  const int lumas = across * down;
  const std::int64_t width = pixels.shape[kX];
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    const std::uint8_t* group = stored + y / down * divide_up(width, across) * (lumas + 2);
    const std::int64_t first = y % down * across;
    auto* to = pixels.data<std::uint8_t>({0, 0, y, 0, 0});
    for (std::int64_t x = 0; x < width; x += across, group += lumas + 2) {
      const float blue = values[1][group[lumas]];
      const float red = values[2][group[lumas + 1]];
      for (std::int64_t i = 0; i < std::min<std::int64_t>(across, width - x); ++i) {
        const float luma = values[0][group[first + i]];
        *to++ = byte(luma + red);
        *to++ = byte(luma - less_blue * blue - less_red * red);
        *to++ = byte(luma + blue);
      }
    }
  }
}

}  // namespace voxmill::io::tiff
