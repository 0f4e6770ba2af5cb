#include "io/draw.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "io/format.hpp"

namespace voxmill::io {
namespace {

using Colour = std::array<double, 3>;

constexpr std::int64_t kGap = 8;
constexpr auto kBackground = std::byte{32};

/// The sample that is nearest to the centre of a pixel of the panel.
double sample(const Panel& panel, const Buffer& slice, std::int64_t row, std::int64_t column,
              std::int64_t channel = 0) {
  Index position{};
  for (const auto& [side, pixel] : {std::pair(panel.down, row), std::pair(panel.across, column)}) {
    const std::int64_t length = slice.shape[side.axis];
    const std::int64_t inside = std::clamp<std::int64_t>(pixel, 0, side.pixels - 1);
    const std::int64_t index = (2 * inside + 1) * length / (2 * side.pixels);
    position[side.axis] = side.is_reversed ? length - 1 - index : index;
  }
  position[kC] = std::min(channel, slice.shape[kC] - 1);
  return with_sample(slice.type, [&](auto zero) {
    return static_cast<double>(*slice.data<decltype(zero)>(position));
  });
}

/// Label 1 is red. Steps of the golden angle keep the hues of nearby labels far apart.
Colour colour_of(double label) {
  const double hue = std::isfinite(label) ? std::fmod(label - 1, 0x1p20) / std::numbers::phi : 0;
  Colour colour{};
  for (int i = 0; i < 3; ++i) {
    colour[i] = std::clamp(0.5 + 0.7 * std::cos(2 * std::numbers::pi * (hue - i / 3.0)), 0.0, 1.0);
  }
  return colour;
}

Colour shade(const Panel& panel, std::int64_t row, std::int64_t column, Window window,
             double opacity) {
  Colour colour{};
  for (int i = 0; i < 3; ++i) {
    const double value = sample(panel, panel.values, row, column, i);
    const double level = (value - window.low) / (window.high - window.low);
    colour[i] = level > 0 ? std::min(level, 1.0) : 0;  // NaN is black.
  }
  if (!panel.overlay) return colour;

  const auto label_at = [&](int down, int across) {
    return sample(panel, *panel.overlay, row + down, column + across);
  };
  const double label = label_at(0, 0);
  if (label == 0) return colour;
  const bool is_edge = label_at(-1, 0) != label || label_at(1, 0) != label ||
                       label_at(0, -1) != label || label_at(0, 1) != label;
  const Colour tint = colour_of(label);
  for (int i = 0; i < 3; ++i) colour[i] = std::lerp(colour[i], tint[i], is_edge ? 1 : opacity);
  return colour;
}

}  // namespace

Window usual_window(std::span<const Panel> panels) {
  std::vector<double> values;
  for (const Panel& panel : panels) {
    for (std::int64_t row = 0; row < panel.down.pixels; ++row) {
      for (std::int64_t column = 0; column < panel.across.pixels; ++column) {
        for (std::int64_t channel = 0; channel < panel.values.shape[kC]; ++channel) {
          const double value = sample(panel, panel.values, row, column, channel);
          if (std::isfinite(value)) values.push_back(value);
        }
      }
    }
  }
  if (values.empty()) return {};
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(values, values.begin() + rank);
    return values[rank];
  };
  for (const std::size_t left_out : {values.size() / 200, std::size_t{0}}) {
    const Window window{ranked(left_out), ranked(values.size() - 1 - left_out)};
    if (window.low < window.high) return window;
  }
  // One value throughout is white if it is positive, as in a full mask.
  return {std::min(values[0], 0.0), values[0] > 0 ? values[0] : 1};
}

Shape picture_shape(std::span<const Panel> panels) {
  Shape shape{1, 1, 0, -kGap, 3};
  for (const Panel& panel : panels) {
    shape[kY] = std::max(shape[kY], panel.down.pixels);
    shape[kX] += panel.across.pixels + kGap;
  }
  return shape;
}

Buffer draw(std::span<const Panel> panels, Window window, double opacity) {
  Buffer picture = allocate_host(PixelType::uint8, picture_shape(panels));
  std::ranges::fill(bytes_of(picture), kBackground);
  std::int64_t left = 0;
  for (const Panel& panel : panels) {
    const std::int64_t top = (picture.shape[kY] - panel.down.pixels) / 2;
    for (std::int64_t row = 0; row < panel.down.pixels; ++row) {
      auto* out = picture.data<std::uint8_t>({0, 0, top + row, left, 0});
      for (std::int64_t column = 0; column < panel.across.pixels; ++column) {
        for (const double level : shade(panel, row, column, window, opacity)) {
          *out++ = static_cast<std::uint8_t>(std::lround(255 * level));
        }
      }
    }
    left += panel.across.pixels + kGap;
  }
  return picture;
}

}  // namespace voxmill::io
