#include "io/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/format.hpp"
#include "io/pipeline.hpp"
#include "io/sequence.hpp"
#include "runtime/budget.hpp"

namespace voxmill::io {
namespace {

constexpr std::int64_t kBandBytes = 1 << 18;

}  // namespace

ImageInfo as_picture(ImageInfo info) {
  const auto swap_axes = [&](Axis a, Axis b) {
    std::swap(info.shape[a], info.shape[b]);
    for (auto& row : info.geometry.affine) std::swap(row[column_of(a)], row[column_of(b)]);
  };
  if (info.shape[kZ] > 1 && info.shape[kX] == 1) swap_axes(kY, kX);
  if (info.shape[kZ] > 1 && info.shape[kY] == 1) swap_axes(kZ, kY);
  return info;
}

bool is_picture(const ImageInfo& info, std::int64_t longest) {
  const Shape shape = as_picture(info).shape;
  return shape[kT] == 1 && shape[kZ] == 1 && std::max(shape[kY], shape[kX]) <= longest;
}

void check_expansion(const os::InputFile& file, const Shape& shape, std::int64_t row_bytes) {
  if (row_bytes <= file.size() * kMostExpansion / shape[kY]) return;
  bad_file(file.path(), fmt::format("is truncated or damaged: {} bytes cannot hold {}x{} pixels",
                                    file.size(), shape[kY], shape[kX]));
}

BandSink::BandSink(const ImageInfo& picture, const std::filesystem::path& path,
                   std::int64_t row_unit)
    : file_(path),
      above_(picture.shape[kX] * picture.shape[kC] * size_of(picture.type)),
      rows_(picture.shape[kY]),
      band_rows_(row_unit * divide_up(kBandBytes, row_unit * row_bytes())) {}

void BandSink::write(const Box& /*box*/, const Buffer& pixels) {
  each_run(pixels, [&](auto bytes) { take(bytes); });
}

void BandSink::take(std::span<const std::byte> bytes) {
  const std::int64_t band_bytes = band_rows_ * row_bytes();
  // The budget is that of the job, which may not have begun when the file is made.
  if (in_flight_ == 0) {
    const std::int64_t threads = tbb::this_task_arena::max_concurrency();
    in_flight_ =
        std::clamp<std::int64_t>(runtime::file_buffer_bytes() / (4 * band_bytes), 1, 4 * threads);
  }
  while (!bytes.empty()) {
    const std::int64_t left = (rows_ - rows_done_) * row_bytes();
    const std::int64_t enough = std::min(in_flight_ * band_bytes, left);
    std::int64_t count = std::ssize(bytes);
    if (waiting_bytes_ == 0 && count >= enough) {
      if (count < left) count -= count % band_bytes;
      code_rows(bytes.first(count));
    } else {
      if (!waiting_.memory) waiting_ = allocate_bytes(enough);
      count = std::min(count, enough - waiting_bytes_);
      std::memcpy(waiting_.address() + waiting_bytes_, bytes.data(), count);
      waiting_bytes_ = (waiting_bytes_ + count) % enough;
      if (waiting_bytes_ == 0) code_rows(bytes_of(waiting_).first(enough));
    }
    bytes = bytes.subspan(count);
  }
}

void BandSink::code_rows(std::span<const std::byte> bytes) {
  const std::int64_t rows = std::ssize(bytes) / row_bytes();
  run_pipeline(
      in_flight_, [&](std::int64_t i) { return i * band_rows_ < rows; },
      [&](std::int64_t i) {
        const std::int64_t top = i * band_rows_;
        const std::int64_t count = std::min(band_rows_, rows - top);
        const Band band{rows_done_ + top, count, rows_done_ + top + count == rows_,
                        bytes.subspan(top * row_bytes(), count * row_bytes()),
                        i == 0 ? above_ : bytes.subspan((top - 1) * row_bytes(), row_bytes())};
        return std::pair(band, encode(band));
      },
      [&](const std::pair<Band, Code>& coded) { append(coded.first, coded.second); });
  std::ranges::copy(bytes.last(row_bytes()), above_.begin());
  rows_done_ += rows;
}

}  // namespace voxmill::io
