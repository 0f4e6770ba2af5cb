#include "io/dicom/values.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace voxmill::io::dicom {
namespace {

bool is_unscaled(const Frame& frame) { return frame.slope == 1 && frame.intercept == 0; }

PixelType unscaled_type(const Instance& image) {
  return image.table.channels.empty() ? image.type : integer_type(image.table.bits / 8, false);
}

/// In blocks of a fixed length, which the compiler turns into vectors.
template <class From, class To, class Function>
void transform_row(const From* __restrict from, To* __restrict to, std::int64_t count,
                   Function function) {
  constexpr int kBlock = 16;
  for (; count >= kBlock; count -= kBlock, from += kBlock, to += kBlock) {
    for (int k = 0; k < kBlock; ++k) to[k] = function(from[k]);
  }
  for (int k = 0; k < count; ++k) to[k] = function(from[k]);
}

/// Takes the stored bits out of a sample, with their sign.
template <class T>
auto stored_bits(const Instance& image) {
  if constexpr (std::is_floating_point_v<T>) {
    return [](T sample) { return sample; };
  } else {
    using Bits = std::make_unsigned_t<T>;
    const auto top = static_cast<Bits>(Bits{1} << (image.bits_stored - 1));
    const auto mask = static_cast<Bits>(top | (top - 1));
    const Bits sign = std::is_signed_v<T> ? top : 0;
    const int low = image.low_bit;
    return [=](T sample) {
      // The mask tells the compiler that the shift needs no wider lanes.
      const auto bits = static_cast<Bits>(static_cast<Bits>(sample) >> (low & (8 * sizeof(T) - 1)));
      return static_cast<T>(((bits & mask) ^ sign) - sign);
    };
  }
}

template <class From, class To>
void convert_rows(const Frame& frame, const Buffer& stored, const Buffer& values) {
  const auto bits = stored_bits<From>(*frame.image);
  const auto each_sample = [&](auto function) {
    for (std::int64_t y = 0; y < stored.shape[kY]; ++y) {
      transform_row(stored.data<From>({0, 0, y}), values.data<To>({0, 0, y}),
                    stored.shape[kX] * stored.shape[kC], function);
    }
  };
  if constexpr (std::is_floating_point_v<To>) {
    const double slope = frame.slope;
    // Adding a negative zero changes nothing, not even the sign of a zero.
    const double intercept = frame.intercept == 0 && slope > 0 ? -0.0 : frame.intercept;
    each_sample([=](From sample) {
      return static_cast<To>(static_cast<double>(bits(sample)) * slope + intercept);
    });
  } else if constexpr (std::is_integral_v<From>) {
    // The result fits, so what wraps on the way does no harm.
    const auto slope = static_cast<To>(static_cast<std::int64_t>(frame.slope));
    const auto intercept = static_cast<To>(static_cast<std::int64_t>(frame.intercept));
    each_sample([=](From sample) {
      return static_cast<To>(1U * static_cast<To>(bits(sample)) * slope + intercept);
    });
  }
}

template <class From, class To>
void look_up(const Instance& image, const Buffer& stored, const Buffer& values) {
  const auto bits = stored_bits<From>(image);
  const Table& table = image.table;
  const int last = static_cast<int>(table.channels.front().size()) - 1;
  for (std::int64_t y = 0; y < stored.shape[kY]; ++y) {
    To* to = values.data<To>({0, 0, y});
    for (const From sample : std::span(stored.data<From>({0, 0, y}), stored.shape[kX])) {
      const int entry = std::clamp(bits(sample) - table.first, 0, last);
      for (const auto& channel : table.channels) *to++ = static_cast<To>(channel[entry]);
    }
  }
}

}  // namespace

void mirror_inverted(std::span<Frame> frames) {
  if (!std::ranges::all_of(frames, is_unscaled)) return;
  for (Frame& frame : frames) {
    const Instance& image = *frame.image;
    if (image.colour != Colour::inverted_grey || is_float(image.type) ||
        !image.table.channels.empty())
      continue;
    frame.slope = -1;
    frame.intercept = image.least() + image.most();
  }
}

PixelType value_type(std::span<const Frame> frames) {
  const PixelType first = unscaled_type(*frames.front().image);
  if (std::ranges::all_of(frames, [&](const Frame& frame) {
        return is_unscaled(frame) && unscaled_type(*frame.image) == first;
      })) {
    return first;
  }
  constexpr int kFloatBits = 24;
  double least = 0;
  double most = 0;
  // All values are multiples of this.
  double grain = 1;
  for (const Frame& frame : frames) {
    const Instance& image = *frame.image;
    if (is_float(image.type)) return PixelType::float64;
    const bool has_table = !image.table.channels.empty();
    for (const double end : {has_table ? 0 : image.least(),
                             has_table ? std::ldexp(1, image.table.bits) - 1 : image.most()}) {
      least = std::min(least, end * frame.slope + frame.intercept);
      most = std::max(most, end * frame.slope + frame.intercept);
    }
    while (std::fmod(frame.slope, grain) != 0 || std::fmod(frame.intercept, grain) != 0) {
      if ((grain /= 2) < 0x1p-100) return PixelType::float64;
    }
  }
  if (grain < 1) {
    return std::max(-least, most) <= std::ldexp(grain, kFloatBits) ? PixelType::float32
                                                                   : PixelType::float64;
  }
  for (const int bytes : {1, 2, 4, 8}) {
    // Of 64 bits, a few are spared so that slope and intercept fit too.
    const double span = std::ldexp(1, std::min(8 * bytes, 62));
    if (least < 0 ? std::max(-least, most + 1) <= span / 2 : most < span)
      return integer_type(bytes, least < 0);
  }
  return PixelType::float64;
}

void convert(const Frame& frame, const Buffer& stored, const Buffer& values) {
  // Integers have the same bits with a sign as without.
  const PixelType type =
      is_float(values.type) ? values.type : integer_type(size_of(values.type), false);
  with_sample(stored.type, [&]<class From>(From) {
    with_sample(type, [&]<class To>(To) {
      constexpr bool kIsUsed = !std::is_same_v<From, bool> && !std::is_same_v<To, bool> &&
                               (std::is_unsigned_v<To> || std::is_floating_point_v<To>);
      if constexpr (kIsUsed && sizeof(From) <= 2) {
        if (!frame.image->table.channels.empty())
          return look_up<From, To>(*frame.image, stored, values);
      }
      if constexpr (kIsUsed) convert_rows<From, To>(frame, stored, values);
    });
  });
}

}  // namespace voxmill::io::dicom
