#include "io/zarr/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "core/grid.hpp"

namespace voxmill::io::zarr {
namespace {

constexpr std::int64_t kMostKeptIndexBytes = 4 << 20;
constexpr std::size_t kMostKnownFolders = 1024;
/// To open a file costs as much as to decode a small chunk, so those of a shard are read in blocks.
constexpr std::int64_t kMostBlockBytes = 256 << 10;

/// The bytes of a file that hold a chunk, a shard or an index.
struct Stretch {
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

std::int64_t most_stored(const Coding& coding, std::int64_t size) {
  for (const Stage& stage : coding.stages) size = coded_size(stage, size);
  return size;
}

/// Decodes to `size` bytes of samples.
Buffer read_coded(const os::InputFile& file, Stretch stored, const Coding& coding,
                  std::int64_t size) {
  if (stored.size == 0) throw Damage("it is empty");
  if (stored.size > most_stored(coding, size)) {
    throw Damage(fmt::format("it has {} bytes for {} of samples", stored.size, size));
  }
  Buffer bytes = allocate_bytes(stored.size);
  file.read(stored.offset, bytes_of(bytes));
  return decode(coding.stages, std::move(bytes), size);
}

/// A chunk, or some neighbours along x and y that lie in one shard.
Shape block_of(const Layout& layout, const AxisOrder& axes) {
  Shape block = along_axes(axes, layout.chunk);
  if (!layout.shardings.empty()) {
    const Shape counts = along_axes(axes, layout.shardings.back().counts);
    std::int64_t most = kMostBlockBytes / layout.chunk_bytes();
    for (const Axis axis : {kX, kY}) {
      std::int64_t run = std::clamp<std::int64_t>(most, 1, counts[axis]);
      while (counts[axis] % run != 0) --run;
      block[axis] *= run;
      most /= run;
    }
  }
  const Shape shape = along_axes(axes, layout.shape);
  for (const Axis axis : kAllAxes)
    block[axis] = std::clamp<std::int64_t>(shape[axis], 1, block[axis]);
  return block;
}

class ArraySource final : public graph::Source {
 public:
  ArraySource(Store store, os::FolderWatch watch, Layout layout, AxisOrder axes)
      : store_(std::move(store)),
        watch_(std::move(watch)),
        layout_(std::move(layout)),
        axes_(std::move(axes)),
        block_(block_of(layout_, axes_)) {}

  std::optional<Shape> chunk() const override { return block_; }

  Buffer read(const Box& box) const override {
    Address place = locate(box.start);
    const std::string key = layout_.key(place.file);
    const fs::path path = watch_.folder() / key;
    confine(path);
    Buffer pixels;
    try {
      const os::InputFile file(path);
      const Grid chunks(box, along_axes(axes_, layout_.chunk));
      pixels = chunks.count() == 1 ? read_chunk(file, place, box.shape)
                                   : allocate_host(layout_.type, box.shape);
      for (std::int64_t k = 0; chunks.count() > 1 && k < chunks.count(); ++k) {
        const Box part = chunks[k];
        place = locate(part.start);
        copy_samples_serially(read_chunk(file, place, part.shape),
                              pixels.crop(relative(part, box.start)));
      }
    } catch (const Damage& damage) {
      watch_.check(key);
      const std::string where =
          place.in_shards.empty()
              ? ""
              : fmt::format(" at its chunk {}", fmt::join(place.in_shards[0], ","));
      bad_file(path, fmt::format("is truncated or damaged{}: {}", where, damage.what()));
    } catch (const FileError& error) {
      if (error.code != ENOENT) throw;
      pixels = filled(box.shape);
    }
    watch_.check(key);
    return pixels;
  }

 private:
  /// The position of a chunk's file in the grid of files, and its way through the shards.
  struct Address {
    Extents file;
    std::vector<Extents> in_shards;
  };

  Address locate(const Index& at) const {
    Address place{layout_.position(axes_, at)};
    place.in_shards.assign(layout_.shardings.size(), place.file);
    for (std::size_t k = place.in_shards.size(); k-- > 0;) {
      for (std::size_t d = 0; d < place.file.size(); ++d) {
        place.in_shards[k][d] = place.file[d] % layout_.shardings[k].counts[d];
        place.file[d] /= layout_.shardings[k].counts[d];
      }
    }
    return place;
  }

  /// For chunks that were never written.
  Buffer filled(const Shape& shape) const {
    Buffer fill = allocate_host(layout_.type, kOneSample);
    std::memcpy(fill.address(), layout_.fill.data(), size_of(fill.type));
    fill.shape = shape;
    fill.strides = {};
    return fill;
  }

