#include "backends/cpu/source.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/simd/reordering.hpp"

namespace voxmill::cpu {
namespace {

using Position = std::int64_t;
#define INLINE inline
#include "backends/border.inc"
#undef INLINE

template <std::size_t kSize>
void copy_samples(const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::int64_t count) {
  std::array<std::byte, 16> repeated;
  const auto bytes = static_cast<std::size_t>(count) * kSize;
  if (from_stride == 0 && to_stride == kSize && bytes >= repeated.size()) {
    for (std::size_t at = 0; at < repeated.size(); at += kSize)
      std::memcpy(&repeated[at], from, kSize);
    for (std::size_t at = 0; at < bytes; at += repeated.size()) {
      std::memcpy(to + std::min(at, bytes - repeated.size()), repeated.data(), repeated.size());
    }
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, kSize);
  }
}

}  // namespace

std::int64_t fold(std::int64_t at, std::int64_t length, Border border) {
  return fold_position(at, length, static_cast<int>(border));
}

void copy_strided(const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::int64_t count, std::int64_t size) {
  if (from_stride == size && to_stride == size)
    return static_cast<void>(std::memcpy(to, from, count * size));
  if (from_stride == -size && to_stride == size) return copy_reversed(from, to, count, size);
  const auto copy = size <= 2 ? (size == 1 ? copy_samples<1> : copy_samples<2>)
                              : (size == 4 ? copy_samples<4> : copy_samples<8>);
  copy(from, from_stride, to, to_stride, count);
}

Source::Source(const Buffer& input, const expr::Offset& offset, Border border)
    : origin_(input.address()),
      end_(origin_ + size_of(input.type)),
      size_(size_of(input.type)),
      shape_(input.shape),
      offset_(offset),
      border_(border) {
  for (const Axis axis : kAllAxes) {
    strides_[axis] = input.strides[axis] * size_;
    end_ += std::max<std::int64_t>(0, (shape_[axis] - 1) * strides_[axis]);
  }
  contiguous_ = offset[kC] == 0 && (shape_[kC] == 1 || strides_[kC] == size_) &&
                (shape_[kX] == 1 || strides_[kX] == shape_[kC] * size_);
}

const std::byte* Source::row_address(const Row& row) const {
  const std::byte* address = origin_;
  for (const Axis axis : {kT, kZ, kY}) {
    address += fold(row[axis] + offset_[axis], shape_[axis], border_) * strides_[axis];
  }
  return address;
}

void Source::gather(const std::byte* row, std::int64_t first, std::int64_t count,
                    std::byte* to) const {
  if (contiguous_) {
    std::memcpy(to, row + first * size_, count * size_);
    return;
  }
  const std::int64_t channels = shape_[kC];
  for (std::int64_t i = 0; i < std::min(count, channels); ++i) {
    const std::int64_t x = (first + i) / channels;
    const std::int64_t c = fold((first + i) % channels + offset_[kC], channels, border_);
    copy_strided(row + x * strides_[kX] + c * strides_[kC], strides_[kX], to + i * size_,
                 channels * size_, divide_up(count - i, channels), size_);
  }
}

const std::byte* Source::read(const Row& row, Run run, std::byte* spare) const {
  const std::byte* start = row_address(row);
  const std::int64_t channels = shape_[kC];
  const std::int64_t length = shape_[kX] * channels;
  const std::int64_t first = run.first + offset_[kX] * channels;
  const std::int64_t end = first + run.count;
  if (contiguous_ && first >= 0 && end <= length && (end + kGroup) * size_ <= end_ - start) {
    return start + first * size_;
  }
  for (std::int64_t at = first; at < end;) {
    std::int64_t from = at;
    std::int64_t count = std::min(end, length) - at;
    if (at < 0 || at >= length) {  // Past an edge, each pixel has its own origin.
      const std::int64_t x = at < 0 ? -divide_up(-at, channels) : at / channels;
      from = at + (fold(x, shape_[kX], border_) - x) * channels;
      count = std::min(end, (x + 1) * channels) - at;
    }
    gather(start, from, count, spare + (at - first) * size_);
    at += count;
  }
  return spare;
}

void Source::announce(const Row& row, Run run, Lookahead& lookahead) const {
  if (contiguous_) lookahead.add(row_address(row) + run.first * size_, run.count * size_);
}

}  // namespace voxmill::cpu
