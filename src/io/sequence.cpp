#include "io/sequence.hpp"

#include <nifti2_io.h>

#include <algorithm>
#include <cstring>

#include "core/copy.hpp"
#include "core/job.hpp"
#include "core/raw.hpp"
#include "runtime/budget.hpp"

namespace voxmill::io {

std::int64_t window_samples(PixelType type) {
  return std::min<std::int64_t>(runtime::file_buffer_bytes() / 4, 8 << 20) / size_of(type);
}

void each_run(const Buffer& pixels,
              const std::function<void(std::span<const std::byte>)>& function) {
  if (pixels.is_dense()) return function(bytes_of(pixels));
  const Grid parts({{}, pixels.shape}, leading_part(pixels.shape, window_samples(pixels.type)));
  for (std::int64_t k = 0; k < parts.count(); ++k) {
    function(bytes_of(make_dense(pixels.crop(parts[k]))));
  }
}

void swap_bytes(std::span<std::byte> bytes, PixelType type) {
  constexpr std::int64_t kPart = 4 << 20;
  const int size = size_of(type);
  if (size == 1) return;
  in_parallel(divide_up(std::ssize(bytes), kPart), [&](std::int64_t k) {
    const std::int64_t count = std::min(kPart, std::ssize(bytes) - k * kPart) / size;
    nifti_swap_Nbytes(count, size, bytes.data() + k * kPart);
  });
}

StoreFiller::StoreFiller(runtime::Store& store, PixelType type, const Shape& shape,
                         const Options& options)
    : store_(store),
      is_swapped_(options.is_swapped),
      in_place_(store.memory()),
      parts_({{}, shape},
             in_place_ ? shape
                       : leading_part(shape, std::max(window_samples(type), options.least_window))),
      pixels_(in_place_ ? *in_place_ : allocate_host(type, parts_[0].shape)),
      left_(checked_bytes(type, shape)) {
  open_window();
}

void StoreFiller::advance(std::int64_t count) {
  stop_if_cancelled();
  filled_ += count;
  left_ -= count;
  if (count == 0 || !room().empty()) return;
  if (is_swapped_) swap_bytes(window_, pixels_.type);
  if (!in_place_) store_.write(parts_[opened_ - 1], pixels_);
  if (left_ > 0) open_window();
}

void StoreFiller::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), room().size());
    std::memcpy(room().data(), bytes.data(), count);
    advance(count);
    bytes = bytes.subspan(count);
  }
}

std::int64_t StoreFiller::spare_bytes() const {
  // The same share as `file_buffer_bytes`, without its cap, which would leave many cores idle.
  return in_place_ ? runtime::budget_at({}) / 16 : runtime::file_buffer_bytes() - pixels_.bytes();
}

void StoreFiller::open_window() {
  pixels_.shape = parts_[opened_++].shape;
  window_ = bytes_of(pixels_);
  filled_ = 0;
}

}  // namespace voxmill::io