  Buffer read_chunk(const os::InputFile& file, const Address& place, const Shape& shape) const {
    std::optional<Stretch> stored = Stretch{0, file.size()};
    for (std::size_t k = 0; stored && k < place.in_shards.size(); ++k) {
      stored = find_in_shard(file, *stored, layout_.shardings[k], place.in_shards[k]);
    }
    if (!stored) return filled(shape);
    const Buffer bytes = read_coded(file, *stored, layout_.coding, layout_.chunk_bytes());
    if (layout_.type == PixelType::boolean) {
      for (std::byte& sample : bytes_of(bytes)) sample = std::byte{sample != std::byte{}};
    }
    Buffer pixels = layout_.view(axes_, bytes).crop({{}, shape});
    // Whoever keeps a chunk from the edge does not count what lies outside the image.
    if (pixels.bytes() > bytes.bytes() / 2) return pixels;
    Buffer copy = allocate_host(pixels.type, pixels.shape);
    copy_samples_serially(pixels, copy);
    return copy;
  }

  /// Many chunks share a folder, whose path is followed only once.
  void confine(const fs::path& path) const {
    const std::string folder = path.native().substr(0, path.native().rfind('/'));
    std::error_code missing;
    const bool is_link = fs::is_symlink(path, missing);
    const std::lock_guard lock(mutex_);
    if (is_link) return store_.confine(path);
    if (folders_inside_.contains(folder)) return;
    store_.confine(folder);
    if (folders_inside_.size() == kMostKnownFolders) folders_inside_.clear();
    folders_inside_.insert(folder);
  }

  std::optional<Stretch> find_in_shard(const os::InputFile& file, Stretch shard,
                                       const Sharding& sharding, const Extents& position) const {
    Extents shape = sharding.counts;
    shape.push_back(2);
    const Extents strides = strides_of(shape, sharding.index.order);
    const Buffer index = index_of(file, shard, sharding);
    const auto* entry = index.data<std::uint64_t>();
    for (std::size_t d = 0; d < position.size(); ++d) entry += position[d] * strides[d];
    const std::uint64_t offset = entry[0];
    const std::uint64_t stored = entry[strides.back()];
    if (offset == kAbsent && stored == kAbsent) return std::nullopt;
    const auto size = static_cast<std::uint64_t>(shard.size);
    if (offset > size || stored > size - offset) throw Damage("the index points past the end");
    return Stretch{shard.offset + static_cast<std::int64_t>(offset),
                   static_cast<std::int64_t>(stored)};
  }

  /// An index may be larger than a chunk, so some are kept.
  Buffer index_of(const os::InputFile& file, Stretch shard, const Sharding& sharding) const {
    const IndexKey key{file.path().native(), shard.offset, &sharding};
    {
      const std::lock_guard lock(mutex_);
      if (const auto kept = indices_.find(key); kept != indices_.end()) return kept->second;
    }
    const std::int64_t size = product(sharding.counts, 2 * sizeof(std::uint64_t));
    const std::int64_t stored = most_stored(sharding.index, size);
    if (stored > shard.size) throw Damage("the shard is shorter than its index");
    const std::int64_t offset = shard.offset + (sharding.has_index_first ? 0 : shard.size - stored);
    Buffer index;
    try {
      index = read_coded(file, {offset, stored}, sharding.index, size);
    } catch (const Damage&) {
      throw Damage("the index's checksum is wrong");
    }
    const std::lock_guard lock(mutex_);
    if (index_bytes_ > kMostKeptIndexBytes) indices_.clear(), index_bytes_ = 0;
    index_bytes_ += size + 1024;
    return indices_[key] = index;
  }

  using IndexKey = std::tuple<std::string, std::int64_t, const Sharding*>;

  Store store_;
  os::FolderWatch watch_;
  Layout layout_;
  AxisOrder axes_;
  Shape block_;
  mutable std::mutex mutex_;
  mutable std::map<IndexKey, Buffer> indices_;
  mutable std::int64_t index_bytes_ = 0;
  mutable std::set<std::string> folders_inside_;
};

}  // namespace

std::shared_ptr<graph::Source> array_source(Store store, os::FolderWatch watch, Layout layout,
                                            AxisOrder axes) {
  return std::make_shared<ArraySource>(std::move(store), std::move(watch), std::move(layout),
                                       std::move(axes));
}

}  // namespace voxmill::io::zarr
