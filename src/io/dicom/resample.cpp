// Uneven slices, interpolated by their true positions.
#include <algorithm>
#include <cmath>

#include "core/copy.hpp"
#include "io/dicom/source.hpp"
#include "runtime/chunks.hpp"

namespace voxmill::io::dicom {
namespace {

// Slices that are decoded whole are decoded again for each chunk that they bound.
constexpr std::int64_t kChunkSlices = 8;

template <class From, class To>
void blend(const Buffer& below, const Buffer& above, double weight, const Buffer& to) {
  for (std::int64_t y = 0; y < to.shape[kY]; ++y) {
    for (std::int64_t c = 0; c < to.shape[kC]; ++c) {
      const Index row{0, 0, y, 0, c};
      const From* const a = below.data<From>(row);
      const From* const b = above.data<From>(row);
      To* const result = to.data<To>(row);
      for (std::int64_t x = 0; x < to.shape[kX]; ++x) {
        const auto low = static_cast<double>(a[x * below.strides[kX]]);
        const auto high = static_cast<double>(b[x * above.strides[kX]]);
        result[x * to.strides[kX]] =
            static_cast<To>(weight == 0 ? low : low + weight * (high - low));
      }
    }
  }
}

class Resampled final : public graph::Source {
 public:
  Resampled(std::shared_ptr<const graph::Source> source, std::vector<double> depths, ImageInfo info,
            PixelType type)
      : source_(std::move(source)),
        depths_(std::move(depths)),
        info_(std::move(info)),
        type_(type) {}

  std::optional<Shape> chunk() const override {
    std::optional<Shape> shape = source_->chunk();
    if (shape) (*shape)[kZ] = std::min<std::int64_t>(kChunkSlices, std::lround(depths_.back()) + 1);
    return shape;
  }

  Buffer read(const Box& box) const override {
    Box needed = box;
    needed.start[kZ] = taps_at(box.start[kZ]).below;
    needed.shape[kZ] = taps_at(box.end(kZ) - 1).above + 1 - needed.start[kZ];
    const Buffer slices = runtime::BoxReader().read(*source_, info_, needed);
    Buffer pixels = allocate_host(type_, box.shape);
    in_parallel(box.shape[kT] * box.shape[kZ], [&](std::int64_t k) {
      const auto slice = [&](const Buffer& of, std::int64_t z) {
        return of.crop(
            {{k / box.shape[kZ], z}, {1, 1, box.shape[kY], box.shape[kX], box.shape[kC]}});
      };
      const Taps taps = taps_at(box.start[kZ] + k % box.shape[kZ]);
      const Buffer below = slice(slices, taps.below - needed.start[kZ]);
      const Buffer above = slice(slices, taps.above - needed.start[kZ]);
      const Buffer to = slice(pixels, k % box.shape[kZ]);
      if (info_.labels) return copy_samples_serially(taps.weight < 0.5 ? below : above, to);
      with_sample(slices.type, [&]<class From>(From) {
        blend<From, std::conditional_t<std::is_same_v<From, double>, double, float>>(
            below, above, taps.weight, to);
      });
    });
    return pixels;
  }

 private:
  struct Taps {
    std::int64_t below;
    std::int64_t above;
    double weight;
  };

  Taps taps_at(std::int64_t z) const {
    const auto depth = static_cast<double>(z);
    const std::int64_t below = std::ranges::upper_bound(depths_, depth) - depths_.begin() - 1;
    if (depths_[below] == depth) return {below, below, 0};
    return {below, below + 1, (depth - depths_[below]) / (depths_[below + 1] - depths_[below])};
  }

  std::shared_ptr<const graph::Source> source_;
  std::vector<double> depths_;
  ImageInfo info_;
  PixelType type_;
};

}  // namespace

std::shared_ptr<const graph::Source> resampled(std::shared_ptr<const graph::Source> source,
                                               std::vector<double> depths, ImageInfo& info) {
  ImageInfo uneven = info;
  info.shape[kZ] = std::lround(depths.back()) + 1;
  if (!info.labels && info.type != PixelType::float64) info.type = PixelType::float32;
  return std::make_shared<Resampled>(std::move(source), std::move(depths), std::move(uneven),
                                     info.type);
}

}  // namespace voxmill::io::dicom
