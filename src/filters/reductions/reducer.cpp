#include "filters/reductions/reducer.hpp"

#include <fmt/core.h>

#include <limits>

#include "filters/declare.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::reductions {
namespace {

using expr::Order;

constexpr std::int64_t kTopBit = std::numeric_limits<std::int64_t>::min();

/// NaN has the largest key in either order, so the least key leaves it out.
Tally first_in(Order order, const Value& sample) {
  const Value key = to_key(sample, order);
  // Folds are signed, which 64-bit keys become by flipping their top bit.
  return {Kind::min, size_of(key.type()) < 8 ? key : reinterpret(key, PixelType::int64) ^ kTopBit};
}

Value sample_from(const Value& folded, PixelType type, Order order) {
  const Value bits = size_of(type) < 8 ? folded : folded ^ kTopBit;
  return from_key(reinterpret(bits, expr::key_type(type)), type, order);
}

Value append(std::vector<Image>& inputs, const Image& image) {
  inputs.push_back(image);
  return expr::input(static_cast<int>(inputs.size()) - 1, image.dtype());
}

}  // namespace

Image column(const Image& table, std::int64_t x) {
  ImageInfo info = table.info();
  info.axes.set(kX, false);
  info.shape[kX] = 1;
  graph::View view;
  view.start[kX] = x;
  return graph::viewed(std::move(info), table, view);
}

Image look_up(Look kind, const Image& table, ImageInfo info, const std::vector<Image>& inputs,
              const Value& key) {
  const bool searches = kind != Look::entry;
  const Value typed = convert(key, searches ? PixelType::int64 : PixelType::int32);
  const Shape domain = info.shape;
  info.type = searches ? PixelType::int32 : table.dtype();
  return graph::operate(std::move(info),
                        std::make_shared<pattern::Lookup>(kind, table.info().shape), domain, inputs,
                        {&typed, 1}, {table});
}

Reducer::Reducer(std::string_view step, const Image& image, const std::optional<Axes>& axes,
                 const std::optional<Image>& mask)
    : over_(axes.value_or(kSpatialAxes) | Axes{kY, kX}), per_sample_{image} {
  const ImageInfo& info = image.info();
  if (axes && (over_ & (info.axes | Axes{kY, kX})) != over_) {
    refuse(step, "axes", fmt::format("\"{}\"", axes->letters()),
           fmt::format("among the image's, \"{}\"", info.axes.letters()));
  }
  if (sample_count(info.shape) == 0) {
    throw ValueError(fmt::format("{}: the image is {} and so has no voxels", step,
                                 to_text(info.shape, info.axes)));
  }
  for (const Axis axis : kAllAxes) {
    if (over_.has(axis)) {
      group_size_ *= info.shape[axis];
    } else {
      groups_.axes.set(axis, info.axes.has(axis));
      groups_.shape[axis] = info.shape[axis];
    }
  }
  if (!mask) return;
  if (graph::common_grid(step, std::array{image, *mask}).shape != info.shape) {
    refuse(step, "mask", to_text(mask->info().shape, mask->axes()),
           fmt::format("no larger than the image, which is {}", to_text(info.shape, info.axes)));
  }
  counted_ = convert(see(*mask), PixelType::boolean);
}

Value Reducer::masked(const Value& value, const Value& otherwise) const {
  return counted_ ? select(*counted_, value, otherwise) : value;
}

std::vector<Value> Reducer::fold(const std::vector<Tally>& tallies) {
  std::vector<Tally> counted = tallies;
  for (auto& [kind, value] : counted) value = masked(value, pattern::neutral(kind));
  return fold(counted, per_sample_[0].info().shape, per_sample_, over_);
}

std::vector<Value> Reducer::fold(const std::vector<Tally>& tallies, std::int64_t length) {
  return fold(tallies, rows(length).shape, per_group_, {});
}

std::vector<Value> Reducer::fold(const std::vector<Tally>& tallies, const Shape& shape,
                                 const std::vector<Image>& inputs, Axes over) {
  pattern::Fold pattern{.over = over};
  std::vector<Value> values;
  for (const auto& [kind, value] : tallies) {
    pattern.kinds.push_back(kind);
    values.push_back(value);
  }
  const Image folded = graph::fold(shape, inputs, values, std::move(pattern));
  for (std::int64_t x = 0; Value & value : values) value = read(column(folded, x++));
  return values;
}

Image Reducer::histogram(const Value& bin, std::int64_t bins) const {
  const Value counted = is_masked() ? masked(convert(bin, PixelType::int32), -1) : bin;
  return graph::histogram(per_sample_[0].info().shape, per_sample_, counted, {over_, bins});
}

std::vector<Value> Reducer::share(const std::vector<Value>& values) {
  // One table takes one pass, however many values it has.
  Value entry = values[0];
  for (std::size_t x = 1; x < values.size(); ++x) {
    entry = select(expr::index(kX) == x, values[x], entry);
  }
  const Image shared = table(entry, std::ssize(values));
  std::vector<Value> seen;
  seen.reserve(values.size());
  for (std::int64_t x = 0; x < std::ssize(values); ++x) {
    seen.push_back(see(column(shared, x)));
  }
  return seen;
}

Value Reducer::see(const Image& image) { return append(per_sample_, image); }

Value Reducer::read(const Image& results) { return append(per_group_, results); }

Image Reducer::map(const Value& value) const { return graph::map(voxels(), per_sample_, value); }

Image Reducer::map(Look kind, const Image& table, const Value& key) const {
  return look_up(kind, table, voxels(), per_sample_, key);
}

Image Reducer::operate(pattern::SharedOperator pattern, PixelType type, const Value& value,
                       const Image& table) const {
  ImageInfo info = voxels();
  info.type = type;
  return graph::operate(info, std::move(pattern), info.shape, per_sample_, {&value, 1}, {table});
}

Image Reducer::result(const Value& value) const { return graph::map(groups_, per_group_, value); }

Image Reducer::table(const Value& value, std::int64_t length) const {
  return graph::map(rows(length), per_group_, value);
}

Image Reducer::table(Look kind, const Image& source, const Value& key, std::int64_t length) const {
  return look_up(kind, source, rows(length), per_group_, key);
}

ImageInfo Reducer::voxels() const {
  ImageInfo info = per_sample_[0].info();
  info.labels = false;
  return info;
}

ImageInfo Reducer::rows(std::int64_t length) const {
  ImageInfo info = groups_;
  info.axes.set(kX, true);
  info.shape[kX] = length;
  return info;
}

std::vector<Tally> Extremes::tallies(const Value& sample) {
  return {first_in(Order::ascending, sample), first_in(Order::descending, sample)};
}

Extremes::Extremes(const std::vector<Value>& folded, PixelType type)
    : min(sample_from(folded[0], type, Order::ascending)),
      max(sample_from(folded[1], type, Order::descending)) {}

}  // namespace voxmill::reductions
