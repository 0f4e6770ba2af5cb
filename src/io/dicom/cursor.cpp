#include "io/dicom/cursor.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "core/job.hpp"
#include "io/dicom/fields.hpp"

namespace voxmill::io::dicom {
namespace {

// Most headers fit.
constexpr std::size_t kWindowBytes = 1 << 13;

[[noreturn]] void truncated() { throw Fault("is truncated, or a length in it is wrong"); }

}  // namespace

Cursor::Cursor(ReadBytes read, const Extent& extent, bool is_deflated)
    : read_(std::move(read)), unread_(extent), position_(is_deflated ? 0 : extent.offset) {
  if (!is_deflated) return;
  stream_.reset(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  if (inflateInit2(stream_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  input_.resize(8 * kWindowBytes);
}

std::size_t Cursor::load(std::span<std::byte> bytes) {
  stop_if_cancelled();
  const std::int64_t count = std::min(std::ssize(bytes), unread_.size);
  read_(unread_.offset, bytes.first(count));
  unread_ = {unread_.offset + count, unread_.size - count};
  return count;
}

std::size_t Cursor::produce(std::span<std::byte> bytes) {
  if (!stream_) return load(bytes);
  stream_->next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream_->avail_out = bytes.size();
  while (stream_->avail_out > 0) {
    if (stream_->avail_in == 0) {
      stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
      stream_->avail_in = load(std::as_writable_bytes(std::span(input_)));
    }
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_STREAM_END || status == Z_BUF_ERROR) break;
    if (status != Z_OK) throw Fault("is damaged: its deflated data cannot be decoded");
  }
  return bytes.size() - stream_->avail_out;
}

std::string_view Cursor::peek(std::size_t count) {
  if (window_.size() - used_ < count) {
    window_.erase(0, std::exchange(used_, 0));
    const std::size_t held = window_.size();
    window_.resize(std::max(count, kWindowBytes));
    window_.resize(held + produce(std::as_writable_bytes(std::span(window_)).subspan(held)));
  }
  return std::string_view(window_).substr(used_, count);
}

std::string_view Cursor::take(std::size_t count) {
  const std::string_view bytes = peek(count);
  if (bytes.size() < count) truncated();
  used_ += count;
  position_ += std::ssize(bytes);
  return bytes;
}

void Cursor::take(std::span<std::byte> bytes) {
  const std::string_view held = take(std::min(bytes.size(), window_.size() - used_));
  std::ranges::copy(std::as_bytes(std::span(held)), bytes.begin());
  bytes = bytes.subspan(held.size());
  if (produce(bytes) < bytes.size()) truncated();
  position_ += std::ssize(bytes);
}

void Cursor::skip(std::int64_t count) {
  count -= std::ssize(take(std::min<std::size_t>(count, window_.size() - used_)));
  while (stream_ && count > 0)
    count -= std::ssize(take(std::min<std::size_t>(count, kWindowBytes)));
  if (count > unread_.size) truncated();
  unread_ = {unread_.offset + count, unread_.size - count};
  position_ += count;
}

}  // namespace voxmill::io::dicom
