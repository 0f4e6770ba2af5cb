#include "voxmill/graph/operators/resample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace voxmill::pattern {
namespace {

using Position = std::int64_t;
#define INLINE inline
#include "backends/border.inc"
#undef INLINE

// Positions are cut off here, far outside any image, so that they fit integers.
constexpr double kFarthest = 0x1p52;
constexpr double kSplinePole = std::numbers::sqrt3 - 2;

Position fold(const Sampling& sampling, Position at) {
  return fold_position(at, sampling.length, static_cast<int>(sampling.border));
}

std::int64_t kernel_width(const Sampling& sampling) {
  return static_cast<std::int64_t>(2 * radius_of(sampling.kind));
}

Position kernel_start(const Sampling& sampling, double position) {
  return static_cast<Position>(std::floor(position + (1 - radius_of(sampling.kind))));
}

std::int64_t smoothed_before(const Sampling& sampling) {
  return (std::ssize(sampling.smoothing) - 1) / 2;
}

// Whether some number from `low` to `high` is `phase` more than a multiple of `period`.
bool passes(Position low, Position high, Position phase, Position period) {
  return ((phase - low) % period + period) % period <= high - low;
}

// The weights of one result, on the samples from `first` on.
class Window {
 public:
  Window(const Sampling& sampling, Position first, std::span<double> weights)
      : sampling_(sampling), first_(first), weights_(weights) {}

  void interpolate(double position) {
    const Position start = kernel_start(sampling_, position);
    std::array<double, 6> room{1};
    const std::span kernel(room.data(), static_cast<std::size_t>(kernel_width(sampling_)));
    for (Position k = 0; k < std::ssize(kernel) && kernel.size() > 1; ++k)
      kernel[k] = weight_at(sampling_.kind, static_cast<double>(start + k) - position);
    const double total = sampling_.kind == Interpolation::lanczos
                             ? std::accumulate(kernel.begin(), kernel.end(), 0.0)
                             : 1;
    for (Position k = 0; k < std::ssize(kernel); ++k) add_tap(start + k, kernel[k] / total);
  }

 private:
  void add_tap(Position at, double weight) {
    const Position sample = fold(sampling_, at);
    add_smoothed(sample, weight);
    if (sample == at || sampling_.kind != Interpolation::cubic ||
        sampling_.border != Border::nearest || sampling_.length == 1) {
      return;
    }
    // Where samples stay the same, the steps between a spline's coefficients shrink by the pole.
    const double steps = std::abs(at - sample) == 1 ? kSplinePole : kSplinePole * (1 + kSplinePole);
    add_smoothed(sample, weight * steps);
    add_smoothed(at < 0 ? sample + 1 : sample - 1, -weight * steps);
  }

  void add_smoothed(Position sample, double weight) {
    if (sampling_.smoothing.empty()) return add(sample, weight);
    Position at = sample - smoothed_before(sampling_);
    for (const double share : sampling_.smoothing) add(fold(sampling_, at++), weight * share);
  }

  void add(Position sample, double weight) {
    weights_[std::clamp<Position>(sample - first_, 0, std::ssize(weights_) - 1)] += weight;
  }

  const Sampling& sampling_;
  Position first_;
  std::span<double> weights_;
};

bool is_sound(const Sampling& sampling) {
  return sampling.length > 0 && std::isfinite(sampling.start) && std::isfinite(sampling.step) &&
         sampling.kind != Interpolation::label && sampling.border != Border::constant &&
         (sampling.extends ? !sampling.blends() && sampling.step == 1
                           : sampling.border != Border::wrap);
}

}  // namespace

std::int64_t Sampling::width() const {
  const std::int64_t spread = std::max<std::int64_t>(std::ssize(smoothing) - 1, 0);
  return std::min(kernel_width(*this) + spread, length);
}

double Sampling::position(std::int64_t result) const {
  const double at = std::clamp(start + static_cast<double>(result) * step, -kFarthest, kFarthest);
  const double half = std::floor(2 * at + 0.5) / 2;
  return std::abs(at - half) < 1e-9 ? half : at;
}

