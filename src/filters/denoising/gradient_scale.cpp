#include "filters/denoising/gradient_scale.hpp"

#include "filters/reductions/limbs.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/graph/operators/stencil_sums.hpp"

namespace voxmill::denoising {
namespace {

using expr::Value;
using reductions::FloatSum;
using reductions::real;
using reductions::Reducer;

Image scale_for(const Image& image, Axes axes, PixelType work) {
  // The squares along four axes, in a block of 16, and a bit to spare.
  constexpr int kBitsOfSum = 7;
  Reducer reducer("diffuse", image, axes);
  const Value x = reducer.sample();
  const Value finite = is_float(x.type()) ? select(abs(x) < expr::kInfinity, x, expr::kNan) : x;
  const reductions::Extremes extremes(reducer.fold(reductions::Extremes::tallies(finite)),
                                      x.type());
  const int bits = (FloatSum::headroom(reducer.group_size()) - kBitsOfSum) / 2;
  const Value span = real(extremes.max) - real(extremes.min);
  return reducer.result(convert(reductions::scale_below(span, bits, work), work));
}

}  // namespace

GradientScale::GradientScale(const Image& image, const Scope& scope, const Spacing& spacing,
                             PixelType work)
    : axes_(scope.letters()),
      spacing_(spacing),
      work_(work),
      scale_(scale_for(image, axes_, work)) {}

Image GradientScale::into(double numerator, const Image& field) const {
  const auto at = [&](Axis axis, int side) {
    return convert(expr::input(0, field.dtype(), along(axis, side)), work_);
  };
  auto sums = std::make_shared<pattern::StencilSums>();
  Value squares = expr::constant(work_, 0);
  for (const Axis axis : axes_.list()) {
    const Value factor = expr::input(1, work_) * expr::parameter(work_, spacing_.weights[axis]);
    const Value rise = (at(axis, 1) - at(axis, -1)) * factor;
    squares = fma(rise, rise, squares);
    sums->reach[axis] = 1;
  }
  squares = select(squares < expr::kInfinity, squares, 0);
  sums->shape = field.info().shape;
  sums->axis = axes_.has(kZ) && sums->shape[kZ] >= pattern::StencilSums::kBlock ? kZ : kY;
  const ImageInfo blocks{work_, sums->result_shape(), field.axes()};

  Reducer reducer("diffuse",
                  graph::operate(blocks, sums, sums->shape, {field, scale_}, {&squares, 1}), axes_);
  std::vector<reductions::Tally> tallies;
  const FloatSum sum(reducer.sample(), work_ == PixelType::float32 ? 60 : 90, reducer.group_size(),
                     tallies);
  const Value total = sum.total(reducer.fold(tallies));
  const double voxels = static_cast<double>(sample_count(sums->shape)) /
                        static_cast<double>(sample_count(scale_.info().shape));
  // The differences span two voxels.
  const Value mean = total / expr::parameter(PixelType::float64, 4 * voxels);
  const Value ratio =
      expr::parameter(PixelType::float64, numerator) / sqrt(mean) * real(reducer.read(scale_));
  const Value held = convert(ratio, work_);
  return reducer.result(select(held < expr::kInfinity, held, 0));
}

}  // namespace voxmill::denoising
