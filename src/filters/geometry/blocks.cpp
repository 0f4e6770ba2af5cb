#include "filters/geometry/blocks.hpp"

#include <cmath>

#include "core/grid.hpp"
#include "filters/voxelwise/widening.hpp"
#include "filters/windows.hpp"
#include "voxmill/graph/operators/project.hpp"

namespace voxmill {
namespace {

using expr::Order;
using expr::Value;
using pattern::Project;
using Kind = Project::Kind;

constexpr PixelType kWide = PixelType::float64;

// Fewer results than this cannot keep a device busy, so their blocks are reduced in parts first.
constexpr std::int64_t kFewResults = 1 << 15;
constexpr std::int64_t kPart = 64;
// A line along x is shared out anyway, and is held whole.
constexpr std::int64_t kPartOfLine = 4096;

class Blocks {
 public:
  Blocks(const Image& image, const Shape& block) : image_(image), block_(block) {}

  Value sample() const { return expr::input(0, image_.dtype()); }

  /// Reduces `value`, in which input 0 is the image and input 1 is `other`.
  Image reduce(Kind kind, Value value, const std::optional<Image>& other = {}) const {
    std::vector<Image> inputs{image_};
    if (other) inputs.push_back(*other);
    const auto step = [&](Axis axis, std::int64_t end, std::int64_t block) {
      const auto project = std::make_shared<Project>();
      std::tie(project->kind, project->type, project->axis) = std::tuple(kind, value.type(), axis);
      std::tie(project->end, project->block) = std::pair(end, block);
      ImageInfo info = inputs[0].info();
      info.type = project->total_type();
      info.shape[axis] = divide_up(end, block);
      inputs = {graph::operate(info, project, inputs[0].info().shape, inputs, {&value, 1})};
      value = expr::input(0, info.type);
      if (kind != Kind::sum) kind = Kind::maximum;
    };
    for (const Axis axis : kAllAxes) {
      if (block_[axis] == 1 && axis != longest()) continue;
      const Shape shape = inputs[0].info().shape;
      std::int64_t end = shape[axis] / block_[axis] * block_[axis];
      const bool is_whole = end == block_[axis] && axis != kC;
      const std::int64_t part = axis == kX ? kPartOfLine : kPart;
      const bool has_parts = axis == kX || sample_count(shape) / shape[axis] < kFewResults;
      for (; is_whole && has_parts && end > 2 * part; end = divide_up(end, part))
        step(axis, end, part);
      step(axis, end, is_whole ? end : block_[axis]);
    }
    return inputs[0];
  }

  Axis longest() const {
    return static_cast<Axis>(std::ranges::max_element(block_) - block_.begin());
  }

 private:
  const Image& image_;
  Shape block_;
};

/// An expression, and the images that its inputs stand for.
struct Formula {
  std::vector<Image> inputs;
  Value value;
};

Formula extreme(const Blocks& blocks, PixelType type, Order order) {
  const Image keys =
      blocks.reduce(order == Order::ascending ? Kind::maximum : Kind::minimum, blocks.sample());
  return {{keys}, from_key(expr::input(0, keys.dtype()), type, order)};
}

// An integer of less than 32 bits as one of 32, which gets totals of 64.
Value with_room(const Value& sample, std::int64_t count) {
  const bool is_tight = size_of(sample.type()) < 4 && count > 1 << 16;
  return is_tight ? convert(sample, integer_type(4, is_signed(sample.type()))) : sample;
}

Formula argmax(const Blocks& blocks, PixelType type, std::int64_t count) {
  if (count == 1) return {{}, expr::constant(PixelType::int32, 0)};
  if (size_of(type) <= 4 && count <= std::int64_t{1} << 32) {
    const Image found = blocks.reduce(Kind::argmax, with_room(blocks.sample(), count));
    const PixelType half = integer_type(size_of(found.dtype()) / 2, false);
    return {{found}, reinterpret(~expr::input(0, found.dtype()), half)};
  }
  // A key and a position do not fit one total, so a second pass looks for the largest key.
  const Value sample = is_float(type) ? blocks.sample() + 0 : blocks.sample();
  const Value is_largest = to_key(sample) == expr::input(1, expr::key_type(type));
  const Value position = reinterpret(expr::index(blocks.longest()), PixelType::uint64);
  const Image found = blocks.reduce(Kind::maximum, select(is_largest, ~position, 0),
                                    blocks.reduce(Kind::maximum, sample));
  return {{found}, ~expr::input(0, PixelType::uint64)};
}

Formula float_sum(const Blocks& blocks) {
  const Value sample = blocks.sample();
  return {{blocks.reduce(Kind::sum, is_float(sample.type()) ? sample : convert(sample, kWide))},
          expr::input(0, kWide)};
}

double sum_bits(PixelType type, std::int64_t count) {
  return 8 * size_of(type) + std::log2(static_cast<double>(count));
}

Formula integer_sum(const Blocks& blocks, PixelType type, std::int64_t count) {
  const Image sums = blocks.reduce(Kind::sum, with_room(blocks.sample(), count));
  const Value sum = expr::input(0, sums.dtype());
  if (sum_bits(type, count) <= 64) return {{sums}, sum};
  return {{sums, float_sum(blocks).inputs[0]}, voxelwise::saturated(sum, expr::input(1, kWide))};
}

PixelType result_type(Projection method, PixelType type, std::int64_t count) {
  if (method == Projection::argmax)
    return count <= std::int64_t{1} << 31 ? PixelType::int32 : PixelType::int64;
  if (method == Projection::mean) return Precision(type, {}, false).result;
  if (method != Projection::sum || is_float(type)) return type;
  return integer_type(8, is_signed(type) || type == PixelType::boolean);
}

Formula formula_for(const Image& image, const Shape& block, Projection method) {
  if (sample_count(image.info().shape) == 0) return {{}, expr::constant(kWide, 0)};
  const PixelType type = image.dtype();
  const std::int64_t count = sample_count(block);
  const Blocks blocks(image, block);
  if (method == Projection::max) return extreme(blocks, type, Order::ascending);
  if (method == Projection::min) return extreme(blocks, type, Order::descending);
  if (method == Projection::argmax) return argmax(blocks, type, count);
  const bool is_exact =
      !is_float(type) && (method == Projection::sum || sum_bits(type, count) <= 64);
  Formula sum = is_exact ? integer_sum(blocks, type, count) : float_sum(blocks);
  if (method == Projection::mean)
    sum.value = convert(sum.value, kWide) / expr::parameter(kWide, static_cast<double>(count));
  return sum;
}

}  // namespace

Image reduce_blocks(const Image& image, ImageInfo info, const Shape& block, Projection method,
                    std::optional<PixelType> dtype) {
  const PixelType own = result_type(method, image.dtype(), sample_count(block));
  const PixelType type = dtype.value_or(own);
  if (method != Projection::max && method != Projection::min)
    info.labels = method == Projection::argmax && !info.axes.has(kC) && image.axes().has(kC);
  info.labels &= type == own || !is_float(type);
  const Formula formula = formula_for(image, block, method);
  return graph::map(std::move(info), formula.inputs, convert(formula.value, type));
}

}  // namespace voxmill
