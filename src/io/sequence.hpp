// For formats that are coded from start to end: pixels as one run of bytes, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/grid.hpp"
#include "runtime/store.hpp"

namespace voxmill::io {

/// How many samples to handle at a time.
std::int64_t window_samples(PixelType type);

/// Calls `function` with the samples in the order tzyxc, a part at a time.
void each_run(const Buffer& pixels,
              const std::function<void(std::span<const std::byte>)>& function);

/// How a file's samples differ from those in memory.
struct Coding {
  bool is_swapped = false;
  bool flips_top_bit = false;

  bool changes(PixelType type) const { return flips_top_bit || (is_swapped && size_of(type) > 1); }
};

/// `samples` and `coded` have one size.
void encode_samples(std::span<const std::byte> samples, std::span<std::byte> coded, PixelType type,
                    Coding coding);
void decode_samples(std::span<std::byte> bytes, PixelType type, Coding coding);

/// Reverses the bytes of each sample.
void swap_bytes(std::span<std::byte> bytes, PixelType type);

/// Lets a decoder fill a store from its first byte to its last: in place if the store is in memory,
/// and else through a window.
class StoreFiller {
 public:
  struct Options {
    /// Whether the decoder gives samples in the other byte order.
    bool is_swapped = false;
    bool flips_top_bit = false;
    /// Samples that a window must have room for, such as a row.
    std::int64_t least_window = 1;
    /// Where `shape` lies in the image. It must be a stretch of the store.
    Index start{};
  };

  StoreFiller(runtime::Store& store, PixelType type, const Shape& shape, const Options& options);

  /// Where the next bytes go. Empty once the store is full.
  std::span<std::byte> room() const { return window_.subspan(filled_); }
  /// Says that the first `count` bytes of the room are filled.
  void advance(std::int64_t count);
  void append(std::span<const std::byte> bytes);
  /// The bytes before the room that are still at hand.
  std::span<const std::byte> recent() const { return window_.first(filled_); }
  /// Bytes still to come.
  std::int64_t left() const { return left_; }
  /// How much memory the decoder may use besides.
  std::int64_t spare_bytes() const;

 private:
  void open_window();

  runtime::Store& store_;
  Coding coding_;
  std::optional<Buffer> in_place_;
  Grid parts_;
  std::int64_t opened_ = 0;
  Buffer pixels_;
  std::span<std::byte> window_;
  std::int64_t filled_ = 0;
  std::int64_t left_;
};

}  // namespace voxmill::io