std::array<std::int64_t, 2> Sampling::inside(std::int64_t count) const {
  if (extends) return {0, count};
  const auto crossing = [&](double edge) {
    std::int64_t low = 0;
    for (std::int64_t high = count; low < high;) {
      const std::int64_t middle = std::midpoint(low, high);
      if ((position(middle) < edge) == (step >= 0)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  const auto [begin, end] =
      std::minmax({crossing(-0.5), crossing(static_cast<double>(length) - 0.5)});
  return {begin, end};
}

std::array<std::int64_t, 2> Sampling::needed(std::int64_t from, std::int64_t count) const {
  const Position one = kernel_start(*this, position(from));
  const Position other = kernel_start(*this, position(from + count - 1));
  const Position low = std::min(one, other) - smoothed_before(*this);
  const std::int64_t span = std::min(std::abs(one - other) + width(), length);
  // As many at the edges as in the middle, so that any tile stands for the others in a budget.
  if (!extends || border == Border::nearest || length == 1)
    return {std::clamp<Position>(low, 0, length - span), span};
  if (border == Border::wrap) return {span == length ? 0 : fold(*this, low), span};

  const std::int64_t period = border == Border::reflect ? 2 * length : 2 * length - 2;
  const Position least = passes(one, other, 0, period)
                             ? 0
                             : std::min({fold(*this, one), fold(*this, other), length - span});
  return {least, span};
}

TapTable Sampling::taps(std::int64_t from, std::int64_t count, std::int64_t domain_start) const {
  TapTable table{.width = width(), .first = std::vector<std::int64_t>(count)};
  const auto [begin, end] = inside(from + count);
  table.begin = std::max<std::int64_t>(begin - from, 0);
  table.end = std::max<std::int64_t>(end - from, 0);
  if (blends()) table.weights.resize(count * table.width);
  for (std::int64_t i = 0; i < count; ++i) {
    const double at = position(from + i);
    const Position low = kernel_start(*this, at) - smoothed_before(*this);
    const Position first =
        extends ? fold(*this, low) : std::clamp<Position>(low, 0, length - table.width);
    table.first[i] = first - domain_start + (first < domain_start ? length : 0);
    if (!blends() || i < table.begin || i >= table.end) continue;
    Window(*this, first, std::span(table.weights).subspan(i * table.width, table.width))
        .interpolate(at);
  }
  return table;
}

bool Resample::blends() const { return std::ranges::any_of(samplings, &Sampling::blends); }

std::optional<Axis> Resample::long_axis() const {
  for (const Axis axis : kResampleOrder) {
    if (along(axis).width() > kMostTaps) return axis;
  }
  return std::nullopt;
}

std::string Resample::describe() const {
  return fmt::format("resampling, taps z={} y={} x={}{}", along(kZ).width(), along(kY).width(),
                     along(kX).width(), argmax ? ", argmax along c" : "");
}

Traits Resample::traits() const {
  Traits traits;
  double samples = 1;
  for (const Sampling& sampling : samplings) samples *= static_cast<double>(sampling.length);
  for (const Sampling& sampling : samplings) {
    const double step = std::max(std::abs(sampling.step), 1e-3);
    const auto taps = static_cast<double>(sampling.width());
    traits.operations += 2 * taps / std::max(step, 1.0);
    // The tables of taps, which count only in an image that is mostly one line.
    traits.scratch += 8 * (1 + taps) * static_cast<double>(sampling.length) / step / samples;
  }
  return traits;
}

std::optional<Box> Resample::domain_for(const Box& box) const {
  Box domain = box;
  for (const Axis axis : kResampleOrder) {
    const auto [first, count] = along(axis).needed(box.start[axis], box.shape[axis]);
    domain.start[axis] = first;
    domain.shape[axis] = count;
  }
  if (argmax) domain.shape[kC] = channels;
  return domain;
}

bool Resample::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  if (!std::ranges::all_of(samplings, is_sound)) return false;
  const std::optional<Axis> alone = long_axis();
  for (const Axis axis : kResampleOrder) {
    const bool stays = along(axis).is_identity() && result.shape[axis] == domain[axis];
    if (along(axis).length != domain[axis] || (alone && axis != alone && !stays)) return false;
  }
  return tables.empty() && load.outputs.size() == 1 && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && load.type() == type && result.type == type &&
         (is_float(type) || !(blends() || argmax)) && !(argmax && (alone || channels < 1)) &&
         channels == domain[kC] && result.shape[kC] == (argmax ? 1 : channels) &&
         result.shape[kT] == domain[kT];
}

}  // namespace voxmill::pattern
