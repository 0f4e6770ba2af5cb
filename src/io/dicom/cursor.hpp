#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/raw.hpp"

struct z_stream_s;

namespace voxmill::io::dicom {

/// A stretch of a file.
struct Extent {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  std::int64_t end() const { return offset + size; }
};

/// Goes forward through a stretch of bytes, and throws `Fault` rather than pass its end.
class Cursor {
 public:
  /// With `is_deflated` it goes through what they inflate to, and positions count from 0.
  Cursor(ReadBytes read, const Extent& extent, bool is_deflated = false);

  std::int64_t position() const { return position_; }
  /// Fewer than `count` only at the end. A view lasts until the next call.
  std::string_view peek(std::size_t count);
  std::string_view take(std::size_t count);
  void take(std::span<std::byte> bytes);
  void skip(std::int64_t count);

 private:
  std::size_t produce(std::span<std::byte> bytes);
  std::size_t load(std::span<std::byte> bytes);

  ReadBytes read_;
  Extent unread_;
  std::int64_t position_;
  std::string window_;
  std::size_t used_ = 0;
  std::shared_ptr<z_stream_s> stream_;
  std::string input_;
};

}  // namespace voxmill::io::dicom
