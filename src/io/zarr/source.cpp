#include "io/zarr/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

namespace voxmill::io::zarr {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t kMostKeptIndexBytes = 4 << 20;
/// The offset and the size of a chunk that its shard lacks.
constexpr std::uint64_t kAbsent = ~std::uint64_t{0};

template <class T>
std::span<T> samples_of(const Buffer& bytes) {
  return {bytes.data<T>(), bytes.bytes() / sizeof(T)};
}

void swap_bytes(const Buffer& bytes, int size) {
  if (size == 2) {
    for (auto& sample : samples_of<std::uint16_t>(bytes)) sample = __builtin_bswap16(sample);
  } else if (size == 4) {
    for (auto& sample : samples_of<std::uint32_t>(bytes)) sample = __builtin_bswap32(sample);
  } else if (size == 8) {
    for (auto& sample : samples_of<std::uint64_t>(bytes)) sample = __builtin_bswap64(sample);
  }
}

/// Decodes `stored` bytes of the file, from `offset` on, to `size` bytes of samples.
Buffer read_coded(const os::InputFile& file, std::int64_t offset, std::int64_t stored,
                  const Coding& coding, std::int64_t size, int sample_size) {
  if (stored == 0) throw Damage("it is empty");
  if (stored > most_encoded(size)) {
    throw Damage(fmt::format("it has {} bytes for {} of samples", stored, size));
  }
  Buffer bytes = allocate_bytes(stored);
  file.read(offset, bytes_of(bytes));
  bytes = decode(coding.codecs, bytes, size);
  if (coding.is_big_endian) swap_bytes(bytes, sample_size);
  return bytes;
}

class ArraySource final : public graph::Source {
 public:
  ArraySource(os::FolderWatch watch, Layout layout, AxisOrder axes)
      : watch_(std::move(watch)), layout_(std::move(layout)), axes_(std::move(axes)) {}

  std::optional<Shape> chunk() const override {
    Shape chunk = along_axes(axes_, layout_.chunk);
    const Shape shape = along_axes(axes_, layout_.shape);
    for (const Axis axis : kAllAxes) {
      chunk[axis] = std::clamp<std::int64_t>(shape[axis], 1, chunk[axis]);
    }
    return chunk;
  }

  Buffer read(const Box& box) const override {
    const std::optional<Buffer> bytes = read_chunk(layout_.position(axes_, box.start));
    if (!bytes) {
      Buffer fill = allocate_host(layout_.type, kOneSample);
      std::memcpy(fill.address(), layout_.fill.data(), size_of(fill.type));
      fill.shape = box.shape;
      fill.strides = {};
      return fill;
    }
    if (layout_.type == PixelType::boolean) {
      for (auto& sample : samples_of<std::uint8_t>(*bytes)) sample = sample != 0 ? 1 : 0;
    }
    Buffer pixels = layout_.view(axes_, *bytes).crop({{}, box.shape});
    // Whoever keeps a chunk from the edge does not count what lies outside the image.
    if (pixels.bytes() > bytes->bytes() / 2) return pixels;
    Buffer copy = allocate_host(pixels.type, pixels.shape);
    copy_samples_serially(pixels, copy);
    return copy;
  }

 private:
  /// None for a chunk that was never written.
  std::optional<Buffer> read_chunk(Extents position) const {
    Extents in_shard(position.size());
    for (std::size_t d = 0; layout_.sharding && d < position.size(); ++d) {
      in_shard[d] = position[d] % layout_.sharding->counts[d];
      position[d] /= layout_.sharding->counts[d];
    }
    const std::string key = layout_.key(position);
    const fs::path path = watch_.folder() / key;
    std::optional<Buffer> bytes;
    try {
      const os::InputFile file(path);
      bytes =
          layout_.sharding ? read_from_shard(file, in_shard) : read_samples(file, 0, file.size());
    } catch (const Damage& damage) {
      watch_.check(key);
      const std::string where =
          layout_.sharding ? fmt::format(" at its chunk {}", fmt::join(in_shard, ",")) : "";
      bad_file(path, fmt::format("is truncated or damaged{}: {}", where, damage.what()));
    } catch (const FileError& error) {
      if (error.code != ENOENT) throw;
    }
    watch_.check(key);
    return bytes;
  }

  Buffer read_samples(const os::InputFile& file, std::int64_t offset, std::int64_t stored) const {
    return read_coded(file, offset, stored, layout_.coding, layout_.chunk_bytes(),
                      size_of(layout_.type));
  }

  std::optional<Buffer> read_from_shard(const os::InputFile& file, const Extents& position) const {
    Extents shape = layout_.sharding->counts;
    shape.push_back(2);
    const Extents strides = strides_of(shape, layout_.sharding->index.order);
    const Buffer index = index_of(file);
    const auto* entry = index.data<std::uint64_t>();
    for (std::size_t d = 0; d < position.size(); ++d) entry += position[d] * strides[d];
    const std::uint64_t offset = entry[0];
    const std::uint64_t stored = entry[strides.back()];
    if (offset == kAbsent && stored == kAbsent) return std::nullopt;
    const auto size = static_cast<std::uint64_t>(file.size());
    if (offset > size || stored > size - offset) throw Damage("the index points past the end");
    return read_samples(file, static_cast<std::int64_t>(offset), static_cast<std::int64_t>(stored));
  }

  /// An index may be larger than a chunk, so some are kept.
  Buffer index_of(const os::InputFile& file) const {
    {
      const std::lock_guard lock(mutex_);
      if (const auto kept = indices_.find(file.path()); kept != indices_.end()) return kept->second;
    }
    const Sharding& sharding = *layout_.sharding;
    const std::int64_t size = product(sharding.counts, 2 * sizeof(std::uint64_t));
    const std::int64_t stored = size + kChecksumBytes * std::ssize(sharding.index.codecs);
    if (stored > file.size()) throw Damage("the shard is shorter than its index");
    Buffer index;
    try {
      index = read_coded(file, sharding.has_index_first ? 0 : file.size() - stored, stored,
                         sharding.index, size, sizeof(std::uint64_t));
    } catch (const Damage&) {
      throw Damage("the index's checksum is wrong");
    }
    const std::lock_guard lock(mutex_);
    if (std::ssize(indices_) * (size + 1024) > kMostKeptIndexBytes) indices_.clear();
    return indices_[file.path()] = index;
  }

  os::FolderWatch watch_;
  Layout layout_;
  AxisOrder axes_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Buffer> indices_;
};

}  // namespace

std::shared_ptr<graph::Source> array_source(os::FolderWatch watch, Layout layout, AxisOrder axes) {
  return std::make_shared<ArraySource>(std::move(watch), std::move(layout), std::move(axes));
}

}  // namespace voxmill::io::zarr
