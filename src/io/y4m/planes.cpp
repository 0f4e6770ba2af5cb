#include "io/y4m/planes.hpp"

#include <algorithm>

#include "core/copy.hpp"

namespace voxmill::io::y4m {
namespace {

template <class T>
void repeat(const Plane& plane, const Buffer& samples, const Index& start, const Buffer& pixels) {
  const int shift = plane.shift_x;
  const std::int64_t phase = start[kX] & ((1 << shift) - 1);
  const std::int64_t width = pixels.shape[kX];
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    T* const to = pixels.data<T>({0, 0, y, 0, 0});
    if (y > 0 && plane.shift_y > 0 && (start[kY] + y) % 2 == 1) {
      std::copy_n(to - width, width, to);
      continue;
    }
    const std::int64_t row = ((start[kY] + y) >> plane.shift_y) - (start[kY] >> plane.shift_y);
    const T* const from = samples.data<T>({0, 0, row, 0, 0});
    for (std::int64_t x = 0; x < width; ++x) to[x] = from[(phase + x) >> shift];
  }
}

// A block that sticks out of the frame repeats its last row or column, and a block of one row
// counts that twice.
template <class T, int kWidth>
void average(const Plane& plane, const Buffer& pixels, const Buffer& samples) {
  const std::int64_t stride = pixels.strides[kX];
  const std::int64_t last = pixels.shape[kX] - 1;
  const std::int64_t whole_blocks = pixels.shape[kX] / kWidth;
  for (std::int64_t y = 0; y < plane.shape[kY]; ++y) {
    const std::int64_t row = y << plane.shift_y;
    const T* const top = pixels.data<T>({0, 0, row, 0, 0});
    const T* const bottom =
        pixels.data<T>({0, 0, std::min(row + plane.shift_y, pixels.shape[kY] - 1), 0, 0});
    const auto mean = [=](auto column) {
      unsigned sum = kWidth;
      for (int k = 0; k < kWidth; ++k) sum += top[column(k) * stride] + bottom[column(k) * stride];
      return static_cast<T>(sum / (2 * kWidth));
    };
    T* const to = samples.data<T>({0, 0, y, 0, 0});
    for (std::int64_t x = 0; x < whole_blocks; ++x) {
      to[x] = mean([x](int k) { return x * kWidth + k; });
    }
    if (whole_blocks == plane.shape[kX]) continue;
    to[whole_blocks] = mean([=](int k) { return std::min(whole_blocks * kWidth + k, last); });
  }
}

}  // namespace

Plane::Plane(const VideoFormat& format, std::int64_t channel) {
  if (channel > 0) {
    shift_y = format.chroma == Chroma::yuv420 ? 1 : 0;
    shift_x = format.chroma == Chroma::yuv411 ? 2 : (format.chroma < Chroma::yuv444 ? 1 : 0);
  }
  const ImageInfo frame = format.frame();
  shape = under({{}, frame.shape}).shape;
  bytes = checked_bytes(frame.type, shape);
}

Box Plane::under(const Box& box) const {
  Box part{{}, kOneSample};
  for (const auto& [axis, shift] : {std::pair{kY, shift_y}, std::pair{kX, shift_x}}) {
    part.start[axis] = box.start[axis] >> shift;
    part.shape[axis] = ((box.end(axis) - 1) >> shift) + 1 - part.start[axis];
  }
  return part;
}

std::int64_t frame_bytes(const VideoFormat& format) {
  return Plane(format, 0).bytes + (format.frame().shape[kC] - 1) * Plane(format, 1).bytes;
}

Buffer allocate_planar(PixelType type, const Shape& shape) {
  Buffer pixels = allocate_host(type, shape);
  if (shape[kC] == 1) return pixels;
  pixels.strides[kX] = 1;
  pixels.strides[kY] = shape[kX];
  pixels.strides[kC] = shape[kY] * shape[kX];
  return pixels;
}

Buffer plane_of(const Buffer& pixels, std::int64_t t, std::int64_t c) {
  return pixels.crop({{t, 0, 0, 0, c}, {1, 1, pixels.shape[kY], pixels.shape[kX], 1}});
}

void expand(const Plane& plane, const Buffer& samples, const Index& start, const Buffer& pixels) {
  if (plane.shift_x == 0) return copy_samples(samples, pixels);
  (pixels.type == PixelType::uint8 ? repeat<std::uint8_t> : repeat<std::uint16_t>)(plane, samples,
                                                                                   start, pixels);
}

Buffer shrink(const Plane& plane, const Buffer& pixels) {
  if (plane.shift_x == 0) return make_dense(pixels);
  Buffer samples = allocate_host(pixels.type, plane.shape);
  const bool is_narrow = pixels.type == PixelType::uint8;
  if (plane.shift_x == 1) {
    (is_narrow ? average<std::uint8_t, 2> : average<std::uint16_t, 2>)(plane, pixels, samples);
  } else {
    (is_narrow ? average<std::uint8_t, 4> : average<std::uint16_t, 4>)(plane, pixels, samples);
  }
  return samples;
}

}  // namespace voxmill::io::y4m
