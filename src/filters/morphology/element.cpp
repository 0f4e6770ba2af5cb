#include "filters/morphology/element.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "filters/separable.hpp"

namespace voxmill::morphology {
namespace {

using expr::Value;
using pattern::Chord;

constexpr double kMostRows = 1 << 20;
// A tap of a distance costs about as much as this many rows of a ball.
constexpr double kRowsPerTap = 20;

double row_count(const Reach& reach) {
  return static_cast<double>(reach.size(kT) * reach.size(kZ)) * static_cast<double>(reach.size(kY));
}

// The farthest offset along an axis of `length` at which a box or a ball can meet something new.
std::int64_t farthest(std::int64_t length, Border border) {
  if (border == Border::reflect || border == Border::mirror) return 2 * length;
  return border == Border::constant ? length : length - 1;
}

Image operate(const Image& image, pattern::SharedOperator pattern) {
  ImageInfo info = image.info();
  info.labels = false;
  return graph::operate(std::move(info), std::move(pattern), image, image.dtype());
}

}  // namespace

Element::Element(std::string_view step, const Image& image, const MorphologyOptions& options)
    : scope_(step, image, options.axes), radius_(options.radius) {
  const Footprint::Kind kind = options.footprint.kind;
  if (kind != Footprint::array && !options.size) ball_.emplace(scope_, options.radius);
  is_ball_ = kind == Footprint::ball && ball_ &&
             scope_.by_axis("origin", options.origin) == std::array<int, kAxisCount>{};
  if (is_ball_) {
    for (const Axis axis : scope_.axes()) window_.before[axis] = ball_->reach(axis);
    window_.after = window_.before;
  } else {
    window_ = scope_.window(options);
  }
  choose_border(options.mode);
  if (options.mode == Border::constant) {
    scope_.border_key(Border::constant, options.cval, expr::Order::ascending);
    cval_ = options.cval;
  }
  if (!window_.is_box()) return;
  const Shape& shape = image.info().shape;
  for (const Axis axis : scope_.axes()) {
    const std::int64_t limit = sample_count(shape) == 0 ? 0 : farthest(shape[axis], border_);
    window_.before[axis] = std::min(window_.before[axis], limit);
    window_.after[axis] = std::min(window_.after[axis], limit);
  }
  is_ball_ = is_ball_ && ball_->reach(kX, window_.after) < window_.after[kX];
}

// With any offset, a box or a centred ball holds all between that and its own voxel. So it holds
// the edge that `nearest` repeats, and if it is centred, each sample that would be reflected.
void Element::choose_border(const std::optional<Border>& mode) {
  const bool reflects = mode == Border::reflect || mode == Border::mirror;
  const bool may_repeat = window_.is_box() && (!mode || (reflects && window_.is_centred()));
  border_ = may_repeat ? Border::nearest : mode.value_or(Border::constant);
}

Image Element::extreme(const Image& image, expr::Order order, Facing facing) const {
  const PixelType type = image.dtype();
  const double losing = order == expr::Order::ascending ? -HUGE_VAL : HUGE_VAL;
  const std::uint64_t outside =
      cval_ || is_float(type) ? expr::key_of(type, cval_.value_or(losing), order) : 0;
  return on_keys(image, order, [&](const Image& keys) {
    return largest(keys, facing, outside, type == PixelType::boolean);
  });
}

Image Element::largest(const Image& keys, Facing facing, std::uint64_t outside,
                       bool is_binary) const {
  if (border_ != Border::constant) outside = 0;
  if (window_.is_box() && !is_ball_) return over_box(keys, facing, outside);
  if (is_ball_) {
    std::int64_t taps = 0;
    for (const Axis axis : scope_.axes()) taps += window_.size(axis);
    if (is_binary && row_count(window_) > kRowsPerTap * static_cast<double>(taps)) {
      return by_distance(keys, outside);
    }
  }
  auto dilation = std::make_shared<pattern::Dilation>();
  dilation->type = keys.dtype();
  dilation->is_binary = is_binary;
  dilation->chords = chords(facing);
  dilation->border = border_;
  dilation->outside = outside;
  return operate(keys, std::move(dilation));
}

Image Element::over_box(const Image& keys, Facing facing, std::uint64_t outside) const {
  pattern::Lines filter{pattern::Lines::Kind::maximum, keys.dtype(), {{}}, border_, outside};
  for (const Axis axis : scope_.axes()) {
    const std::int64_t before = (facing == Facing::given ? window_.before : window_.after)[axis];
    pattern::Window& window = filter.terms[0][axis];
    window.radius = std::max(window_.before[axis], window_.after[axis]);
    if (window_.before[axis] == window_.after[axis]) continue;
    window.weights = centred(std::vector(window_.size(axis), 1.0), before);
  }
  return graph::lines(keys, std::move(filter));
}

// A ball meets a mask where the squared distance to it is small enough, and that is separable.
Image Element::by_distance(const Image& keys, std::uint64_t outside) const {
  constexpr PixelType kType = PixelType::float64;
  Image nearness = graph::map(
      keys, [](const Value& key) { return select(key == 0, expr::constant(kType, -HUGE_VAL), 0); });
  for (const Axis axis : pattern::kLineOrder) {
    if (window_.after[axis] == 0) continue;
    std::vector<pattern::Envelope::Tap> taps;
    for (Index at{}; at[axis] <= window_.after[axis]; ++at[axis]) {
      const double part = static_cast<double>(at[axis]) / ball_->radius(axis);
      taps.push_back({at, expr::sample_bits(kType, 0 - part * part)});
      if (at[axis] > 0) taps.emplace_back(taps.back()).offset[axis] = -at[axis];
    }
    nearness = envelope(nearness, std::move(taps), border_,
                        expr::sample_bits(kType, outside == 0 ? -HUGE_VAL : 0));
  }
  return graph::map(nearness, [&](const Value& value) {
    return convert(value >= expr::parameter(kType, -ball_->limit()), keys.dtype());
  });
}

std::vector<Chord> Element::chords(Facing facing) const {
  std::vector<Chord> chords;
  if (is_ball_) {
    if (row_count(window_) > kMostRows) {
      refuse(scope_.step(), "radius", to_text(Converter<Lengths>::to_argument(radius_)),
             fmt::format("small enough for a ball in a box of {} rows", kMostRows));
    }
    Offsets rows = window_;
    rows.before[kX] = rows.after[kX] = 0;
    rows.for_each([&](const Index& row) {
      const std::int64_t half = std::min(ball_->reach(kX, row), window_.after[kX]);
      if (half >= 0) chords.push_back({{row[kT], row[kZ], row[kY], -half}, 2 * half + 1});
    });
    return chords;
  }
  Index next{0, 0, 0, 0, 1};
  window_.for_each([&](const Index& offset) {
    if (offset != next) chords.push_back({offset, 0});
    ++chords.back().length;
    next = offset;
    ++next[kX];
  });
  if (facing == Facing::given) return chords;
  std::ranges::reverse(chords);
  for (Chord& chord : chords) {
    chord.start = {-chord.start[kT], -chord.start[kZ], -chord.start[kY], 1 - chord.end()};
  }
  return chords;
}

Image envelope(const Image& image, std::vector<pattern::Envelope::Tap> taps, Border border,
               std::uint64_t outside) {
  auto envelope = std::make_shared<pattern::Envelope>();
  envelope->type = image.dtype();
  envelope->taps = std::move(taps);
  envelope->border = border;
  envelope->outside = outside;
  return operate(image, std::move(envelope));
}

Image excess(const Image& a, const Image& b) {
  const PixelType type = a.dtype();
  const Value high = expr::input(0, type);
  const Value low = expr::input(1, type);
  if (type == PixelType::boolean) return graph::map(a.info(), {a, b}, high & !low);
  if (a.info().labels) return graph::map(a.info(), {a, b}, select(low == 0, high, 0));
  if (is_float(type)) return graph::map(a.info(), {a, b}, select(high <= low, 0, high - low));
  return graph::map(a.info(), {a, b}, reinterpret(max(high, low) - low, expr::key_type(type)));
}

}  // namespace voxmill::morphology
