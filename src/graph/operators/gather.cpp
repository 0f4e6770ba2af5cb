#include "voxmill/graph/operators/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace voxmill::pattern {
namespace {

// Positions further away are outside in every mode.
constexpr double kFurthest = 0x1p40;
// More than snapping can move a position.
constexpr double kSlack = 1e-6;

struct Span {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

// The voxels of an axis of `length` that `border` puts in the place of `taps`.
Span folded(Span taps, std::int64_t length, Border border) {
  const std::int64_t end = length - 1;
  if (border != Border::nearest && length > 1) {
    const std::int64_t turn = border == Border::reflect ? 2 * end + 1 : 2 * end;
    const std::int64_t period = border == Border::wrap      ? length
                                : border == Border::reflect ? turn + 1
                                                            : turn;
    const std::int64_t first = (taps.first % period + period) % period;
    const std::int64_t last = first + taps.last - taps.first;
    if (last > end && border == Border::wrap) return {0, end};
    taps = last <= end ? Span{first, last}
                       : Span{std::min(first, turn - last), std::max(turn - first, last - period)};
  }
  return {std::clamp<std::int64_t>(taps.first, 0, end),
          std::clamp<std::int64_t>(taps.last, 0, end)};
}

Span span_for(const Gather& gather, int k, double low, double high) {
  const std::int64_t length = gather.source[Gather::axis(k)];
  const auto end = static_cast<double>(length - 1);
  const bool repeats = gather.mode != Border::constant && gather.mode != Border::nearest;
  const double margin = repeats ? kFurthest : gather.mode == Border::constant ? 0.5 : 0;
  low = std::clamp(low, -margin, end + margin);
  high = std::clamp(high, low, end + margin);
  if (gather.mode == Border::wrap && !gather.grid_mode && (low < 0 || high > end)) {
    const double shift = end > 0 ? end * std::floor((low - kSlack) / end) : 0;
    if (high - shift + kSlack >= end) return {0, length - 1};
    low -= shift;
    high -= shift;
  }
  // A reflected position rounds the other way.
  const double spare = repeats && (low < 0 || high > end) ? 1 : 0;
  const double half = gather.along[k] == Interpolation::nearest ? 0.5 : 0;
  const int taps = gather.taps(k);
  return folded({std::llround(std::floor(low + half - spare)) - (taps - 1) / 2,
                 std::llround(std::floor(high + half + spare + kSlack)) + taps / 2},
                length, gather.tap_border(k));
}

}  // namespace

bool Gather::can_convert(PixelType from, PixelType to) {
  using enum PixelType;
  return from == to ||
         (to == float32 && (from == boolean || from == uint8 || from == uint16 || from == int16));
}

Border Gather::tap_border(int k) const {
  if (mode == Border::reflect || mode == Border::mirror) return mode;
  return mode == Border::wrap && grid_mode ? mode : border_of(along[k]);
}

bool Gather::votes() const { return std::ranges::count(along, Interpolation::label) > 0; }

bool Gather::is_fixed(int k) const {
  return source[axis(k)] == 1 && taps(k) == 1 && map[k] == std::array<double, 4>{} &&
         std::ranges::all_of(pushes, [k](const Vector& push) { return push[k] == 0; });
}

Box Gather::part_for(const Box& box, const Vector& low, const Vector& high) const {
  Box part = box;
  if (source[kT] == 1) std::tie(part.start[kT], part.shape[kT]) = std::pair(0, 1);
  for (int k = 0; k < 3; ++k) {
    const Span span = span_for(*this, k, low[k], high[k]);
    part.start[axis(k)] = span.first;
    part.shape[axis(k)] = span.last - span.first + 1;
  }
  return part;
}

std::string Gather::describe() const {
  return fmt::format("gather {}, z={} y={} x={}", pushes.empty() ? "by a matrix" : "by a field",
                     name_of(along[2]), name_of(along[1]), name_of(along[0]));
}

Traits Gather::traits() const { return {.operations = 15.0 + 4 * all_taps()}; }

// Rounding keeps order, so the least and the greatest positions are those of corners.
std::optional<Box> Gather::table_for(const Box& box, std::size_t /*k*/) const {
  Vector low{};
  Vector high{};
  for (int k = 0; k < 3; ++k) {
    low[k] = high[k] = map[k][3];
    for (const int column : {1, 0, 2}) {
      const double step = map[k][column];
      auto first = static_cast<double>(box.start[axis(column)]);
      auto last = static_cast<double>(box.end(axis(column)) - 1);
      if (step < 0) std::swap(first, last);
      low[k] = std::fma(first, step, low[k]);
      high[k] = std::fma(last, step, high[k]);
    }
    if (std::ranges::any_of(pushes, [k](const Vector& push) { return push[k] != 0; }))
      std::tie(low[k], high[k]) = std::pair(-kFurthest, kFurthest);
  }
  return part_for(box, low, high);
}

bool Gather::fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
                  const ImageInfo& result) const {
  if (tables.size() != 1 || tables[0].shape != source || std::ranges::min(source) < 1) return false;
  if (pushes.size() > std::min<std::size_t>(load.outputs.size(), 3)) return false;
  for (std::size_t j = 0; j < pushes.size(); ++j) {
    if (load.type(j) != PixelType::float64) return false;
  }
  for (int k = 0; k < 3; ++k) {
    if (!std::ranges::all_of(map[k], [](double entry) { return std::abs(entry) <= 1e100; }))
      return false;
    const bool is_label = along[k] == Interpolation::label;
    if (taps(k) > 1 && is_label == is_float(type)) return false;
  }
  return domain == result.shape && result.type == type && can_convert(tables[0].type, type) &&
         source[kC] == domain[kC] && (source[kT] == 1 || source[kT] == domain[kT]);
}

}  // namespace voxmill::pattern
