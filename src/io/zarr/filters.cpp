// Undoes the codecs that rearrange or convert samples.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "io/format.hpp"
#include "io/sequence.hpp"
#include "io/short_float.hpp"
#include "io/zarr/codecs.hpp"

namespace voxmill::io::zarr {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
std::span<T> samples_of(const Buffer& bytes) {
  return {bytes.data<T>(), bytes.bytes() / sizeof(T)};
}

/// Calls `function` with a zero of `type`, or of uint8 for bool, whose bytes may hold anything.
void with_number(PixelType type, const auto& function) {
  with_sample(type, [&]<class T>(T /*zero*/) {
    function(std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>{});
  });
}

/// `width` is a number or an integral constant, with which the loop becomes vector code.
void interleave(const std::uint8_t* __restrict from, std::uint8_t* __restrict to,
                std::int64_t count, auto width) {
  for (std::int64_t k = 0; k < count; ++k) {
    for (std::int64_t byte = 0; byte < width; ++byte) to[k * width + byte] = from[byte * count + k];
  }
}

Buffer unshuffled(const Buffer& bytes, std::int64_t width) {
  Buffer plain = allocate_bytes(bytes.bytes());
  const std::int64_t count = bytes.bytes() / width;
  const auto* from = bytes.data<std::uint8_t>();
  auto* to = plain.data<std::uint8_t>();
  width == 2   ? interleave(from, to, count, std::integral_constant<int, 2>{})
  : width == 4 ? interleave(from, to, count, std::integral_constant<int, 4>{})
               : interleave(from, to, count, width);
  std::copy(from + count * width, from + bytes.bytes(), to + count * width);
  return plain;
}

void accumulate(const Buffer& bytes, PixelType type) {
  with_number(type, [&]<class T>(T /*zero*/) {
    // Integers wrap, as they did when the differences were taken.
    using Sum = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;
    const std::span<Sum> samples = samples_of<Sum>(bytes);
    std::partial_sum(samples.begin(), samples.end(), samples.begin());
  });
}

/// As NumPy casts, but a float beyond an integer's range saturates.
template <class T, class Wide>
T narrowed(Wide value) {
  if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<Wide>(Limits::min())) return Limits::min();
    if (value >= static_cast<Wide>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

template <class Wide>
void cast_through(const Stage& stage, const Buffer& coded, const Buffer& plain) {
  constexpr std::int64_t kBlock = 1024;
  std::array<Wide, kBlock> block{};
  const std::int64_t count = plain.bytes() / size_of(stage.plain);
  for (std::int64_t start = 0; start < count; start += kBlock) {
    const std::span<Wide> part(block.data(), std::min(kBlock, count - start));
    with_number(stage.coded, [&]<class T>(T /*zero*/) {
      std::copy_n(coded.data<T>() + start, part.size(), part.begin());
    });
    if constexpr (std::is_floating_point_v<Wide>) {
      if (stage.scale != 1 || stage.offset != 0) {
        for (Wide& value : part) value = value / stage.scale + stage.offset;
      }
    }
    with_number(stage.plain, [&]<class T>(T /*zero*/) {
      std::ranges::transform(part, plain.data<T>() + start,
                             [](Wide value) { return narrowed<T>(value); });
    });
  }
}

}  // namespace

Buffer unfilter(const Stage& stage, const Buffer& bytes, std::int64_t size) {
  if (stage.codec == Codec::shuffle) return unshuffled(bytes, stage.width);
  if (stage.codec == Codec::swap) {
    swap_bytes(bytes_of(bytes), integer_type(static_cast<int>(stage.width), false));
    return bytes;
  }
  if (stage.codec == Codec::delta) return accumulate(bytes, stage.plain), bytes;
  Buffer plain = allocate_bytes(size);
  if (stage.codec == Codec::half) {
    std::ranges::transform(samples_of<std::uint16_t>(bytes), plain.data<float>(), from_half);
  } else if (stage.codec == Codec::bits) {
    // The first byte counts the bits that fill up the last.
    const auto* packed = bytes.data<std::uint8_t>() + 1;
    auto* const to = plain.data<std::uint8_t>();
    for (std::int64_t k = 0; k < size; ++k) to[k] = packed[k / 8] >> (7 - k % 8) & 1;
  } else if (is_float(stage.plain) || is_float(stage.coded) || stage.scale != 1 ||
             stage.offset != 0) {
    cast_through<double>(stage, bytes, plain);
  } else {
    cast_through<std::int64_t>(stage, bytes, plain);
  }
  return plain;
}

}  // namespace voxmill::io::zarr
