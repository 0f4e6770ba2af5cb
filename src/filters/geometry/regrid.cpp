#include "filters/geometry/regrid.hpp"

#include <utility>

#include "filters/geometry/gather.hpp"
#include "graph/header.hpp"

namespace voxmill {
namespace {

using pattern::Resample;
using pattern::Sampling;

Image with_t_and_z_swapped(const Image& image) {
  ImageInfo info = image.info();
  std::swap(info.shape[kT], info.shape[kZ]);
  info.axes = info.axes | Axes{kT, kZ};
  return graph::viewed(std::move(info), image, {.from = {kZ, kT, kY, kX, kC}});
}

// Applies one sampling after another, in as few nodes as can hold them.
class Chain {
 public:
  Chain(Image image, PixelType work, double cval)
      : image_(std::move(image)), work_(work), cval_(cval), shape_(image_.info().shape) {}

  void add(Axis axis, const Sampling& sampling, std::int64_t count) {
    if (sampling.is_identity() && count == sampling.length) return;
    if (node_ && (sampling.width() > Resample::kMostTaps || node_->long_axis())) finish();
    if (!node_) start();
    node_->along(axis) = sampling;
    shape_[axis] = count;
  }

  /// The result has the shape so far, and otherwise `info`.
  Image finish(std::optional<ImageInfo> info = {}) {
    if (!info) (info = image_.info())->shape = shape_;
    info->type = work_;
    image_ = node_ ? graph::operate(*info, std::move(node_), image_, work_)
                   : graph::map(*info, {image_}, convert(expr::input(0, image_.dtype()), work_));
    return image_;
  }

 private:
  void start() {
    node_ = std::make_shared<Resample>();
    node_->type = work_;
    node_->channels = shape_[kC];
    node_->outside = expr::sample_bits(work_, cval_);
    for (const Axis axis : pattern::kResampleOrder) node_->along(axis).length = shape_[axis];
  }

  Image image_;
  PixelType work_;
  double cval_;
  Shape shape_;
  std::shared_ptr<Resample> node_;
};

// The operator has no t, so time stands in for z.
Image sample_time(const Image& image, const Sampling& sampling, std::int64_t count, PixelType work,
                  double cval) {
  if (sampling.is_identity() && count == sampling.length) return image;
  Chain chain(with_t_and_z_swapped(image), work, cval);
  chain.add(kZ, sampling, count);
  return with_t_and_z_swapped(chain.finish());
}

// The part of a grid that lies inside the image, and the way from that to all of it.
std::pair<Regrid, Regrid> split_at_edges(const Regrid& grid) {
  Regrid inside = grid;
  Regrid padded = grid;
  for (const Axis axis : pattern::kLineOrder) {
    const auto [begin, end] = grid.samplings[axis].inside(grid.info.shape[axis]);
    inside.info.shape[axis] = end - begin;
    inside.samplings[axis].start = grid.samplings[axis].position(begin);
    padded.samplings[axis] = {.length = end - begin, .start = -static_cast<double>(begin)};
  }
  return {inside, padded};
}

}  // namespace

Regrid::Regrid(const ImageInfo& image) : info(image) {
  for (const Axis axis : pattern::kLineOrder) samplings[axis].length = image.shape[axis];
}

void Regrid::place(Axis axis, std::int64_t count, double start, double step) {
  info.header = header_after(info, axis, count, start, step);
  info.shape[axis] = count;
  samplings[axis].start = start;
  samplings[axis].step = step;
  if (axis == kT) info.geometry.time_step *= step;
  if (axis == kT || !info.geometry.calibrated()) return;
  for (auto& row : info.geometry.affine) {
    row[3] += row[column_of(axis)] * start;
    row[column_of(axis)] *= step;
  }
}

Affine Regrid::map() const {
  Affine map = kIdentity;
  for (const Axis axis : kSpatialAxes.list()) {
    map[column_of(axis)][column_of(axis)] = samplings[axis].step;
    map[column_of(axis)][3] = samplings[axis].start;
  }
  return map;
}

Image Regrid::sample(const Image& image, PixelType work, double cval) const {
  checked_bytes(work, info.shape);
  if (sample_count(image.info().shape) == 0 || sample_count(info.shape) == 0)
    return graph::map(info, {}, expr::parameter(work, cval));

  // A later node would blend what an earlier one put outside, so then that is added last.
  const auto is_long = [](const Sampling& one) { return one.width() > Resample::kMostTaps; };
  if (samplings[kT].blends() || std::ranges::any_of(samplings, is_long) ||
      (!samplings[kT].is_identity() && std::ranges::any_of(samplings, &Sampling::blends))) {
    const auto [inside, padded] = split_at_edges(*this);
    if (inside.info.shape != info.shape)
      return padded.sample(inside.sample(image, work, cval), work, cval);
  }
  Chain chain(sample_time(image, samplings[kT], info.shape[kT], work, cval), work, cval);
  for (const Axis axis : pattern::kResampleOrder)
    chain.add(axis, samplings[axis], info.shape[axis]);
  return chain.finish(info);
}

Image Regrid::vote(std::string_view step, const Image& image, Interpolator how, double cval) const {
  Regrid frames(image.info());
  frames.info.shape[kT] = info.shape[kT];
  frames.samplings[kT] = samplings[kT];
  how.along[kT] = Interpolation::nearest;
  return gather(step, frames.sample(image, image.dtype(), cval), info, {.map = map(), .cval = cval},
                how);
}

}  // namespace voxmill
