#include "filters/reductions/bins.hpp"

#include <tuple>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::reductions {
namespace {

PixelType float_for(PixelType type) { return is_float(type) ? type : PixelType::float64; }

Value edge_at(const Value& position, const Value& origin, const Value& step, const Value& grow,
              PixelType type) {
  return convert((convert(position, step.type()) * step + origin) * grow, type);
}

}  // namespace

Extremes finite_extremes(Reducer& reducer) {
  const Value x = reducer.sample();
  const Value finite = is_float(x.type()) ? select(is_finite(x), x, expr::kNan) : x;
  return {reducer.fold(Extremes::tallies(finite)), x.type()};
}

Value bit_length(const Value& number) {
  const expr::Format format(PixelType::float64);
  const Value field =
      reinterpret(convert(number, format.type), format.bits) >> format.fraction_bits;
  return convert(field - (format.bias - 1), number.type());
}

PixelType exact_float(PixelType type) {
  return type == PixelType::float32 || size_of(type) <= 2 ? PixelType::float32 : PixelType::float64;
}

Bins::Bins(const Value& low, const Value& high, int count, PixelType samples)
    : count_(count), edge_type_(float_for(samples)) {
  const PixelType type = float_for(low.type());
  const Value first = convert(low, type);
  const Value last = convert(high, type);
  // A single value gets a range of width 1, and no value at all the range from 0 to 1.
  const Value start = select(first < last, first, select(is_nan(first), 0, first - 0.5));
  high_ = select(first < last, last, select(is_nan(first), 1, last + 0.5));
  shrink_ = select(is_finite((high_ - start) * 2), expr::constant(type, 1), 0.25);
  origin_ = start * shrink_;
  step_ = (high_ * shrink_ - origin_) / expr::parameter(type, count);
}

Value Bins::edge(const Value& position) const {
  return select(position == expr::parameter(position.type(), count_), convert(high_, edge_type_),
                edge_at(position, origin_, step_, 1 / shrink_, edge_type_));
}

Image Bins::counts(Reducer& reducer) const {
  const auto shared = reducer.share({origin_, -origin_, step_, shrink_, 1 / shrink_, high_});
  const auto& [origin, offset, step, shrink, grow, high] =
      std::tie(shared[0], shared[1], shared[2], shared[3], shared[4], shared[5]);
  // Division finds the nearest edge, and a comparison with that edge's exact value the bin.
  const Value x = convert(reducer.sample(), edge_type_);
  const Value steps = fma(convert(x, step.type()), shrink, offset) / step;
  const Value nearest =
      min(convert(steps, PixelType::int32), expr::parameter(PixelType::int32, count_ - 1));
  const Value is_below = x < edge_at(nearest, origin, step, grow, edge_type_);
  const Value bin = select(is_below, nearest - 1, nearest);
  return reducer.histogram(select(x <= convert(high, edge_type_), bin, -1), count_);
}

}  // namespace voxmill::reductions
