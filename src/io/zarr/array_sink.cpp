#include "io/zarr/array_sink.hpp"

#include <cstring>
#include <map>
#include <mutex>

#include "core/grid.hpp"
#include "io/stash.hpp"

namespace voxmill::io::zarr {
namespace {

bool is_zero(std::span<const std::byte> bytes) {
  return bytes[0] == std::byte{0} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

class ArraySink final : public graph::Sink {
 public:
  ArraySink(os::OutputFolder& folder, fs::path name, const Packing& packing, const Shape& shape,
            bool takes_whole_files)
      : folder_(folder),
        name_(std::move(name)),
        packing_(packing),
        layout_(packing.layout(shape)),
        shape_(shape),
        chunk_(along_axes(packing.axes, layout_.chunk)),
        file_(chunk_),
        takes_whole_files_(takes_whole_files) {
    for (const Sharding& sharding : layout_.shardings) {
      for (const Axis axis : kAllAxes)
        file_[axis] *= along_axes(packing.axes, sharding.counts)[axis];
    }
  }

  std::optional<Shape> chunk() const override { return takes_whole_files_ ? file_ : chunk_; }

  void write(const Box& box, const Buffer& pixels) override {
    const Grid chunks(box, chunk_);
    in_parallel(chunks.count(), [&](std::int64_t k) {
      const Box part = chunks[k];
      const std::optional<Buffer> bytes = encoded(pixels.crop(relative(part, box.start)));
      if (!layout_.shardings.empty()) return add_to_shard(part, bytes);
      if (bytes)
        folder_.write(name_of_file(layout_.position(packing_.axes, part.start)), bytes_of(*bytes));
    });
  }

 private:
  /// Chunks wait until their shard is complete, so that its bytes do not depend on their order.
  struct Shard {
    std::int64_t samples = 0;
    /// By their place in the index.
    std::map<std::int64_t, Stash::Ticket> chunks;
  };

  fs::path name_of_file(const Extents& position) const { return name_ / layout_.key(position); }

  /// None for zeros, which is the fill value.
  std::optional<Buffer> encoded(const Buffer& pixels) const {
    const std::int64_t size = layout_.chunk_bytes();
    const Buffer bytes = first(allocate_bytes(size + kChecksumBytes), size);
    const Buffer chunk = layout_.view(packing_.axes, bytes);
    if (pixels.shape != chunk.shape) std::memset(bytes.address(), 0, bytes.bytes());
    copy_samples_serially(pixels, chunk.crop({{}, pixels.shape}));
    if (is_zero(bytes_of(bytes))) return std::nullopt;
    return encode(packing_.codecs, bytes, size_of(layout_.type), true);
  }

  void add_to_shard(const Box& box, const std::optional<Buffer>& bytes) {
    const Extents& counts = layout_.shardings[0].counts;
    Extents position = layout_.position(packing_.axes, box.start);
    std::int64_t place = 0;
    for (std::size_t d = 0; d < counts.size(); ++d) {
      place = place * counts[d] + position[d] % counts[d];
      position[d] /= counts[d];
    }
    std::optional<Stash::Ticket> ticket;
    if (bytes) {
      // The encoder's room is as large as the samples.
      Buffer tight = allocate_bytes(bytes->bytes());
      std::memcpy(tight.address(), bytes->address(), tight.bytes());
      ticket = stash_.put(std::move(tight));
    }
    std::unique_lock lock(mutex_);
    Shard& shard = waiting_[position];
    if (ticket) shard.chunks.emplace(place, std::move(*ticket));
    shard.samples += sample_count(box.shape);
    if (shard.samples < sample_count(rounded_out(box, file_, shape_).shape)) return;
    const auto complete = waiting_.extract(position);
    lock.unlock();
    if (!complete.mapped().chunks.empty()) write_shard(position, complete.mapped());
  }

  void write_shard(const Extents& position, Shard& shard) {
    const Buffer index = allocate_bytes(product(layout_.shardings[0].counts, 2 * sizeof kAbsent));
    auto* const entries = index.data<std::uint64_t>();
    std::fill_n(entries, index.bytes() / sizeof kAbsent, kAbsent);
    auto next = shard.chunks.begin();
    std::uint64_t offset = 0;
    Buffer part;
    folder_.write(name_of_file(position), std::ssize(shard.chunks) + 1, [&](std::int64_t /*k*/) {
      if (next == shard.chunks.end())
        return bytes_of(part = encode(std::array{Codec::crc32c}, index, 1));
      auto& [place, ticket] = *next++;
      part = stash_.take(std::move(ticket));
      entries[2 * place] = offset;
      offset += entries[2 * place + 1] = part.bytes();
      return bytes_of(part);
    });
  }

  os::OutputFolder& folder_;
  fs::path name_;
  Packing packing_;
  Layout layout_;
  Shape shape_;
  Shape chunk_;
  /// Of a shard, or else of a chunk.
  Shape file_;
  bool takes_whole_files_;
  Stash stash_;
  std::mutex mutex_;
  std::map<Extents, Shard> waiting_;
};

}  // namespace

std::shared_ptr<graph::Sink> array_sink(os::OutputFolder& folder, fs::path name,
                                        const Packing& packing, const Shape& shape,
                                        bool takes_whole_files) {
  return std::make_shared<ArraySink>(folder, std::move(name), packing, shape, takes_whole_files);
}

}  // namespace voxmill::io::zarr
